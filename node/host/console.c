#include "node/host/console.h"

#include "base/progress.h"
#include "node/core/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

enum {
    TRIES = 4,
    SILENCE_S = 10,
    ANSWER_LIMIT_S = 180,
    MOST_LINES = 10000,
    CALL_S = 3,
    OPEN_LIMIT_S = 60, /* a node with a broken camera is deaf for most of that */
};

static bool open_port(tk_console *console, const char *port, tk_error *error)
{
    struct termios mode;
    int descriptor = console->descriptor = open(port, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return tk_fail(error, "cannot open it: %s%s", strerror(errno),
                       errno == EACCES ? "; join the dialout group" : "");
    if (tcgetattr(descriptor, &mode) != 0)
        return tk_fail(error, "it is not a serial port");
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return tk_fail(error, "another program is using it");
    cfmakeraw(&mode);
    mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)(CSTOPB | CRTSCTS);
    return (cfsetspeed(&mode, B115200) == 0 && tcsetattr(descriptor, TCSANOW, &mode) == 0) ||
           tk_fail(error, "cannot set it to 115200 baud: %s", strerror(errno));
}

bool tk_console_open(tk_pool *pool, const char *port, tk_console *console, tk_error *error)
{
    *console = (tk_console){pool, .silence_s = SILENCE_S};
    return open_port(console, port, error) && tk_console_await(console, OPEN_LIMIT_S, error);
}

void tk_console_close(tk_console *console)
{
    if (console->descriptor >= 0)
        close(console->descriptor);
}

/* NULL after that much silence, at the deadline, or if the port has gone. */
static tk_line *read_line(tk_console *console, int silence_ms, double deadline)
{
    uint8_t byte;
    while (tk_seconds() < deadline &&
           poll(&(struct pollfd){console->descriptor, POLLIN}, 1, silence_ms) > 0 &&
           read(console->descriptor, &byte, 1) == 1)
        if (tk_line_read(&console->reader, byte))
            return &console->reader.line;
    return NULL;
}

/* The empty line ends whatever was half typed. */
static bool send_line(tk_console *console, const char *command, bool after_empty_line)
{
    tk_line line = {0};
    tk_line_add(&line, "%s", command);
    tk_line_add_seal(&line);
    const char *text = tk_pool_printf(console->pool, "%s%s\r", after_empty_line ? "\r" : "", line.text);
    tcflush(console->descriptor, TCIFLUSH);
    console->reader = (tk_line_reader){0};
    return write(console->descriptor, text, strlen(text)) == (ssize_t)strlen(text);
}

/* Each call has its own name, which the node echoes, so that a late answer to an earlier one cannot pass for
 * the answer to a later command. Any firmware refuses it. */
bool tk_console_await(tk_console *console, int limit_s, tk_error *error)
{
    double deadline = tk_seconds() + limit_s;
    for (int call = 1; tk_seconds() < deadline; call++) {
        const char *name = tk_pool_printf(console->pool, "X%d", call % 1000);
        if (!send_line(console, name, true))
            return tk_fail(error, "cannot write to it: %s", strerror(errno));
        bool echoed = false;
        double until = tk_seconds() + CALL_S;
        for (const tk_line *line;
             (line = read_line(console, CALL_S * 1000, until + (echoed ? SILENCE_S : 0)));) {
            if (echoed && tk_text_after(line->text, "NOT OK"))
                return true;
            const char *rest = tk_text_after(line->text, name);
            echoed |= rest && *rest == '*';
        }
        if (call == 2)
            fputs("Waiting for the node. If its console is asleep, press Button 1.\n", stderr);
    }
    return tk_fail(error, "nothing answers; press the node's button to wake its console");
}

/* The node hides keys in its echo, so only the first word is sure to come back. */
static bool is_echo(const char *text, const char *command)
{
    size_t length = strcspn(command, " ");
    return strncmp(text, command, length) == 0 && (text[length] == ' ' || text[length] == '*');
}

/* Notices have no seal. Nor has a line that lost its star, but that still ends in four hex digits. */
static bool lost_its_seal(const tk_line *line)
{
    return line->length > 4 && strspn(line->text + line->length - 4, "0123456789ABCDEF") == 4;
}

tk_answer tk_console_exchange(tk_console *console, const char *command, void (*show)(const char *line))
{
    tk_answer answer = {0};
    if (!send_line(console, command, false))
        return answer;
    double deadline = tk_seconds() + ANSWER_LIMIT_S;
    for (tk_line *line;
         answer.count < MOST_LINES && (line = read_line(console, console->silence_s * 1000, deadline));) {
        if (is_echo(line->text, command))
            continue;
        tk_line_seal seal = tk_line_remove_seal(line);
        const char *refusal = tk_text_after(line->text, "NOT OK ");
        if (refusal || strcmp(line->text, "OK") == 0) {
            answer.ended = seal == TK_LINE_SEALED && !(refusal && strcmp(refusal, TK_SHELL_DAMAGED) == 0);
            answer.refusal = refusal && answer.ended ? tk_pool_printf(console->pool, "%s", refusal) : NULL;
            break;
        }
        if (seal != TK_LINE_SEALED) {
            answer.damaged |= seal == TK_LINE_DAMAGED || console->reader.spoiled || lost_its_seal(line);
            continue;
        }
        *TK_APPEND(console->pool, answer.lines, answer.count) =
            tk_pool_printf(console->pool, "%s", line->text);
        if (show)
            show(line->text);
    }
    return answer;
}

bool tk_console_ask(tk_console *console, const char *command, tk_answer *answer, tk_error *error)
{
    for (int tries = 0; tries < TRIES; tries++) {
        tk_answer heard = tk_console_exchange(console, command, NULL);
        if (answer)
            *answer = heard;
        if (heard.refusal)
            return tk_fail(error, "the node says: %s", heard.refusal);
        if (heard.ended && !(answer && heard.damaged))
            return true;
        if (!heard.ended && !tk_console_await(console, OPEN_LIMIT_S, error))
            return false;
    }
    return tk_fail(error, "the node's answers arrive damaged");
}

const char *tk_answer_find(const tk_answer *answer, const char *prefix)
{
    for (int i = 0; i < answer->count; i++)
        if (tk_text_after(answer->lines[i], prefix))
            return answer->lines[i] + strlen(prefix);
    return NULL;
}

const char *tk_console_await_notice(tk_console *console, const char *prefix, int limit_s)
{
    double deadline = tk_seconds() + limit_s;
    for (const tk_line *line; (line = read_line(console, limit_s * 1000, deadline));)
        if (tk_text_after(line->text, prefix))
            return tk_pool_printf(console->pool, "%s", line->text);
    return NULL;
}

bool tk_console_ask_eui(tk_console *console, const char **eui, tk_error *error)
{
    tk_answer answer;
    if (!tk_console_ask(console, "STATUS", &answer, error))
        return false;
    const char *rest = tk_answer_find(&answer, "DevEUI ");
    *eui = rest ? tk_pool_printf(console->pool, "%.*s", (int)strspn(rest, "0123456789ABCDEF"), rest) : NULL;
    return true;
}
