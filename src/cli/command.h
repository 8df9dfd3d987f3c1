/* A subcommand of `tusker`. Its options point at static variables, which are set by the time it runs. */
#pragma once

#include "base/pool.h"

#include <jansson.h>
#include <popt.h>

typedef struct {
    const char *name;
    const char *summary;   /* one line */
    const char *arguments; /* as in "MODEL PATH..." */
    const char *example;
    int fewest_arguments, most_arguments; /* most_arguments < 0: any number */
    const struct poptOption *options;
    /* `arguments` ends with NULL. Afterwards the pool is freed, and the message of a failure is printed. */
    bool (*run)(tk_pool *pool, const char *const *arguments, tk_error *error);
} tk_command;

/* An entry of an option table that stands for another table, under a title unless that is NULL. */
#define TK_OPTIONS_FROM(table, title)                                    \
    {                                                                    \
        NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, title, NULL \
    }

/* Whether the failure lies in the command line, which has an exit status of its own. */
extern bool tk_usage_is_bad;
#define tk_blame_usage() (tk_usage_is_bad = true, false)
#define tk_bad_usage(...) (tk_error_set(__VA_ARGS__), tk_blame_usage())

/* Prints a report on standard output and releases it. */
void tk_print_json(json_t *report);
