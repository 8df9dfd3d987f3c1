/* On a workstation: a node's console, through a serial port. Messages do not name the port. */
#pragma once

#include "base/pool.h"
#include "common/text.h"

typedef struct {
    tk_pool *pool;
    int descriptor;
    int silence_s; /* after which an answer is given up */
    tk_line_reader reader;
} tk_console;

typedef struct {
    char **lines; /* before the last, without their seals */
    int count;
    const char *refusal; /* what follows "NOT OK", or NULL */
    bool ended;          /* with a whole "OK" or "NOT OK" */
    bool damaged;        /* a line is missing */
} tk_answer;

/* Opens the port and waits for the node. Close it whatever the result. */
bool tk_console_open(tk_pool *pool, const char *port, tk_console *console, tk_error *error);
void tk_console_close(tk_console *console);

/* Calls until the node answers, as after a restart. */
bool tk_console_await(tk_console *console, int limit_s, tk_error *error);

/* One try. `show`, if not NULL, gets each line as it comes. */
tk_answer tk_console_exchange(tk_console *console, const char *command, void (*show)(const char *line));

/* Tries until the answer is whole, so the command must be safe to repeat. A refusal is a failure. `answer`
 * may be NULL if its lines do not matter. */
bool tk_console_ask(tk_console *console, const char *command, tk_answer *answer, tk_error *error);

/* What follows the prefix in the first line that has it, or NULL. */
const char *tk_answer_find(const tk_answer *answer, const char *prefix);

/* The next notice with that prefix, or NULL when the time is up. */
const char *tk_console_await_notice(tk_console *console, const char *prefix, int limit_s);

/* NULL if it has no keys. */
bool tk_console_ask_eui(tk_console *console, const char **eui, tk_error *error);
