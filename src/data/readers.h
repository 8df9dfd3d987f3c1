/* The readers behind tk_dataset_open(), one for each way in which a data set is written down. */
#pragma once

#include "data/listing.h"

/* An index.csv: file, label and perhaps recording. */
bool tk_index_add(tk_listing *listing, const char *path, tk_error *error);

/* A boxes.csv (file, label, x0, y0, x1, y1) for the samples from `first` on. Those that have no label yet get
 * it from their boxes, as in the two kinds of export that follow. */
bool tk_boxes_table_add(tk_listing *listing, int first, const char *path, tk_error *error);

/* YOLO's text files and Pascal VOC's XML files: one for each picture, beside it or in a folder of their own.
 * Adds nothing if none of the pictures, which lie under `folder`, has one. */
bool tk_sidecars_add(tk_listing *listing, const char *folder, const tk_paths *pictures, tk_error *error);

/* A COCO annotation file. */
bool tk_coco_add(tk_listing *listing, const char *path, tk_error *error);

/* Unpacks a ZIP file's plain files into a folder. */
bool tk_zip_unpack(const char *path, const char *folder, tk_error *error);
