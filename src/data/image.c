#include "base/file.h"
#include "base/numbers.h"
#include "data/formats.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *magic, *name;
    bool (*decode)(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error);
} formats[] = {
    {"\x89PNG", "PNG", tk_png_decode}, {"\xff\xd8\xff", "JPEG", tk_jpeg_decode},
    {"II", "TIFF", tk_tiff_decode},    {"MM", "TIFF", tk_tiff_decode},
    {"P2", "PGM", tk_pnm_decode},      {"P5", "PGM", tk_pnm_decode},
    {"P3", "PPM", tk_pnm_decode},      {"P6", "PPM", tk_pnm_decode},
    {"BM", "BMP", tk_bmp_decode},      {"RIFF", "WebP", tk_webp_decode},
};

bool tk_image_decode(tk_pool *pool, const void *data, size_t size, tk_frame *frame, tk_error *error)
{
    for (int i = 0; i < TK_COUNT(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (size < length || memcmp(data, formats[i].magic, length) != 0)
            continue;
        if (!formats[i].decode(pool, data, size, frame, error))
            return tk_fail_within(error, "damaged or unusable %s", formats[i].name);
        tk_frame_drop_telemetry(frame);
        return true;
    }
    return tk_fail(error, size ? "damaged, or not a " TK_IMAGE_FORMATS " image" : "damaged: it is empty");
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
    static const char pattern[] = "*.@(png|jpg|jpeg|jfif|pgm|ppm|pnm|tif|tiff|bmp|webp)";
    return fnmatch(pattern, path, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

bool tk_image_list(tk_pool *pool, const char *path, tk_paths *found, tk_paths *others, tk_error *error)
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
        else if (!S_ISDIR(entry->fts_statp->st_mode))
            *TK_APPEND(pool, others->paths, others->count) = tk_pool_printf(pool, "%s", entry->fts_path);
    }
    fts_close(walk);
    return ok;
}

void tk_image_name_others(const tk_paths *others, const char *known)
{
    enum { MOST_NAMED = 5 };
    int count = 0;
    for (int i = 0; i < others->count; i++)
        if (fnmatch(known, basename(others->paths[i]), FNM_CASEFOLD | FNM_EXTMATCH) != 0 &&
            count++ < MOST_NAMED)
            fprintf(stderr, "warning: %s is left out: its name does not end like a picture's\n",
                    others->paths[i]);
    if (count > MOST_NAMED)
        fprintf(stderr, "warning: so are %d more files\n", count - MOST_NAMED);
}

bool tk_image_find(tk_pool *pool, const char *path, tk_paths *found, tk_error *error)
{
    tk_paths others = {0};
    bool listed = tk_image_list(pool, path, found, &others, error);
    tk_image_name_others(&others, TK_SET_TABLES);
    return listed;
}
