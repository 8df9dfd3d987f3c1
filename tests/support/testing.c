#include "tests/support/testing.h"

#include <sys/wait.h>
#include <unistd.h>

tk_pool tk_test_pool;
static tk_pool scratch_pool;
static const char *scratch;
static pid_t scratch_owner;

__attribute__((destructor)) static void clean_up(void)
{
    if (scratch && scratch_owner == getpid())
        tk_pool_free(&scratch_pool);
    tk_pool_free(&tk_test_pool);
}

static const char *path_under(const char *variable, const char *name)
{
    const char *folder = getenv(variable);
    TK_CHECK(folder, "%s is not set: run the test through ctest", variable);
    return tk_pool_printf(&tk_test_pool, "%s/%s", folder, name);
}

const char *tk_test_scratch(const char *name)
{
    tk_error error;
    if (!scratch) {
        scratch = tk_folder_make_temporary(&scratch_pool, &error);
        scratch_owner = getpid();
    }
    TK_CHECK(scratch, "%s", error.message);
    return tk_pool_printf(&tk_test_pool, "%s/%s", scratch, name);
}

const char *tk_test_source(const char *name)
{
    return path_under("TUSKER_SOURCE", name);
}

const char *tk_test_shared(const char *name)
{
    const char *path = path_under("TUSKER_SHARED", name);
    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is not there\n", path);
        skip();
    }
    return path;
}

int tk_test_shell(const char **output, const char *format, ...)
{
    char command[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    const char *log = tk_test_scratch("shell.log");
    int status =
        system(tk_pool_printf(&tk_test_pool, "PATH=\"$TUSKER_BUILD:$PATH\"; (%s) >'%s' 2>&1", command, log));
    size_t size;
    tk_error error;
    if (output)
        TK_CHECK((*output = tk_file_read(&tk_test_pool, log, 1 << 28, &size, &error)), "%s", error.message);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
