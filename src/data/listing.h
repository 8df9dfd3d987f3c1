/* A data set while its readers fill it. Each reader appends samples, and numbers names as they come. */
#pragma once

#include "data/dataset.h"
#include "data/names.h"

typedef struct {
    tk_dataset *dataset;
    tk_names classes, recordings;
} tk_listing;

/* With no recording and no boxes; a NULL label is left for later. The pointer is good until the next one is
 * added. */
tk_sample *tk_listing_add(tk_listing *listing, const char *path, const char *label);

/* Refuses a box that has no area. */
bool tk_listing_add_box(tk_listing *listing, tk_sample *sample, const char *label, const double edges[4],
                        tk_error *error);

/* For formats that name only boxes: the picture is an elephant's if it shows one, else of its largest box's
 * class, and "empty" with none. */
void tk_listing_label_by_boxes(tk_listing *listing, tk_sample *sample);

/* `file` as a list at `list` means it: relative to that list's folder, and perhaps written on Windows. */
const char *tk_listed_path(tk_pool *pool, const char *list, const char *file);

/* The first file in the folder that fits the shell pattern in any letter case, or NULL. */
const char *tk_folder_find(tk_pool *pool, const char *folder, const char *pattern);
