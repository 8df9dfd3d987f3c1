#include "station/manage/workbook.h"

#include "base/file.h"

#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CSV_BYTES = 4 << 20, NOT_FOUND_STATUS = 127 };

/* The limits are for a small file that unpacks to a huge one. Numbers come as stored, not as rounded for
 * show. Each sheet comes after a line "\f 1 - NAME". */
#define SCRIPT                                                                                             \
    "ulimit -t 20; ulimit -v 400000; ulimit -f 8192; exec xlsx2csv --all --exclude_hidden_sheets -p '\\f'" \
    " /dev/stdin --ignore-formats float percentage 2>/dev/null"

static int run_converter(int in, int out)
{
    char *const arguments[] = {"sh", "-c", SCRIPT, NULL};
    char *const environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, "/bin/sh", &files, NULL, arguments, environment) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&files);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static char *convert(tk_pool *pool, const char *file, size_t size, tk_error *error)
{
    const int in = memfd_create("xlsx", MFD_CLOEXEC), out = memfd_create("csv", MFD_CLOEXEC);
    const int status = out >= 0 && write(in, file, size) == (ssize_t)size ? run_converter(in, out) : -1;
    char *sheets = NULL;
    if (status == NOT_FOUND_STATUS)
        tk_error_set(error, "reading .xlsx needs the program xlsx2csv; install it, or save as \"CSV UTF-8\"");
    else if (status)
        tk_error_set(error, "the workbook is damaged, too large or not .xlsx; save it as \"CSV UTF-8\"");
    else
        sheets = tk_file_read(pool, tk_pool_printf(pool, "/dev/fd/%d", out), MAX_CSV_BYTES, &size, error);
    close(in);
    close(out);
    return sheets;
}

bool tk_workbook_to_csv(tk_pool *pool, const tk_column *columns, int column_count, const char **file,
                        size_t *size, tk_error *error)
{
    static const char zip_mark[] = "PK\3\4";
    if (*size < strlen(zip_mark) || memcmp(*file, zip_mark, strlen(zip_mark)) != 0)
        return true;
    char *sheets = convert(pool, *file, *size, error), *rest;
    if (!sheets)
        return false;
    const char *chosen = NULL;
    *file = NULL;
    for (char *sheet = strtok_r(sheets, "\f", &rest); sheet; sheet = strtok_r(NULL, "\f", &rest)) {
        const char *title = strsep(&sheet, "\n"), *name = strchr(title, '-');
        if (!sheet || !name)
            continue;
        tk_pool scratch = {0};
        tk_table table;
        const bool is_list =
            tk_table_parse(&scratch, sheet, strlen(sheet), columns, column_count, &table, error) &&
            table.row_count;
        tk_pool_free(&scratch);
        name += strspn(name, "- ");
        if (is_list && chosen)
            return tk_fail(error, "the sheets \"%s\" and \"%s\" both hold such a list; put all rows on one",
                           chosen, name);
        chosen = is_list ? name : chosen;
        *file = is_list || !*file ? sheet : *file; /* with no list, the first sheet shows what is missing */
    }
    *size = *file ? strlen(*file) : 0;
    return *file || tk_fail(error, "the workbook has no sheet");
}
