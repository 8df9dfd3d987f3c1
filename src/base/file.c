#include "base/file.h"

#include "base/file_kind.h"

#include <assert.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OUTPUTS = 8 };
static struct stat outputs[MOST_OUTPUTS];
static int output_count;

void tk_file_declare_output(const char *path)
{
    assert(output_count < MOST_OUTPUTS);
    if (stat(path, &outputs[output_count]) == 0 && S_ISREG(outputs[output_count].st_mode))
        output_count++;
}

bool tk_file_check_input(const char *path, tk_error *error)
{
    struct stat input;
    if (output_count == 0 || stat(path, &input) != 0)
        return true;
    for (int i = 0; i < output_count; i++)
        if (input.st_dev == outputs[i].st_dev && input.st_ino == outputs[i].st_ino)
            return tk_fail(error, "the output would overwrite %s, which is needed; choose another name",
                           path);
    return true;
}

static void *read_stream(tk_pool *pool, FILE *stream, size_t limit, size_t *size, tk_error *error)
{
    struct stat status;
    size_t expected = fstat(fileno(stream), &status) == 0 ? (size_t)status.st_size : 0;
    char *data = NULL;
    *size = 0;
    /* A pipe gives no size, so the buffer may have to grow. */
    for (size_t capacity = expected + 1; expected <= limit && *size <= limit;
         capacity = 2 * capacity + 4096) {
        char *larger = tk_pool_alloc(pool, capacity, 1);
        data = data ? memcpy(larger, data, *size) : larger;
        *size += fread(data + *size, 1, capacity - *size, stream);
        if (ferror(stream))
            return tk_fail_null(error, "%s", strerror(errno));
        if (*size < capacity && *size <= limit)
            return data;
    }
    return tk_fail_null(error, "it is over the limit of %zu bytes", limit);
}

void *tk_file_read(tk_pool *pool, const char *path, size_t limit, size_t *size, tk_error *error)
{
    if (!tk_file_check_input(path, error))
        return NULL;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return tk_fail_null(error, "cannot read %s: %s", path, strerror(errno));
    void *data = read_stream(pool, stream, limit, size, error);
    fclose(stream);
    return data ? data : tk_fail_within_null(error, "cannot read %s", path);
}

char *tk_file_read_text(tk_pool *pool, const char *path, size_t limit, tk_error *error)
{
    size_t size;
    char *text = tk_file_read(pool, path, limit, &size, error);
    if (text && strlen(text) != size)
        return tk_fail_null(
            error, "%s is not UTF-8 text; if it was saved as UTF-16 (\"Unicode\"), save it as UTF-8", path);
    return text && strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

static bool fail_output(tk_output *output, const char *path, tk_error *error)
{
    tk_error_set(error, "cannot write %s: %s", path, strerror(errno));
    tk_output_abandon(output);
    return false;
}

bool tk_output_open(tk_output *output, const char *path, tk_error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool in_place = exists && !S_ISREG(status.st_mode); /* a pipe or a device cannot be replaced */
    *output = (tk_output){.path = exists && !in_place ? realpath(path, NULL) : strdup(path)};
    if (!output->path)
        return fail_output(output, path, error);
    char *temporary = NULL;
    if (!in_place && asprintf(&temporary, "%s.%d.part", output->path, (int)getpid()) < 0)
        return fail_output(output, path, error);
    output->temporary = temporary;
    output->stream = fopen(in_place ? path : output->temporary, "wbe");
    if (!output->stream)
        return fail_output(output, path, error);
    if (exists && !in_place)
        fchmod(fileno(output->stream), status.st_mode & 0777);
    return true;
}

bool tk_output_check(tk_output *output, tk_error *error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return fail_output(output, output->path, error);
    const char *old_kind = output->temporary ? tk_file_kind(output->path) : NULL;
    if (!old_kind)
        return true;
    const char *new_kind = tk_file_kind(output->temporary);
    if (new_kind == old_kind || (!new_kind && old_kind == tk_other_data))
        return true;
    tk_error_set(error, "%s holds %s and will not be replaced by %s; choose another name, or remove it",
                 output->path, old_kind, new_kind ? new_kind : "an empty file");
    tk_output_abandon(output);
    return false;
}

bool tk_output_commit(tk_output *output, tk_error *error)
{
    if (!tk_output_check(output, error))
        return false;
    if (output->temporary &&
        (fsync(fileno(output->stream)) != 0 || rename(output->temporary, output->path) != 0))
        return fail_output(output, output->path, error);
    free(output->temporary);
    output->temporary = NULL;
    tk_output_abandon(output);
    return true;
}

void tk_output_abandon(tk_output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (tk_output){0};
}

bool tk_file_write(const char *path, const void *data, size_t size, tk_error *error)
{
    tk_output output;
    if (!tk_output_open(&output, path, error))
        return false;
    fwrite(data, 1, size, output.stream);
    return tk_output_commit(&output, error);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *tk_file_within(tk_pool *pool, const char *path, const char *name)
{
    return is_folder(path) ? tk_pool_printf(pool, "%s/%s", path, name) : path;
}

bool tk_path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool tk_folder_make(const char *path, tk_error *error)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof partial)
        return tk_fail(error, "cannot make a folder whose name is %s", length ? "this long" : "empty");
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        snprintf(partial, end + 1, "%s", path);
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            return tk_fail(error, "cannot make the folder %s: %s", partial, strerror(errno));
    }
    return is_folder(path) || tk_fail(error, "%s exists and is not a folder", path);
}

static void remove_temporary(void *path)
{
    tk_folder_remove(path);
}

const char *tk_folder_make_temporary(tk_pool *pool, tk_error *error)
{
    const char *parent = getenv("TMPDIR");
    char *path = tk_pool_printf(pool, "%s/tusker-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(path))
        return tk_fail_null(error, "cannot make the folder %s: %s", path, strerror(errno));
    tk_pool_defer(pool, remove_temporary, path);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void tk_folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
