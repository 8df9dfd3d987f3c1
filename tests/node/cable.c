#include "cable.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* Virtual time stands still this long after the last byte, so a slow command does not find the console
 * asleep. */
#define PATIENCE_US TK_SECONDS(25)

static pid_t start_command(const char *command, const char *port, const char *log)
{
    const char *line = tk_pool_printf(
        &tk_test_pool, "PATH=\"$TUSKER_BUILD:$PATH\"; PORT=%s; { %s; } >'%s' 2>&1", port, command, log);
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", line, NULL);
        _exit(127);
    }
    return child;
}

/* False if nothing was there. */
static bool carry_down(tk_sim *sim, int master, int wait_ms)
{
    char bytes[TK_LINE_BYTES];
    ssize_t size =
        poll(&(struct pollfd){master, POLLIN}, 1, wait_ms) > 0 ? read(master, bytes, sizeof bytes) : 0;
    if (size > 0)
        tk_wire_send(&sim->console_in, &sim->bench, sim->now_us + 1, bytes, (size_t)size);
    return size > 0;
}

/* What a program leaves unread for seconds is lost, as on a real port. */
static bool carry_up(tk_sim *sim, int master)
{
    static uint8_t bytes[TK_WIRE_CAPACITY];
    size_t size = 0;
    for (int byte; (byte = tk_wire_read(&sim->console_out, sim->now_us)) >= 0;)
        bytes[size++] = (uint8_t)byte;
    ssize_t written;
    for (size_t at = 0; at < size && poll(&(struct pollfd){master, POLLOUT}, 1, 5000) > 0;
         at += (size_t)written)
        if ((written = write(master, bytes + at, size - at)) < 0)
            break;
    return size > 0;
}

int cable_run(rig *r, const char **output, const char *format, ...)
{
    char command[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), status;
    TK_CHECK(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0, "no pseudo-terminal");
    const char *port = ptsname(master), *log = tk_test_scratch("cable.log");
    TK_CHECK(port, "no pseudo-terminal");
    int keeper = open(port, O_RDWR | O_NOCTTY | O_CLOEXEC);

    tk_sim *sim = r->sim;
    while (tk_wire_read(&sim->console_out, sim->now_us) >= 0)
        continue;
    pid_t child = start_command(command, port, log);
    for (uint64_t until_us = 0; waitpid(child, &status, WNOHANG) == 0;) {
        bool waits = sim->now_us >= until_us, active = carry_down(sim, master, waits ? 5 : 0);
        if (active || !waits) {
            tk_sim_run(sim, sim->now_us + TK_MS(100));
            active |= carry_up(sim, master);
        }
        if (active)
            until_us = sim->now_us + PATIENCE_US;
    }
    close(keeper);
    close(master);
    size_t size;
    tk_error error;
    *output = tk_file_read(&tk_test_pool, log, 1 << 24, &size, &error);
    TK_CHECK(*output, "%s", error.message);
    return WEXITSTATUS(status);
}

void cable_expect(int status, int expected_status, const char *const *output, const char *part)
{
    TK_CHECK(status == expected_status && strstr(*output, part), "status %d; expected %d and \"%s\" in:\n%s",
             status, expected_status, part, *output);
}
