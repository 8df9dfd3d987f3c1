#include "node/core/shell.h"

#include "node/drivers/serial.h"

#include <string.h>

void tk_say(const tk_reply *reply, const char *format, ...)
{
    tk_line line = {0};
    va_list arguments;
    va_start(arguments, format);
    tk_line_add_list(&line, format, arguments);
    va_end(arguments);
    reply->line(reply->context, &line);
}

const tk_shell_command *tk_shell_find(const tk_shell_command *commands, const char *text)
{
    tk_line copy = {0};
    tk_line_add(&copy, "%s", text);
    char *name;
    if (tk_text_split(copy.text, &name, 1) > 0)
        for (; commands->name; commands++)
            if (tk_text_same(name, commands->name))
                return commands;
    return NULL;
}

void tk_shell_help(const tk_shell_command *commands, const tk_reply *reply)
{
    for (; commands->name; commands++)
        if (commands->help)
            tk_say(reply, "%s%s%s: %s", commands->name, commands->most ? " " : "", commands->arguments,
                   commands->help);
}

const char *tk_shell_run(const tk_shell_command *commands, void *self, char *text, const tk_reply *reply)
{
    const tk_shell_command *command = tk_shell_find(commands, text);
    if (!command)
        return "no such command; try HELP";
    char *words[1 + TK_SHELL_MOST_ARGUMENTS] = {0};
    int count = tk_text_split(text, words, 1 + TK_SHELL_MOST_ARGUMENTS) - 1;
    if (count < command->fewest || count > command->most) {
        tk_say(reply, "usage: %s %s", command->name, command->arguments);
        return "wrong number of arguments";
    }
    return command->run(self, words + 1, reply);
}

static void send_line(void *context, tk_line *line)
{
    const tk_terminal *terminal = context;
    if (terminal->sealed)
        tk_line_add_seal(line);
    tk_serial_send(terminal->board, terminal->port, line);
}

tk_reply tk_terminal_notices(tk_terminal *terminal)
{
    return (tk_reply){terminal, send_line};
}

/* The arguments of anything like KEYS, and whatever is too long to be another word. */
static bool is_secret(const tk_line *line)
{
    enum { LONGEST_WORD = 9 };
    const char *start = line->text + strspn(line->text, " "), *last_space = strrchr(start, ' ');
    return (last_space && (*start == 'K' || *start == 'k')) ||
           strlen(last_space ? last_space + 1 : start) > LONGEST_WORD;
}

static void echo(const tk_terminal *terminal, int byte, size_t length_before, bool ends_line)
{
    const tk_line *line = &terminal->reader.line;
    char shown[] = {byte != ' ' && is_secret(line) ? '#' : (char)byte, 0};
    const char *text = ends_line                      ? "\r\n"
                       : line->length > length_before ? shown
                       : line->length < length_before ? "\b \b"
                                                      : "";
    terminal->board->serial_write(terminal->board->context, terminal->port, text, strlen(text));
}

static void answer(tk_terminal *terminal)
{
    tk_reply reply = {terminal, send_line};
    tk_line_seal seal = tk_line_remove_seal(&terminal->reader.line);
    terminal->sealed = seal != TK_LINE_PLAIN;
    const char *reason = terminal->reader.spoiled || seal == TK_LINE_DAMAGED
                             ? TK_SHELL_DAMAGED
                             : terminal->run(terminal->self, terminal->reader.line.text, &reply);
    if (reason)
        tk_say(&reply, "NOT OK %s", reason);
    else
        tk_say(&reply, "OK");
    terminal->sealed = false;
    memset(&terminal->reader, 0, sizeof terminal->reader);
}

bool tk_terminal_serve(tk_terminal *terminal)
{
    for (int count = 0; count < TK_LINE_BYTES; count++) {
        int byte = terminal->board->serial_read(terminal->board->context, terminal->port);
        if (byte < 0)
            return count > 0;
        size_t length_before = terminal->reader.line.length;
        bool ends_line = tk_line_read(&terminal->reader, byte);
        if (terminal->port == TK_SERIAL_CONSOLE)
            echo(terminal, byte, length_before, ends_line);
        if (ends_line) {
            answer(terminal);
            break;
        }
    }
    return true;
}
