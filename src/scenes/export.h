/* Writing new data sets: a folder for each class, and an index.csv. Each refuses a folder that is not empty.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    int written;
    int repeated, goats, damaged; /* left out */
} tk_import_counts;

/* From a clone of github.com/arribada/human-wildlife-conflict. A frame filed under several headings is copied
 * once, as an elephant if any says so. Frames filed only under goat are left out: most show an elephant too.
 */
bool tk_export_arribada(const char *clone, const char *folder, tk_import_counts *counts, tk_error *error);

/* `count` rendered 80x60 frames in 16-bit hundredths of a kelvin: the four classes in turn at each place. */
bool tk_export_scenes(int count, uint64_t seed, const char *folder, tk_error *error);
