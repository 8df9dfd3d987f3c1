
#include "base/file.h"
#include "data/readers.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>

/* Larger sets are better unpacked once than at every command. */
enum { MOST_FILES = 200000, MOST_MIB = 4096, BLOCK_BYTES = 1 << 16 };

static bool unpack_file(struct archive *zip, char *path, int64_t *room, tk_error *error)
{
    char *slash = strrchr(path, '/'), block[BLOCK_BYTES];
    *slash = 0;
    if (!tk_folder_make(path, error))
        return false;
    *slash = '/';
    FILE *file = fopen(path, "we");
    la_ssize_t size = 0;
    while (file && (size = archive_read_data(zip, block, sizeof block)) > 0 && (*room -= size) >= 0)
        fwrite(block, 1, (size_t)size, file);
    if (!file || (ferror(file) | fclose(file)) != 0)
        return tk_fail(error, "cannot write %s: %s", path, strerror(errno));
    return size >= 0 || tk_fail(error, "it is damaged: %s", archive_error_string(zip));
}

bool tk_zip_unpack(const char *path, const char *folder, tk_error *error)
{
    tk_pool pool = {0};
    struct archive *zip = archive_read_new();
    struct archive_entry *entry;
    archive_read_support_format_zip_seekable(zip);
    int64_t room = (int64_t)MOST_MIB << 20;
    int status = archive_read_open_filename(zip, path, BLOCK_BYTES), files = 0;
    bool ok = true;
    while (ok && status >= ARCHIVE_WARN && (status = archive_read_next_header(zip, &entry)) != ARCHIVE_EOF &&
           status >= ARCHIVE_WARN) {
        const char *name = archive_entry_pathname(entry);
        char *full = name ? tk_pool_printf(&pool, "%s/%s", folder, name) : NULL;
        if (!full || strstr(full + strlen(folder), "/../"))
            ok = tk_fail(error, "it has a file whose name cannot be used; unpack it yourself");
        else if (archive_entry_filetype(entry) == AE_IFREG)
            ok = unpack_file(zip, full, &room, error);
        if (ok && (room < 0 || ++files > MOST_FILES))
            ok = tk_fail(error, "it holds more than %d files or %d MiB; unpack it yourself", MOST_FILES,
                         MOST_MIB);
    }
    ok = ok && (status == ARCHIVE_EOF || tk_fail(error, "it is damaged: %s", archive_error_string(zip)));
    archive_read_free(zip);
    tk_pool_free(&pool);
    return ok || tk_fail_within(error, "%s", path);
}
