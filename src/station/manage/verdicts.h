/* What rangers say that a picture shows, and the data set that this makes for `tusker adapt`: a folder for
 * each of the model's classes, with a file EUI-VISIT.png for each picture. */
#pragma once

#include "station/store/db.h"

#include <stdio.h>

/* The model's class for elephant, cattle, person or nothing; NULL for any other word. */
const char *tk_verdict_class(const char *verdict);

typedef struct {
    int pictures, frames; /* sent by radio; read off a node */
    int unjudged_frames;
} tk_verdict_counts;

/* Both open their own transactions. */
bool tk_verdicts_write_zip(tk_db *db, FILE *stream, tk_error *error);
/* `frames` is NULL, or a folder that `tusker frames` wrote. A full frame takes the place of its small
 * picture, and a changed verdict moves the file. */
bool tk_verdicts_write_folder(tk_db *db, const char *folder, const char *frames, tk_verdict_counts *counts,
                              tk_error *error);
