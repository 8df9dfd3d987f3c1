#include "data/formats.h"

#include <stb_image.h>

static int take(void *in, char *out, int wanted)
{
    return (int)tk_image_bytes_take(in, out, (size_t)wanted);
}

static void skip(void *context, int count)
{
    ((tk_image_bytes *)context)->at += (size_t)count;
}

static int has_ended(void *context)
{
    return ((tk_image_bytes *)context)->at >= ((tk_image_bytes *)context)->size;
}

bool tk_bmp_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    int width, height, samples;
    if (!stbi_info_from_memory(data, (int)size, &width, &height, &samples))
        return tk_fail(error, "its header cannot be read; if it is compressed, save it uncompressed");
    uint32_t rows =
        height < 0 ? 0u - (uint32_t)height : (uint32_t)height; /* negative if the top row comes first */
    if ((uint64_t)(uint32_t)width * rows / 8 > size)
        return tk_fail(error, "the file is cut short");
    if (!tk_frame_allocate(pool, frame, (uint32_t)width, rows, 3, 255, error))
        return false;
    tk_image_bytes in = {data, size}; /* stb_image would go on with zeros after an overrun */
    uint8_t *pixels = stbi_load_from_callbacks(&(stbi_io_callbacks){take, skip, has_ended}, &in, &width,
                                               &height, &samples, 4);
    bool read = pixels && !in.overrun && width == frame->width && height == frame->height;
    if (read)
        tk_frame_take_pixels(frame, pixels, 4, true);
    stbi_image_free(pixels);
    return read || tk_fail(error, "%s", pixels ? "the file is cut short" : stbi_failure_reason());
}
