/* The decoders behind tk_image_decode(). */
#pragma once

#include "data/image.h"

/* Checks the size against the limits and gives the frame black pixels, which it returns. NULL if refused. */
void *tk_frame_allocate(tk_pool *pool, tk_frame *frame, uint32_t width, uint32_t height, int channels,
                        int white, tk_error *error);

/* Turns a frame upright, given the Orientation tag of TIFF and Exif. */
void tk_frame_orient(tk_pool *pool, tk_frame *frame, int orientation);

bool tk_png_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_jpeg_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_tiff_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_pnm_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
