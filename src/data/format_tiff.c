/* libtiff's own conversion keeps only 8 bits, so deeper samples are gathered here from strips or tiles. */
#include "base/numbers.h"
#include "data/formats.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <tiffio.h>

enum { MAX_BLOCK_BYTES = 1 << 30 };

typedef struct {
    const uint8_t *data;
    toff_t size, at;
} source;

typedef struct {
    uint32_t width, height, block_width, block_height;
    uint16_t bits, samples, format, photometric, planar, orientation;
} layout;

static tmsize_t take(thandle_t handle, void *out, tmsize_t wanted)
{
    source *in = handle;
    if (in->at >= in->size)
        return 0;
    toff_t count = TK_MIN((toff_t)wanted, in->size - in->at);
    memcpy(out, in->data + in->at, count);
    in->at += count;
    return (tmsize_t)count;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    source *in = handle;
    return in->at = offset + (whence == SEEK_CUR ? in->at : whence == SEEK_END ? in->size : 0);
}

static toff_t length(thandle_t handle)
{
    return ((source *)handle)->size;
}

static int finish(thandle_t handle)
{
    (void)handle;
    return 0;
}

static int on_message(TIFF *tiff, void *error, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    if (error)
        vsnprintf(((tk_error *)error)->message, sizeof(tk_error), format, arguments);
    return 1;
}

static bool read_shallow(tk_pool *pool, TIFF *tiff, const layout *l, uint8_t *pixels, int channels,
                         tk_error *error)
{
    size_t count = (size_t)l->width * l->height;
    uint32_t *raster = TK_NEW(pool, uint32_t, count);
    if (!TIFFRGBAImageOK(tiff, error->message) ||
        !TIFFReadRGBAImageOriented(tiff, l->width, l->height, raster, l->orientation, 1))
        return false;
    for (size_t i = 0; i < count; i++)
        for (int channel = 0; channel < channels; channel++)
            *pixels++ = (uint8_t)(raster[i] >> 8 * channel);
    return true;
}

static float sample_at(const layout *l, const void *block, size_t i)
{
    if (l->bits == 16)
        return l->format == SAMPLEFORMAT_INT ? (float)(((const int16_t *)block)[i] + 32768)
                                             : (float)((const uint16_t *)block)[i];
    if (l->format == SAMPLEFORMAT_IEEEFP)
        return l->bits == 32 ? ((const float *)block)[i] : (float)((const double *)block)[i];
    return l->format == SAMPLEFORMAT_INT ? (float)((const int32_t *)block)[i]
                                         : (float)((const uint32_t *)block)[i];
}

static bool read_channel(TIFF *tiff, const layout *l, void *block, int channel, int channels, float *values)
{
    bool planes = l->planar == PLANARCONFIG_SEPARATE;
    uint16_t plane = planes ? channel : 0;
    size_t stride = planes ? 1 : l->samples, offset = planes ? 0 : channel;
    for (size_t top = 0; top < l->height; top += l->block_height) {
        for (size_t left = 0; left < l->width; left += l->block_width) {
            size_t rows = TK_MIN(l->block_height, l->height - top);
            size_t columns = TK_MIN(l->block_width, l->width - left);
            tmsize_t got = TIFFIsTiled(tiff)
                               ? TIFFReadTile(tiff, block, left, top, 0, plane)
                               : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, -1);
            if (got < (tmsize_t)(rows * l->block_width * stride * l->bits / 8))
                return false;
            for (size_t y = 0; y < rows; y++)
                for (size_t x = 0; x < columns; x++)
                    values[((top + y) * l->width + left + x) * channels + channel] =
                        sample_at(l, block, (y * l->block_width + x) * stride + offset);
        }
    }
    return true;
}

/* Temperatures in degrees, or 32-bit counts, have no white of their own: their range fills the 16 bits. */
static void store_deep(const layout *l, const float *values, size_t count, uint16_t *pixels)
{
    double low = 0, high = UINT16_MAX;
    if (l->bits > 16) {
        low = FLT_MAX, high = -FLT_MAX;
        for (size_t i = 0; i < count; i++)
            if (isfinite(values[i]))
                low = TK_MIN(low, values[i]), high = TK_MAX(high, values[i]);
    }
    double gain = high > low ? UINT16_MAX / (high - low) : 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t level = isfinite(values[i]) ? (uint16_t)lrint((values[i] - low) * gain) : 0;
        pixels[i] = l->photometric == PHOTOMETRIC_MINISWHITE ? UINT16_MAX - level : level;
    }
}

static bool read_deep(tk_pool *pool, TIFF *tiff, const layout *l, uint16_t *pixels, int channels,
                      tk_error *error)
{
    bool real = l->format == SAMPLEFORMAT_IEEEFP;
    if (l->bits != 32 && l->bits != (real ? 64 : 16))
        return tk_fail(error, "its %d-bit samples are not supported; save it with 8, 16 or 32", l->bits);
    if (l->photometric > PHOTOMETRIC_RGB || l->samples < channels)
        return tk_fail(error, "it is neither grey nor RGB");
    size_t count = (size_t)l->width * l->height * channels;
    float *values = TK_NEW(pool, float, count);
    void *block = tk_pool_alloc(pool, TIFFIsTiled(tiff) ? TIFFTileSize(tiff) : TIFFStripSize(tiff), 1);
    for (int channel = 0; channel < channels; channel++)
        if (!read_channel(tiff, l, block, channel, channels, values))
            return false;
    store_deep(l, values, count, pixels);
    return true;
}

static layout read_layout(TIFF *tiff)
{
    layout l = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &l.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &l.height);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &l.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &l.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &l.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &l.format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &l.planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &l.orientation);
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &l.block_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &l.block_height);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &l.block_height);
        l.block_width = l.width;
    }
    return l;
}

static bool read_image(tk_pool *pool, TIFF *tiff, tk_frame *frame, tk_error *error)
{
    layout l = read_layout(tiff);
    int channels = l.photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
    void *pixels =
        tk_frame_allocate(pool, frame, l.width, l.height, channels, l.bits > 8 ? 65535 : 255, error);
    if (!pixels)
        return false;
    tmsize_t block_bytes = TIFFIsTiled(tiff) ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    if (!l.block_width || !l.block_height || block_bytes <= 0 || block_bytes > MAX_BLOCK_BYTES)
        return tk_fail(error, "its strips or tiles have an impossible size");
    if (l.bits > 8 ? !read_deep(pool, tiff, &l, pixels, channels, error)
                   : !read_shallow(pool, tiff, &l, pixels, channels, error))
        return false;
    tk_frame_orient(pool, frame, l.orientation);
    return true;
}

bool tk_tiff_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return tk_fail(error, "out of memory");
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, error);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_BLOCK_BYTES);
    tk_error_set(error, "the pixels are cut short"); /* unless libtiff knows better */
    source in = {data, size, 0};
    TIFF *tiff = TIFFClientOpenExt("image", "rm", &in, take, take, seek, finish, length, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff)
        return false;
    bool ok = read_image(pool, tiff, frame, error);
    TIFFClose(tiff);
    return ok;
}
