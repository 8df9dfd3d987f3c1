/* A progressive code for the picture that follows an alert. Any prefix of the bytes decodes, and each further
 * byte sharpens the picture, so packets are simply consecutive pieces. No heap.
 * The code is part of the uplink format: a change to its tables or order needs a new kind of message. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    TK_THUMBNAIL_WIDTH = 80,
    TK_THUMBNAIL_HEIGHT = 60,
    TK_THUMBNAIL_PIXELS = TK_THUMBNAIL_WIDTH * TK_THUMBNAIL_HEIGHT,
    TK_THUMBNAIL_MOST_BYTES = 8192, /* more than any picture takes */
};

/* 19 KB, needed only during a call. */
typedef struct {
    int16_t coefficients[TK_THUMBNAIL_PIXELS];
    uint8_t activity[TK_THUMBNAIL_PIXELS], state[TK_THUMBNAIL_PIXELS];
} tk_thumbnail_work;

/* Writes the first `capacity` bytes of an 8-bit picture's code, or fewer if that is all of it. */
size_t tk_thumbnail_encode(tk_thumbnail_work *work, const uint8_t *picture, uint8_t *bytes, size_t capacity);

/* Any bytes give a picture; none give a grey one. */
void tk_thumbnail_decode(tk_thumbnail_work *work, const uint8_t *bytes, size_t size, uint8_t *picture);
