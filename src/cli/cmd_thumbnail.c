#include "base/file.h"
#include "cli/command.h"
#include "common/thumbnail.h"
#include "data/image.h"

#include <limits.h>

enum { NOT_GIVEN = INT_MIN };

static const char *output_path;
static int most_bytes = NOT_GIVEN;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "the code with --bytes, or else a PNG picture", "FILE"},
    {"bytes", 0, POPT_ARG_INT, &most_bytes, 0, "code the picture in at most this many bytes", "N"},
    POPT_TABLEEND,
};

static bool encode(tk_pool *pool, const char *path, tk_error *error)
{
    tk_frame frame;
    if (!tk_image_read(pool, path, &frame, error))
        return false;
    /* Temperatures are stretched as on a node; an 8-bit picture keeps its grey levels. */
    tk_preparation preparation = {TK_THUMBNAIL_WIDTH, TK_THUMBNAIL_HEIGHT, 1, TK_FIT_SQUASH,
                                  .stretch = frame.white > UINT8_MAX};
    uint8_t picture[TK_THUMBNAIL_PIXELS], bytes[TK_THUMBNAIL_MOST_BYTES];
    tk_prepare(&preparation, &frame, picture);
    size_t capacity = (size_t)most_bytes < sizeof bytes ? (size_t)most_bytes : sizeof bytes;
    size_t size = tk_thumbnail_encode(TK_NEW(pool, tk_thumbnail_work, 1), picture, bytes, capacity);
    return tk_file_write(output_path, bytes, size, error);
}

static bool decode(tk_pool *pool, const char *path, tk_error *error)
{
    size_t size;
    const uint8_t *bytes = tk_file_read(pool, path, TK_THUMBNAIL_MOST_BYTES, &size, error);
    if (!bytes)
        return false;
    uint8_t picture[TK_THUMBNAIL_PIXELS];
    tk_thumbnail_decode(TK_NEW(pool, tk_thumbnail_work, 1), bytes, size, picture);
    tk_frame frame = {picture, TK_THUMBNAIL_WIDTH, TK_THUMBNAIL_HEIGHT, 1, UINT8_MAX};
    return tk_image_write(output_path, &frame, error);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    bool encoding = most_bytes != NOT_GIVEN;
    if (!output_path)
        return tk_bad_usage(error, "name the file to write with -o FILE");
    if (encoding && most_bytes < 1)
        return tk_bad_usage(error, "--bytes must be at least 1");
    if (!encoding && tk_image_has_extension(arguments[0]))
        return tk_bad_usage(error, "%s is a picture; say with --bytes N how small to make it", arguments[0]);
    return (encoding ? encode : decode)(pool, arguments[0], error);
}

const tk_command tk_command_thumbnail = {
    .name = "thumbnail",
    .summary = "Code a picture as a node sends it, or decode one as a ranger sees it",
    .arguments = "PICTURE --bytes N -o FILE.bin | FILE.bin -o PICTURE.png",
    .example =
        "tusker thumbnail frame.png --bytes 192 -o frame.bin && tusker thumbnail frame.bin -o seen.png",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
