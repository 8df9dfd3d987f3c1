#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void tk_error_set(tk_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void tk_error_prefix(tk_error *error, const char *format, ...)
{
    tk_error cause = *error, context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof context.message, format, arguments);
    va_end(arguments);
    tk_error_set(error, "%s: %s", context.message, cause.message);
}
