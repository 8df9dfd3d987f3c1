/* cmocka, and what most tests need beside it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

/* Fails with a message. Unlike cmocka's assertions, the analyser knows that it does not return. */
#define TK_CHECK(condition, ...)      \
    do {                              \
        if (!(condition)) {           \
            print_error(__VA_ARGS__); \
            print_error("\n");        \
            fail();                   \
            abort();                  \
        }                             \
    } while (0)

/* Freed when the program ends. */
extern tk_pool tk_test_pool;

/* A path in a folder that is removed when the program ends. */
const char *tk_test_scratch(const char *name);

/* A path in the repository. */
const char *tk_test_source(const char *name);

/* A path in the shared folder. If it is not there, the test says so and is skipped. */
const char *tk_test_shared(const char *name);

/* Runs a shell command with the build folder first on PATH. Returns its exit status; *output, if wanted, gets
 * its standard output and error. */
TK_PRINTF(2) int tk_test_shell(const char **output, const char *format, ...);

#define assert_contains(text, part) TK_CHECK(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
