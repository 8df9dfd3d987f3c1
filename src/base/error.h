/* Host functions that can meet bad input return false (or NULL) and leave a message in a tk_error. */
#pragma once

#include <stdbool.h>
#include <tusker/tusker.h>

#define TK_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

TK_PRINTF(2) void tk_error_set(tk_error *error, const char *format, ...);

/* Puts "context: " before the message that is already there. */
TK_PRINTF(2) void tk_error_prefix(tk_error *error, const char *format, ...);

/* For `return tk_fail(error, "...")`. */
#define tk_fail(...) (tk_error_set(__VA_ARGS__), false)
#define tk_fail_within(...) (tk_error_prefix(__VA_ARGS__), false)

/* The same in a function that returns a pointer. */
#define tk_fail_null(...) (tk_error_set(__VA_ARGS__), NULL)
#define tk_fail_within_null(...) (tk_error_prefix(__VA_ARGS__), NULL)
