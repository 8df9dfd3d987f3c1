#include "base/png/encode.h"

#include <assert.h>
#include <png.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} sink;

static void put(png_structp png, png_bytep data, size_t count)
{
    sink *out = png_get_io_ptr(png);
    assert(count <= out->capacity - out->size);
    memcpy(out->data + out->size, data, count);
    out->size += count;
}

void *tk_image_encode(tk_pool *pool, const tk_frame *frame, size_t *size)
{
    int depth = frame->white > 255 ? 16 : 8;
    size_t row_bytes = (size_t)frame->width * frame->channels * depth / 8;
    size_t raw_bytes = (row_bytes + 1) * frame->height;
    sink out = {.capacity = raw_bytes + raw_bytes / 4 + 1024}; /* more than deflate can ever need */
    out.data = tk_pool_alloc(pool, out.capacity, 1);

    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, &out, put, NULL);
    png_set_IHDR(png, info, frame->width, frame->height, depth,
                 frame->channels == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    for (int y = 0; y < frame->height; y++)
        png_write_row(png, (const uint8_t *)frame->pixels + y * row_bytes);
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    *size = out.size;
    return out.data;
}
