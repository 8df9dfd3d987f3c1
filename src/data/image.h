/* Image files: PNG, JPEG, PGM/PPM, TIFF, BMP and WebP, 8 or 16 bits, grey or colour. The contents decide the
 * format. */
#pragma once

#include "base/png/encode.h"

enum { TK_IMAGE_MAX_PIXELS = 1 << 27, TK_IMAGE_MAX_BYTES = 1 << 30 };

#define TK_IMAGE_FORMATS "PNG, JPEG, PGM, TIFF, BMP or WebP"

/* The pixels live in the pool. Messages name the path. */
bool tk_image_read(tk_pool *pool, const char *path, tk_frame *frame, tk_error *error);
bool tk_image_decode(tk_pool *pool, const void *data, size_t size, tk_frame *frame, tk_error *error);

/* Whether the name ends like an image file's, in any letter case. */
bool tk_image_has_extension(const char *path);

/* As PNG. */
bool tk_image_write(const char *path, const tk_frame *frame, tk_error *error);

typedef struct {
    const char **paths;
    int count;
} tk_paths;

/* Appends `path` if it is a file, or else the image files under it in natural order (2 before 10).
 * Hidden files and folders are passed over, and any other file is named on standard error. *found starts
 * zeroed. */
bool tk_image_find(tk_pool *pool, const char *path, tk_paths *found, tk_error *error);

/* The same in two steps, for a caller that reads some of the other files: those that fit the pattern `known`.
 */
#define TK_SET_TABLES "@(index|boxes|frames).csv"
bool tk_image_list(tk_pool *pool, const char *path, tk_paths *found, tk_paths *others, tk_error *error);
void tk_image_name_others(const tk_paths *others, const char *known);
