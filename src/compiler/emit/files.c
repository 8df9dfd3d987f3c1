#include "compiler/emit/files.h"

#include "base/file.h"

#include <stdarg.h>
#include <string.h>

tk_text *tk_files_add(tk_files *files, const char *path_format, ...)
{
    char path[256];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    tk_generated_file *file = TK_APPEND(files->pool, files->items, files->count);
    *file = (tk_generated_file){tk_pool_printf(files->pool, "%s", path), {files->pool}};
    return &file->text;
}

void tk_text_add_float(tk_text *text, float value)
{
    tk_text_add(text, value < 0 ? "(%#.9gf)" : "%#.9gf", value);
}

static bool stage(const tk_generated_file *file, const char *folder, tk_output *output, tk_error *error)
{
    tk_pool *pool = file->text.pool;
    const char *path = tk_pool_printf(pool, "%s/%s", folder, file->path);
    if (!tk_folder_make(tk_pool_printf(pool, "%.*s", (int)(strrchr(path, '/') - path), path), error) ||
        !tk_output_open(output, path, error))
        return false;
    fputs(file->text.data, output->stream);
    return tk_output_check(output, error);
}

bool tk_files_write(const tk_files *files, const char *folder, tk_error *error)
{
    tk_output *outputs = TK_NEW(files->pool, tk_output, files->count);
    bool written = tk_folder_make(folder, error);
    for (int i = 0; written && i < files->count; i++)
        written = stage(&files->items[i], folder, &outputs[i], error);
    for (int i = 0; i < files->count; i++)
        if (written)
            written = tk_output_commit(&outputs[i], error);
        else
            tk_output_abandon(&outputs[i]);
    return written;
}
