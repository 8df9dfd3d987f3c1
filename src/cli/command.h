/* A subcommand of `tusker`. Its options point at static variables, which are set by the time it runs. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <popt.h>

typedef enum { TK_EXIT_DONE, TK_EXIT_FAILED, TK_EXIT_USAGE } tk_exit;

typedef struct {
    const char *name;
    const char *summary;   /* one line */
    const char *arguments; /* as in "MODEL PATH..." */
    const char *example;
    int fewest_arguments, most_arguments; /* most_arguments < 0: any number */
    const struct poptOption *options;
    /* Unless it returns TK_EXIT_DONE, the message in *error is printed. */
    tk_exit (*run)(int argument_count, const char *const *arguments, tk_error *error);
} tk_command;

#define tk_bad_usage(...) (tk_error_set(__VA_ARGS__), TK_EXIT_USAGE)

/* Prints a report on standard output and releases it. */
void tk_print_json(json_t *report);
