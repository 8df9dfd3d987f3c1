/* What travels in a model file beside the network: class names, input preparation and alert threshold. */
#pragma once

#include "base/pool.h"
#include "common/prepare.h"

#define TK_NOTES_KEY "tusker" /* the name of the metadata entry, in .tflite and ONNX files */

typedef struct {
    int label_count;
    const char **labels;

    bool has_preparation;
    tk_fit fit;
    bool stretch;                /* each frame is stretched to its own range after resizing */
    float input_low, input_high; /* the real input values for black and for white */

    bool has_threshold;
    int alert_class;
    float threshold; /* the least probability of alert_class that raises an alert */

    int grid_rows, grid_columns; /* of a detector's heat map (common/boxes.h); else 0 */
} tk_notes;

/* The versioned text that files hold. */
const char *tk_notes_format(tk_pool *pool, const tk_notes *notes);
bool tk_notes_parse(tk_pool *pool, const char *text, size_t size, tk_notes *notes, tk_error *error);

/* The index of the label, in any letter case, or -1. */
int tk_notes_find_label(const tk_notes *notes, const char *label);

/* "squash", "crop" and "pad", in any letter case. */
const char *tk_fit_name(tk_fit fit);
bool tk_fit_parse(const char *name, tk_fit *fit);
