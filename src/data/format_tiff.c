/* libtiff's own conversion keeps only 8 bits, so deeper samples are gathered here from strips or tiles. */
#include "base/numbers.h"
#include "data/formats.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

enum { MAX_BLOCK_BYTES = 1 << 30 };

typedef struct {
    uint32_t width, height, block_width, block_height;
    uint16_t bits, samples, format, photometric, planar, orientation;
    bool has_alpha;
    double no_data; /* GDAL's value for a pixel that has none, or NaN */
} layout;

static tmsize_t take(thandle_t in, void *out, tmsize_t wanted)
{
    return (tmsize_t)tk_image_bytes_take(in, out, (size_t)wanted);
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    tk_image_bytes *in = handle;
    return in->at = offset + (whence == SEEK_CUR ? in->at : whence == SEEK_END ? in->size : 0);
}

static toff_t length(thandle_t handle)
{
    return ((tk_image_bytes *)handle)->size;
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
                         bool *missing, tk_error *error)
{
    size_t count = (size_t)l->width * l->height;
    uint32_t *raster = TK_NEW(pool, uint32_t, count);
    if (!TIFFRGBAImageOK(tiff, error->message) ||
        !TIFFReadRGBAImageOriented(tiff, l->width, l->height, raster, l->orientation, 1))
        return false;
    for (size_t i = 0; i < count; i++) {
        missing[i] = TIFFGetA(raster[i]) == 0 || TIFFGetR(raster[i]) == l->no_data;
        for (int channel = 0; channel < channels; channel++)
            *pixels++ = (uint8_t)(raster[i] >> 8 * channel);
    }
    return true;
}

static float sample_at(const layout *l, const void *block, size_t i)
{
    if (l->bits == 16)
        return l->format == SAMPLEFORMAT_INT ? (float)((const int16_t *)block)[i]
                                             : (float)((const uint16_t *)block)[i];
    if (l->format == SAMPLEFORMAT_IEEEFP)
        return l->bits == 32 ? ((const float *)block)[i] : (float)((const double *)block)[i];
    return l->format == SAMPLEFORMAT_INT ? (float)((const int32_t *)block)[i]
                                         : (float)((const uint32_t *)block)[i];
}

/* The channel's values lie `channels` apart. */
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
                    values[((top + y) * l->width + left + x) * channels] =
                        sample_at(l, block, (y * l->block_width + x) * stride + offset);
        }
    }
    return true;
}

/* Floats that are mostly of this size are temperatures, in degrees Celsius or in kelvin. */
#define COLDEST_CELSIUS (-80.0)
#define WARMEST_CELSIUS 100.0
#define ZERO_CELSIUS 273.15

/* Temperatures become hundredths of a kelvin. Other 32-bit values have no white of their own: their range
 * fills the 16 bits. */
static void store_deep(const layout *l, const float *values, size_t count, int channels, const bool *missing,
                       uint16_t *pixels)
{
    double low = FLT_MAX, high = -FLT_MAX;
    size_t valid = 0, celsius = 0, kelvin = 0;
    for (size_t i = 0; i < count; i++)
        if (!missing[i / channels] && isfinite(values[i])) {
            low = TK_MIN(low, values[i]), high = TK_MAX(high, values[i]), valid++;
            celsius += values[i] > COLDEST_CELSIUS && values[i] < WARMEST_CELSIUS;
            kelvin +=
                values[i] > ZERO_CELSIUS + COLDEST_CELSIUS && values[i] < ZERO_CELSIUS + WARMEST_CELSIUS;
        }
    double gain = high > low ? UINT16_MAX / (high - low) : 0;
    bool degrees = l->format == SAMPLEFORMAT_IEEEFP && channels == 1 && (low < 0 || high > 1);
    if (l->bits == 16)
        gain = 1, low = l->format == SAMPLEFORMAT_INT ? INT16_MIN : 0;
    else if (degrees && 10 * TK_MAX(celsius, kelvin) > 9 * valid)
        gain = 100, low = celsius > kelvin ? -ZERO_CELSIUS : 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t level = (uint16_t)lrint(fmin(fmax((values[i] - low) * gain, 0), UINT16_MAX));
        pixels[i] = l->photometric == PHOTOMETRIC_MINISWHITE ? UINT16_MAX - level : level;
    }
}

static bool read_deep(tk_pool *pool, TIFF *tiff, const layout *l, uint16_t *pixels, int channels,
                      bool *missing, tk_error *error)
{
    bool real = l->format == SAMPLEFORMAT_IEEEFP;
    if (l->bits != 32 && l->bits != (real ? 64 : 16))
        return tk_fail(error, "its %d-bit samples are not supported; save it with 8, 16 or 32", l->bits);
    if (l->photometric > PHOTOMETRIC_RGB || l->samples < channels)
        return tk_fail(error, "it is neither grey nor RGB");
    size_t count = (size_t)l->width * l->height * channels;
    float *values = TK_NEW(pool, float, count);
    void *block = tk_pool_alloc(pool, TIFFIsTiled(tiff) ? TIFFTileSize(tiff) : TIFFStripSize(tiff), 1);
    if (l->has_alpha && l->samples > channels && !read_channel(tiff, l, block, channels, channels, values))
        return false;
    for (size_t i = 0; l->has_alpha && l->samples > channels && i < count; i += (size_t)channels)
        missing[i / channels] = values[i] == 0;
    for (int channel = 0; channel < channels; channel++)
        if (!read_channel(tiff, l, block, channel, channels, values + channel))
            return false;
    for (size_t i = 0; i < count; i += (size_t)channels)
        missing[i / channels] |=
            !isfinite(values[i]) || values[i] == (float)l->no_data || fabsf(values[i]) == FLT_MAX;
    store_deep(l, values, count, channels, missing, pixels);
    return true;
}

/* libtiff counts the text of a tag that it does not know. */
static double read_no_data(TIFF *tiff)
{
    const TIFFField *field = TIFFFindField(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII);
    uint32_t count = 0;
    const char *text = NULL;
    if (field && TIFFFieldPassCount(field))
        TIFFGetField(tiff, TIFFTAG_GDAL_NODATA, &count, &text);
    else if (field && TIFFGetField(tiff, TIFFTAG_GDAL_NODATA, &text))
        count = (uint32_t)strlen(text);
    char copy[64], *end;
    snprintf(copy, sizeof copy, "%.*s", (int)TK_MIN(count, sizeof copy), text ? text : "");
    double value = strtod(copy, &end);
    return end > copy ? value : NAN;
}

static layout read_layout(TIFF *tiff)
{
    layout l = {.photometric = PHOTOMETRIC_MINISBLACK, .no_data = read_no_data(tiff)};
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    l.has_alpha = extra_count > 0 && extras[0] != EXTRASAMPLE_UNSPECIFIED;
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
    size_t count = (size_t)l.width * l.height;
    bool *missing = TK_NEW(pool, bool, count);
    if (l.bits > 8 ? !read_deep(pool, tiff, &l, pixels, channels, missing, error)
                   : !read_shallow(pool, tiff, &l, pixels, channels, missing, error))
        return false;
    if (!memchr(missing, false, count) && channels == 1)
        return tk_fail(error, "none of its pixels has a value");
    if (memchr(missing, true, count))
        tk_frame_fill_gaps(frame, missing);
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
    tk_image_bytes in = {data, size};
    TIFF *tiff = TIFFClientOpenExt("image", "rm", &in, take, take, seek, finish, length, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff)
        return false;
    bool ok = read_image(pool, tiff, frame, error);
    TIFFClose(tiff);
    return ok;
}
