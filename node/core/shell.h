/* The command language of both chips. A command is a line of words in any letter case. Its reply is any
 * number of lines and then "OK", or "NOT OK" and a reason. A sealed command gets a sealed reply. */
#pragma once

#include "common/text.h"
#include "node/board.h"

/* Where reply lines go. */
typedef struct {
    void *context;
    void (*line)(void *context, tk_line *line);
} tk_reply;

__attribute__((format(printf, 2, 3))) void tk_say(const tk_reply *reply, const char *format, ...);

enum { TK_SHELL_MOST_ARGUMENTS = 4 };
#define TK_SHELL_DAMAGED "the line is damaged or too long"

/* A table of commands ends with a zeroed one. */
typedef struct {
    const char *name, *arguments, *help;
    int fewest, most;
    /* Gives NULL, or the reason for failing. Arguments that were left out are NULL. */
    const char *(*run)(void *self, char *const *arguments, const tk_reply *reply);
} tk_shell_command;

/* The command that the text starts with, or NULL. */
const tk_shell_command *tk_shell_find(const tk_shell_command *commands, const char *text);
void tk_shell_help(const tk_shell_command *commands, const tk_reply *reply);

/* Cuts up the text. Gives NULL, or the reason for failing. */
const char *tk_shell_run(const tk_shell_command *commands, void *self, char *text, const tk_reply *reply);

/* A serial port that takes commands. */
typedef struct {
    const tk_board *board;
    tk_serial port;
    const char *(*run)(void *self, char *text, const tk_reply *reply);
    void *self;
    tk_line_reader reader;
    bool sealed;
} tk_terminal;

/* Runs at most one command. False if no byte was waiting. The console echoes, but never a key. */
bool tk_terminal_serve(tk_terminal *terminal);
/* For lines that answer no command. */
tk_reply tk_terminal_notices(tk_terminal *terminal);
