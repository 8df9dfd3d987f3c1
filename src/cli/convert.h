/* What `quantize` and `export` share: a float model, and the pictures to calibrate it on. */
#pragma once

#include "cli/classify.h"
#include "quantize/quantize.h"

/* --data, --samples, --mean, --std and those of cli/classify.h. */
extern const struct poptOption tk_convert_options[];

/* It must not move. */
typedef struct {
    tk_pool *pool;
    const tk_model *runner;
    tk_graph *graph;          /* the runner's, with the notes that the options give */
    tk_classifier classifier; /* its runner is NULL if the model takes no picture */
    bool classifies;          /* it also gives a list of scores */

    tk_dataset dataset;
    const tk_range *ranges; /* that the int8 graph was made with */
    const char *unlabelled; /* why accuracy cannot be measured, or NULL */
    tk_sample *pictures;    /* shuffled; the first calibration.count are calibrated on */
    int picture_count;
    uint8_t *prepared;
    tk_samples calibration;
} tk_converter;

/* `path` is a run's folder, or a model that must be float or, with `int8`, must not be. */
bool tk_converter_open(tk_pool *pool, tk_converter *converter, const char *path, tk_port_layout layout,
                       bool int8, tk_error *error);

bool tk_converter_has_data(void);
bool tk_converter_read_data(tk_converter *converter, tk_error *error);
const tk_graph *tk_converter_quantize(tk_converter *converter, tk_error *error);
