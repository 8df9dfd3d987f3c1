#include "data/formats.h"

#include <stdio.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>
#include <libexif/exif-data.h>

enum { MAX_SCANS = 200 }; /* real progressive files have about ten, and each costs a pass over the image */

typedef struct {
    struct jpeg_decompress_struct jpeg; /* first, so that callbacks can find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    tk_error *error;
} decoder;

static void on_error(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    tk_error_set(((decoder *)jpeg)->error, "%s", message);
    longjmp(((decoder *)jpeg)->escape, 1);
}

/* After most warnings libjpeg makes up grey pixels, which would be classified as if they were real. */
static void on_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg)
{
    decoder *d = (decoder *)jpeg;
    if (d->jpeg.input_scan_number > MAX_SCANS) {
        tk_error_set(d->error, "it has over %d scans", MAX_SCANS);
        longjmp(d->escape, 1);
    }
}

static int orientation(const uint8_t *data, size_t size)
{
    ExifData *exif = exif_data_new_from_data(data, (unsigned)size);
    if (!exif)
        return 1;
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int value = entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 1;
    exif_data_unref(exif);
    return value;
}

/* FLIR cuts its record into APP1 segments, each of which starts with "FLIR" and four more bytes. */
static const uint8_t *join_flir_record(tk_pool *pool, const struct jpeg_decompress_struct *jpeg, size_t *size)
{
    enum { PREFIX = 8 };
    uint8_t *record = NULL;
    for (int copying = 0; copying < 2; copying++) {
        record = TK_NEW(pool, uint8_t, copying ? *size : 0);
        *size = 0;
        for (jpeg_saved_marker_ptr part = jpeg->marker_list; part; part = part->next)
            if (part->data_length > PREFIX && memcmp(part->data, "FLIR", 5) == 0) {
                if (copying)
                    memcpy(record + *size, part->data + PREFIX, part->data_length - PREFIX);
                *size += part->data_length - PREFIX;
            }
    }
    return record;
}

static bool read_pixels(tk_pool *pool, struct jpeg_decompress_struct *jpeg, tk_frame *frame, tk_error *error)
{
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    size_t size;
    const uint8_t *record = join_flir_record(pool, jpeg, &size);
    if (tk_flir_is_radiometric(record, size))
        return tk_flir_decode(pool, record, size, frame, error);
    int channels = jpeg->num_components == 1 ? 1 : 3;
    jpeg->out_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    uint8_t *pixels =
        tk_frame_allocate(pool, frame, jpeg->image_width, jpeg->image_height, channels, 255, error);
    if (!pixels)
        return false;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = pixels + (size_t)jpeg->output_scanline * frame->width * channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
    return true;
}

bool tk_jpeg_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    decoder *d = TK_NEW(pool, decoder, 1);
    d->error = error;
    d->jpeg.err = jpeg_std_error(&d->errors);
    d->errors.error_exit = on_error;
    d->errors.emit_message = on_message;
    d->progress.progress_monitor = on_progress;
    volatile bool ok = false;
    if (setjmp(d->escape) == 0) {
        jpeg_create_decompress(&d->jpeg);
        d->jpeg.progress = &d->progress;
        jpeg_mem_src(&d->jpeg, data, size);
        ok = read_pixels(pool, &d->jpeg, frame, error);
    }
    jpeg_destroy_decompress(&d->jpeg);
    if (ok)
        tk_frame_orient(pool, frame, orientation(data, size));
    return ok;
}
