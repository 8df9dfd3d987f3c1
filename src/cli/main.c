#include "cli/command.h"
#include "cli/manual.h"
#include "cli/outputs.h"
#include "commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

#define DECLARE(name) extern const tk_command tk_command_##name;
#define ADDRESS(name) &tk_command_##name,
TK_COMMANDS(DECLARE)
static const tk_command *const commands[] = {TK_COMMANDS(ADDRESS) NULL};

static void print_overview(FILE *stream)
{
    fputs("Usage: tusker COMMAND [OPTION...]\n"
          "Trains tiny networks on thermal pictures and compiles them for microcontrollers.\n\nCommands:\n",
          stream);
    for (const tk_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`tusker COMMAND --help` gives a command's options and an example.\n"
          "`tusker --manual` prints the manual page, and `tusker --completion` the completion for Bash.\n",
          stream);
}

static bool parse_and_run(tk_pool *pool, const tk_command *command, poptContext context, const int *help,
                          tk_error *error)
{
    int code = poptGetNextOpt(context);
    if (code < -1)
        return tk_bad_usage(error, "%s: %s", poptBadOption(context, 0), poptStrerror(code));
    if (*help) {
        poptPrintHelp(context, stdout, 0);
        printf("\nExample:\n  %s\n", command->example);
        return true;
    }
    const char **given = poptGetArgs(context), **arguments = given ? given : (const char *[]){NULL};
    int count = 0;
    while (arguments[count])
        count++;
    if (count < command->fewest_arguments)
        return tk_bad_usage(error, "expected %s", command->arguments);
    if (command->most_arguments >= 0 && count > command->most_arguments)
        return tk_bad_usage(error, "did not expect \"%s\"", arguments[command->most_arguments]);
    return tk_outputs_declare(command->options, arguments, error) && command->run(pool, arguments, error);
}

static int run_command(const tk_command *command, int argc, const char **argv)
{
    int help = 0;
    const struct poptOption options[] = {
        TK_OPTIONS_FROM(command->options, NULL),
        {"help", 'h', POPT_ARG_NONE, &help, 0, "show this help", NULL},
        POPT_TABLEEND,
    };
    char name[64], usage[512];
    snprintf(name, sizeof name, "tusker %s", command->name);
    snprintf(usage, sizeof usage, "%s [OPTION...]\n%s\n", command->arguments, command->summary);
    argv[0] = name;
    poptContext context = poptGetContext(NULL, argc, argv, options, POPT_CONTEXT_NO_EXEC);
    poptSetOtherOptionHelp(context, usage);

    tk_error error = {""};
    tk_pool pool = {0};
    bool done = parse_and_run(&pool, command, context, &help, &error);
    tk_pool_free(&pool);
    poptFreeContext(context);
    bool flushed = fflush(stdout) == 0 && !ferror(stdout);
    if (done && (flushed || tk_fail(&error, "cannot write the output: %s", strerror(errno))))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s: %s\n", name, error.message);
    if (tk_usage_is_bad)
        fprintf(stderr, "Try `%s --help`.\n", name);
    return tk_usage_is_bad ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int argc, const char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    for (const tk_command *const *command = commands; *command; command++)
        if (strcmp(word, (*command)->name) == 0)
            return run_command(*command, argc - 1, argv + 1);
    if (strcmp(word, "--version") == 0) {
        puts("tusker " TUSKER_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--manual") == 0 || strcmp(word, "--completion") == 0) {
        (word[2] == 'm' ? tk_print_manual : tk_print_completion)(commands);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (*word)
        fprintf(stderr, "tusker: there is no command \"%s\"\n\n", word);
    print_overview(stderr);
    return EXIT_USAGE;
}
