/* What all decoders do with a file's bytes and a frame's pixels. */
#include "base/numbers.h"
#include "data/formats.h"

#include <string.h>

size_t tk_image_bytes_take(tk_image_bytes *in, void *out, size_t wanted)
{
    size_t at = TK_MIN(in->at, in->size), count = TK_MIN(wanted, in->size - at);
    memcpy(out, in->data + at, count);
    in->at += count;
    in->overrun |= count == 0;
    return count;
}

void *tk_frame_allocate(tk_pool *pool, tk_frame *frame, uint32_t width, uint32_t height, int channels,
                        int white, tk_error *error)
{
    if (width < 1 || height < 1 || width > TK_FRAME_MAX_SIDE || height > TK_FRAME_MAX_SIDE ||
        width * height > TK_IMAGE_MAX_PIXELS)
        return tk_fail_null(error, "its size is %ux%u, and the limits are 1 to %d a side and %d pixels",
                            width, height, TK_FRAME_MAX_SIDE, TK_IMAGE_MAX_PIXELS);
    void *pixels = tk_pool_alloc(pool, (size_t)width * height * channels, white > 255 ? 2 : 1);
    *frame = (tk_frame){pixels, (int)width, (int)height, channels, (uint16_t)white};
    return pixels;
}

void tk_frame_orient(tk_pool *pool, tk_frame *frame, int orientation)
{
    if (orientation < 2 || orientation > 8)
        return;
    bool transpose = orientation > 4;
    bool mirror_x = orientation % 4 >= 2, mirror_y = (orientation - 1) % 4 >= 2;
    int width = transpose ? frame->height : frame->width, height = transpose ? frame->width : frame->height;
    size_t bytes = (size_t)frame->channels * (frame->white > 255 ? 2 : 1);
    uint8_t *upright = tk_pool_alloc(pool, (size_t)width * height, bytes), *out = upright;
    for (int row = 0; row < height; row++) {
        for (int column = 0; column < width; column++, out += bytes) {
            size_t x = mirror_x ? width - 1 - column : column, y = mirror_y ? height - 1 - row : row;
            size_t at = transpose ? x * frame->width + y : y * frame->width + x;
            memcpy(out, (const uint8_t *)frame->pixels + at * bytes, bytes);
        }
    }
    *frame = (tk_frame){upright, width, height, frame->channels, frame->white};
}

static int value_at(const tk_frame *frame, size_t i)
{
    return frame->white > 255 ? ((const uint16_t *)frame->pixels)[i] : ((const uint8_t *)frame->pixels)[i];
}

void tk_frame_fill_gaps(tk_frame *frame, const bool *missing)
{
    size_t count = (size_t)frame->width * frame->height, channels = (size_t)frame->channels, valid = 0;
    tk_pool pool = {0};
    uint32_t *histogram = TK_NEW(&pool, uint32_t, frame->white + 1);
    bool grey = true;
    for (size_t i = 0; i < count; i++) {
        if (missing[i])
            continue;
        int value = value_at(frame, i * channels);
        histogram[value]++, valid++;
        for (size_t c = 1; c < channels; c++)
            grey &= value_at(frame, i * channels + c) == value;
    }
    int median = 0;
    for (size_t below = 0; valid && 2 * (below += histogram[median]) < valid;)
        median++;
    for (size_t i = 0; grey && valid && i < count * channels; i++)
        if (missing[i / channels] && frame->white > 255)
            ((uint16_t *)frame->pixels)[i] = (uint16_t)median;
        else if (missing[i / channels])
            ((uint8_t *)frame->pixels)[i] = (uint8_t)median;
    tk_pool_free(&pool);
}

void tk_frame_take_pixels(tk_frame *frame, const void *pixels, int samples, bool has_alpha)
{
    size_t count = (size_t)frame->width * frame->height, bytes = frame->white > 255 ? 2 : 1,
           kept = frame->channels * bytes;
    tk_pool pool = {0};
    bool *missing = TK_NEW(&pool, bool, has_alpha ? count : 0);
    const uint8_t *from = pixels;
    for (size_t i = 0; i < count; i++, from += samples * bytes) {
        const uint8_t *alpha = from + (samples - 1) * bytes;
        memcpy((uint8_t *)frame->pixels + i * kept, from, kept);
        if (has_alpha)
            missing[i] = !alpha[0] && !alpha[bytes - 1];
    }
    if (has_alpha)
        tk_frame_fill_gaps(frame, missing);
    tk_pool_free(&pool);
}

/* Most words of a Lepton's telemetry are zero, and none of its picture's. */
static bool is_telemetry(const tk_frame *frame, int first_row, int rows)
{
    int zeros = 0, inner_zeros = 0, count = rows * frame->width;
    for (int i = 0; i < count; i++) {
        zeros += value_at(frame, (size_t)first_row * frame->width + i) == 0;
        inner_zeros += value_at(frame, (size_t)(first_row ? first_row - rows : rows) * frame->width + i) == 0;
    }
    return 4 * (zeros - inner_zeros) > count;
}

void tk_frame_drop_telemetry(tk_frame *frame)
{
    int rows = frame->width * 3 / 4, extra = frame->height - rows;
    if (frame->channels != 1 || (frame->width != 80 && frame->width != 160) || extra < 1 || extra > 3)
        return;
    if (is_telemetry(frame, rows, extra)) {
        frame->height = rows;
    } else if (is_telemetry(frame, 0, extra)) {
        frame->pixels =
            (const uint8_t *)frame->pixels + (size_t)extra * frame->width * (frame->white > 255 ? 2 : 1);
        frame->height = rows;
    }
}
