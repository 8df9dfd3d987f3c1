#include "data/formats.h"

#include <png.h>

static void on_error(png_structp png, png_const_charp message)
{
    tk_error_set(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static void take(png_structp png, png_bytep out, size_t count)
{
    if (count && tk_image_bytes_take(png_get_io_ptr(png), out, count) < count)
        png_error(png, "the file is cut short");
}

static bool read_pixels(tk_pool *pool, png_structp png, png_infop info, tk_frame *frame, tk_error *error)
{
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels */
    png_read_info(png, info);
    png_set_expand(png);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    int samples = png_get_channels(png, info);
    bool has_alpha = samples % 2 == 0;
    uint8_t *pixels =
        tk_frame_allocate(pool, frame, png_get_image_width(png, info), png_get_image_height(png, info),
                          samples - has_alpha, (1 << png_get_bit_depth(png, info)) - 1, error);
    if (!pixels)
        return false;
    if (has_alpha)
        pixels = tk_pool_alloc(pool, (size_t)frame->height, png_get_rowbytes(png, info));
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < frame->height; y++)
            png_read_row(png, pixels + y * png_get_rowbytes(png, info), NULL);
    png_read_end(png, NULL);
    if (has_alpha)
        tk_frame_take_pixels(frame, pixels, samples, true);
    return true;
}

bool tk_png_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    tk_image_bytes in = {data, size};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    volatile bool ok = false;
    if (!info) {
        tk_error_set(error, "out of memory");
    } else if (setjmp(png_jmpbuf(png)) == 0) {
        png_set_read_fn(png, &in, take);
        ok = read_pixels(pool, png, info, frame, error);
    }
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}
