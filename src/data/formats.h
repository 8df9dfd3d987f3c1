/* The decoders behind tk_image_decode(). */
#pragma once

#include "data/image.h"

/* A file's bytes, for the libraries that read through a function. */
typedef struct {
    const uint8_t *data;
    size_t size, at; /* `at` may be moved past the end */
    bool overrun;    /* a read has found nothing left */
} tk_image_bytes;

/* Returns how many there were. */
size_t tk_image_bytes_take(tk_image_bytes *in, void *out, size_t wanted);

/* Checks the size against the limits and gives the frame black pixels, which it returns. NULL if refused. */
void *tk_frame_allocate(tk_pool *pool, tk_frame *frame, uint32_t width, uint32_t height, int channels,
                        int white, tk_error *error);

/* Turns a frame upright, given the Orientation tag of TIFF and Exif. */
void tk_frame_orient(tk_pool *pool, tk_frame *frame, int orientation);

/* Pixels that have no value become the median of the rest, so that they are neither warm nor cold. A frame
 * that has colour, or no value at all, stays as it is. */
void tk_frame_fill_gaps(tk_frame *frame, const bool *missing);

/* Fills an allocated frame from pixels of `samples` values each. Where alpha, the last, is 0 they have no
 * value. */
void tk_frame_take_pixels(tk_frame *frame, const void *pixels, int samples, bool has_alpha);

/* Takes off the rows of telemetry that USB boards save above or below a Lepton's picture, if there are any.
 */
void tk_frame_drop_telemetry(tk_frame *frame);

/* FLIR's record, joined from a JPEG file's APP1 segments. */
bool tk_flir_is_radiometric(const uint8_t *data, size_t size);
bool tk_flir_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);

bool tk_bmp_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_webp_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_png_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_jpeg_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_tiff_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
bool tk_pnm_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
