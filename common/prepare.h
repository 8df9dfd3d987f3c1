/* The one way a raw frame becomes a model's input: in training, on the workstation and on the node.
 * No heap, and under 1 KiB of stack. Pictures are rows of interleaved channels, top row first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What to do when the frame's shape is not the model's: distort it, keep its middle, or add black bars. */
typedef enum { TK_FIT_SQUASH, TK_FIT_CROP, TK_FIT_PAD } tk_fit;

enum { TK_FRAME_MAX_SIDE = 32768 };

typedef struct {
    const void *pixels; /* uint8_t if white <= 255, else uint16_t */
    int width, height;
    int channels;   /* 1 grey, 3 RGB */
    uint16_t white; /* the largest value that the format allows; 65535 suits any raw camera frame */
} tk_frame;

typedef struct {
    int width, height, channels; /* the model's */
    tk_fit fit;
    /* After resizing, the darkest value becomes 0 and the brightest 255. In a grey picture, pixels far from
     * the bulk, such as a fire, a dead pixel or a cold sky, are left out of that and saturate. */
    bool stretch;
} tk_preparation;

/* The frame's values that became black and white. */
typedef struct {
    uint16_t black, white;
} tk_levels;

static inline size_t tk_prepared_bytes(const tk_preparation *preparation)
{
    return (size_t)preparation->width * (size_t)preparation->height * (size_t)preparation->channels;
}

/* Converts channels, resizes (by area when shrinking, bilinear when enlarging) and scales to 0..255, in
 * integers and with one rounding at the end. `picture` must not overlap the frame. */
tk_levels tk_prepare(const tk_preparation *preparation, const tk_frame *frame, uint8_t *picture);

/* How a model wants its input: black is the real value `low`, white is `high`, and an int8 q stands for
 * (q - zero_point) * scale. */
typedef struct {
    float low, high, scale;
    int32_t zero_point;
} tk_input_coding;

/* Turns a prepared picture into int8 input, saturating. `input` may be the same memory as `picture`. */
void tk_prepare_int8(const tk_input_coding *coding, const uint8_t *picture, size_t bytes, int8_t *input);
