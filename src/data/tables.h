/* Data sets that are listed in CSV tables. */
#pragma once

#include "data/listing.h"

/* An index.csv: file, label and perhaps recording. */
bool tk_index_add(tk_listing *listing, const char *path, tk_error *error);

/* A boxes.csv (file, label, x0, y0, x1, y1) for the samples from `first` on. Those that have no label yet get
 * it from their boxes. */
bool tk_boxes_table_add(tk_listing *listing, int first, const char *path, tk_error *error);
