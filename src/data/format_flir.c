/* The record in which FLIR's cameras keep their sensor's counts, under the false-colour picture of a JPEG
 * file. The layout is as ExifTool documents it: a header, a directory of 32-byte entries, and the records
 * that they name. */
#include "data/formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 64, VERSION_AT = 0x14, DIRECTORY_AT = 0x18, ENTRY_COUNT_AT = 0x1c };
enum { ENTRY_BYTES = 32, RECORD_AT = 0x0c, RECORD_SIZE_AT = 0x10, RAW_DATA = 1, CAMERA_INFO = 0x20 };
enum { WIDTH_AT = 2, HEIGHT_AT = 4, PIXELS_AT = 32 };
enum {
    PLANCK_R1_AT = 0x58,
    PLANCK_B_AT = 0x5c,
    PLANCK_F_AT = 0x60,
    PLANCK_O_AT = 0x308,
    PLANCK_R2_AT = 0x30c
};

/* The header and each record have a byte order of their own. */
typedef struct {
    const uint8_t *data;
    size_t size;
    bool little_endian;
} part;

static uint32_t number_at(part from, size_t at, int bytes)
{
    uint32_t value = 0;
    for (int i = 0; i < bytes && at + bytes <= from.size; i++)
        value = value << 8 | from.data[at + (from.little_endian ? bytes - 1 - i : i)];
    return value;
}

static float float_at(part from, size_t at)
{
    uint32_t bits = number_at(from, at, 4);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Empty if there is none. A record starts with the 16-bit number 2. */
static part find_record(part file, uint32_t type)
{
    size_t entry = number_at(file, DIRECTORY_AT, 4);
    for (uint32_t left = number_at(file, ENTRY_COUNT_AT, 4); left > 0 && entry < file.size;
         left--, entry += ENTRY_BYTES) {
        size_t at = number_at(file, entry + RECORD_AT, 4), size = number_at(file, entry + RECORD_SIZE_AT, 4);
        if (number_at(file, entry, 2) == type && size > PIXELS_AT && at + size <= file.size)
            return (part){file.data + at, size, file.data[at] != 0};
    }
    return (part){0};
}

/* Most cameras swap the bytes of their PNG's pixels, and nothing says which do; the right order is the
 * smoother. */
static void undo_swap(uint16_t *pixels, size_t count)
{
    int64_t gain = 0;
    for (size_t i = 1; i < count; i++)
        gain += abs(pixels[i] - pixels[i - 1]) -
                abs(__builtin_bswap16(pixels[i]) - __builtin_bswap16(pixels[i - 1]));
    for (size_t i = 0; gain >= 0 && i < count; i++)
        pixels[i] = __builtin_bswap16(pixels[i]);
}

static bool read_counts(tk_pool *pool, part raw, tk_frame *frame, tk_error *error)
{
    if (raw.size > PIXELS_AT + 4 && memcmp(raw.data + PIXELS_AT, "\x89PNG", 4) == 0) {
        if (!tk_png_decode(pool, raw.data + PIXELS_AT, raw.size - PIXELS_AT, frame, error))
            return false;
        if (frame->channels != 1 || frame->white <= 255)
            return tk_fail(error, "they are not 16-bit grey");
        undo_swap((uint16_t *)frame->pixels, (size_t)frame->width * frame->height);
        return true;
    }
    size_t width = number_at(raw, WIDTH_AT, 2), height = number_at(raw, HEIGHT_AT, 2);
    if (raw.size != PIXELS_AT + 2 * width * height)
        return tk_fail(error, "they are cut short, or compressed in a way that Tusker cannot read");
    uint16_t *pixels =
        tk_frame_allocate(pool, frame, (uint32_t)width, (uint32_t)height, 1, UINT16_MAX, error);
    for (size_t i = 0; pixels && i < width * height; i++)
        pixels[i] = (uint16_t)number_at(raw, PIXELS_AT + 2 * i, 2);
    return pixels != NULL;
}

/* Hundredths of a kelvin, for a black body and no air, as a Lepton gives them. */
static void calibrate(part camera, tk_frame *frame)
{
    double r1 = float_at(camera, PLANCK_R1_AT), r2 = float_at(camera, PLANCK_R2_AT),
           b = float_at(camera, PLANCK_B_AT);
    double f = float_at(camera, PLANCK_F_AT), offset = (int32_t)number_at(camera, PLANCK_O_AT, 4);
    uint16_t *pixels = (uint16_t *)frame->pixels;
    for (size_t i = 0; r1 > 0 && r2 > 0 && b > 0 && i < (size_t)frame->width * frame->height; i++) {
        double centikelvin = 100 * b / log(r1 / (r2 * fmax(pixels[i] + offset, 1)) + f);
        pixels[i] = (uint16_t)lrint(fmin(fmax(centikelvin, 0), UINT16_MAX));
    }
}

bool tk_flir_is_radiometric(const uint8_t *data, size_t size)
{
    return size >= HEADER_BYTES && memcmp(data, "FFF", 4) == 0;
}

bool tk_flir_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    part file = {data, size, data[VERSION_AT] != 0}, raw = find_record(file, RAW_DATA);
    if (!raw.size)
        return tk_fail(error, "its FLIR record is cut short or lacks the temperatures");
    if (!read_counts(pool, raw, frame, error))
        return tk_fail_within(error, "its temperatures cannot be read");
    calibrate(find_record(file, CAMERA_INFO), frame);
    return true;
}
