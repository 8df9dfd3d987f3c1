#include "cli/classify.h"
#include "listen/listen.h"

#include <signal.h>
#include <string.h>

enum { MOST_MEBIBYTES = 512 };

static const char *host = "127.0.0.1", *token_path;
static int port = 8471, mebibytes = 32;

static const struct poptOption options[] = {
    {"host", 0, POPT_ARG_STRING, &host, 0, "the address to listen on; 0.0.0.0 for all (127.0.0.1)",
     "ADDRESS"},
    {"port", 0, POPT_ARG_INT, &port, 0, "0 takes any that is free (8471)", "PORT"},
    {"token-file", 0, POPT_ARG_STRING, &token_path, 0,
     "the token that requests must carry; away from loopback, one is otherwise made and printed", "FILE"},
    {"max-size", 0, POPT_ARG_INT, &mebibytes, 0, "the largest picture file, in MiB (32)", "N"},
    TK_CLASSIFY_OPTIONS,
    POPT_TABLEEND,
};

/* The file's name without its extension, or the whole path where two would be alike. */
static const char *name_of(tk_pool *pool, const char *const *paths, int index)
{
    const char *name = basename(paths[index]), *dot = strrchr(name, '.');
    const size_t length = dot && dot > name ? (size_t)(dot - name) : strlen(name);
    for (int i = 0; paths[i]; i++) {
        const char *other = basename(paths[i]);
        if (i != index && strncmp(other, name, length) == 0 &&
            (!other[length] || other + length == strrchr(other, '.')))
            return paths[index];
    }
    return tk_pool_printf(pool, "%.*s", (int)length, name);
}

static bool load(tk_pool *pool, const char *path, tk_served_model *model, tk_error *error)
{
    const tk_model *runner = tk_runner_open(pool, path, error);
    if (!runner)
        return false;
    if (!tk_classify_start(pool, runner, &model->classifier, error))
        return tk_fail_within(error, "%s", path);
    model->memory = tk_classifier_memory_make(pool, &model->classifier);
    return true;
}

static bool serve_until_stopped(tk_pool *pool, const tk_served_model *models, int count, tk_error *error)
{
    tk_listener listener = {models, count, (size_t)mebibytes << 20};
    if (token_path && !(listener.token = tk_token_read(pool, token_path, error)))
        return false;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL); /* before the server's thread inherits the mask */
    const bool started = tk_listener_start(pool, &listener, host, port, error);
    if (started) {
        printf("Listening on %s\n", tk_http_url(listener.server));
        if (listener.token && !token_path)
            printf("Token: %s\n", listener.token);
        fflush(stdout);
        sigwait(&stops, &(int){0});
    }
    tk_http_close(listener.server);
    return started;
}

static bool run(tk_pool *pool, const char *const *paths, tk_error *error)
{
    if (port < 0 || port > UINT16_MAX)
        return tk_bad_usage(error, "--port must be 0 to %d", UINT16_MAX);
    if (mebibytes < 1 || mebibytes > MOST_MEBIBYTES)
        return tk_bad_usage(error, "--max-size must be 1 to %d", MOST_MEBIBYTES);
    tk_served_model *models = NULL;
    int count = 0;
    for (int i = 0; paths[i]; i++) {
        TK_APPEND(pool, models, count)->name = name_of(pool, paths, i);
        if (!load(pool, paths[i], &models[i], error))
            return false;
    }
    return serve_until_stopped(pool, models, count, error);
}

const tk_command tk_command_listen = {
    .name = "listen",
    .summary = "Classify pictures sent over the network",
    .arguments = "MODEL...",
    .example = "tusker listen models/elephant.tflite --host 0.0.0.0",
    .fewest_arguments = 1,
    .most_arguments = -1,
    .options = options,
    .run = run,
};
