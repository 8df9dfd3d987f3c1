/* A simulated node at the end of a pseudo-terminal. */
#pragma once

#include "rig.h"

/* Runs a shell command in which $PORT is the node's console and `tusker` is the built one. Gives its exit
 * status; *output gets all that it printed. */
TK_PRINTF(3) int cable_run(rig *r, const char **output, const char *format, ...);

void cable_expect(int status, int expected_status, const char *const *output, const char *part);

/* The same, and fails the test unless it ends with that status and prints `part`. */
#define assert_run(r, status, part, ...)                                     \
    do {                                                                     \
        const char *said;                                                    \
        cable_expect(cable_run(r, &said, __VA_ARGS__), status, &said, part); \
    } while (0)
