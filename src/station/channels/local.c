/* The channels that stay on this computer: a program, and standard output. */
#include "base/progress.h"
#include "station/channels/channel.h"
#include "station/core/template.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program gets its own process group, and none of the station's files or environment. */
static int spawn(pid_t *child, char *const *arguments)
{
    char *const environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawn(child, arguments[0], &files, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return code;
}

static tk_delivery await_exit(pid_t child, tk_time timeout)
{
    int status = -1;
    for (double deadline = tk_seconds() + (double)timeout / TK_SECOND;
         waitpid(child, &status, WNOHANG) == 0;) {
        if (tk_seconds() > deadline) {
            kill(-child, SIGKILL);
            waitpid(child, NULL, 0);
            return tk_delivery_problem(TK_RETRY, "the program did not end in time");
        }
        usleep(5000);
    }
    if (!WIFEXITED(status))
        return tk_delivery_problem(TK_RETRY, "the program crashed");
    return status ? tk_delivery_problem(TK_RETRY, "the program ended with status %d", WEXITSTATUS(status))
                  : (tk_delivery){TK_SENT};
}

tk_delivery tk_program_run(tk_sending *s, const tk_outgoing *m, const char *const *patterns)
{
    const tk_field fields[] = {{"address", m->address}, {"text", m->text}, {"kind", m->kind}, {0}};
    char *arguments[TK_MAX_ARGUMENTS + 2] = {(char *)s->service->program};
    for (int i = 0; patterns[i]; i++) {
        char *argument = tk_template_fill(&s->pool, patterns[i], fields);
        bool would_be_option = *argument == '-' && *patterns[i] != '-';
        arguments[i + 1] = would_be_option ? tk_pool_printf(&s->pool, " %s", argument) : argument;
    }
    pid_t child;
    int code = spawn(&child, arguments);
    return code ? tk_delivery_problem(TK_RETRY, "cannot run the program: %s", strerror(code))
                : await_exit(child, s->service->timeout);
}

static tk_delivery run_program(tk_sending *s, const tk_outgoing *m)
{
    static const char *const usual[] = {"{address}", "{text}", NULL};
    return tk_program_run(s, m, s->service->arguments[0] ? s->service->arguments : usual);
}

const tk_channel_type tk_channel_program = {
    "program", run_program, NULL, TK_NEEDS_PROGRAM, "^[^-]", "usable: a program would take it for an option"};

static tk_delivery print(tk_sending *s, const tk_outgoing *m)
{
    (void)s;
    char time[16];
    printf("%s  %-7s to %s: %s\n", tk_time_format(tk_now(), "%H:%M:%S", time, sizeof time), m->kind,
           m->address, m->text);
    return fflush(stdout) == 0 ? (tk_delivery){TK_SENT}
                               : tk_delivery_problem(TK_RETRY, "%s", strerror(errno));
}

const tk_channel_type tk_channel_log = {"log", print};
