#include "base/file.h"
#include "base/numbers.h"
#include "data/formats.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const struct {
    const char *magic, *name;
    bool (*decode)(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
} formats[] = {
    {"\x89PNG", "PNG", tk_png_decode}, {"\xff\xd8\xff", "JPEG", tk_jpeg_decode},
    {"II", "TIFF", tk_tiff_decode},    {"MM", "TIFF", tk_tiff_decode},
    {"P2", "PGM", tk_pnm_decode},      {"P5", "PGM", tk_pnm_decode},
    {"P3", "PPM", tk_pnm_decode},      {"P6", "PPM", tk_pnm_decode},
};

void *tk_frame_allocate(tk_pool *pool, tk_frame *frame, uint32_t width, uint32_t height, int channels,
                        int white, tk_error *error)
{
    if (width < 1 || height < 1 || width > TK_FRAME_MAX_SIDE || height > TK_FRAME_MAX_SIDE ||
        width * height > TK_IMAGE_MAX_PIXELS) {
        tk_error_set(error, "its size is %ux%u, and the limits are 1 to %d a side and %d pixels", width,
                     height, TK_FRAME_MAX_SIDE, TK_IMAGE_MAX_PIXELS);
        return NULL;
    }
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

bool tk_image_decode(tk_pool *pool, const void *data, size_t size, tk_frame *frame, tk_error *error)
{
    for (int i = 0; i < TK_COUNT(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (size >= length && memcmp(data, formats[i].magic, length) == 0)
            return formats[i].decode(pool, data, size, frame, error) ||
                   tk_fail_within(error, "damaged or unusable %s", formats[i].name);
    }
    return tk_fail(error, size ? "damaged, or not a PNG, JPEG, PGM or TIFF image" : "damaged: it is empty");
}

bool tk_image_read(tk_pool *pool, const char *path, tk_frame *frame, tk_error *error)
{
    size_t size;
    const void *data = tk_file_read(pool, path, TK_IMAGE_MAX_BYTES, &size, error);
    return data && (tk_image_decode(pool, data, size, frame, error) || tk_fail_within(error, "%s", path));
}

bool tk_image_write(const char *path, const tk_frame *frame, tk_error *error)
{
    tk_pool pool = {0};
    size_t size;
    const void *png = tk_image_encode(&pool, frame, &size);
    bool written = tk_file_write(path, png, size, error);
    tk_pool_free(&pool);
    return written;
}

bool tk_image_has_extension(const char *path)
{
    static const char *const extensions[] = {".png", ".jpg", ".jpeg", ".pgm",
                                             ".ppm", ".pnm", ".tif",  ".tiff"};
    const char *dot = strrchr(path, '.');
    for (int i = 0; dot && i < TK_COUNT(extensions); i++)
        if (strcasecmp(dot, extensions[i]) == 0)
            return true;
    return false;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

bool tk_image_find(tk_pool *pool, const char *path, tk_paths *found, tk_error *error)
{
    char *roots[] = {tk_pool_printf(pool, "%s", path), NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return tk_fail(error, "cannot read \"%s\": %s", path, strerror(errno));
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        bool named = entry->fts_level == FTS_ROOTLEVEL;
        int kind = entry->fts_info;
        if (!named && (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "__MACOSX") == 0))
            fts_set(walk, entry, FTS_SKIP);
        else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
            ok = tk_fail(error, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (named ? !S_ISDIR(entry->fts_statp->st_mode)
                       : (kind == FTS_F || kind == FTS_SLNONE) && tk_image_has_extension(entry->fts_name))
            *TK_APPEND(pool, found->paths, found->count) = tk_pool_printf(pool, "%s", entry->fts_path);
    }
    fts_close(walk);
    return ok;
}
