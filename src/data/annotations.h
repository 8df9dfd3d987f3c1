/* Data sets as labelling tools export them. They name boxes, and a picture's class follows from those. */
#pragma once

#include "data/listing.h"

/* YOLO's text files and Pascal VOC's XML files: one for each picture, beside it or in a folder of their own.
 * Adds nothing if none of the pictures, which lie under `folder`, has one. */
bool tk_sidecars_add(tk_listing *listing, const char *folder, const tk_paths *pictures, tk_error *error);

/* A COCO annotation file. */
bool tk_coco_add(tk_listing *listing, const char *path, tk_error *error);
