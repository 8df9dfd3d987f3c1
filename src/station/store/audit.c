#include "station/store/audit.h"

#include "station/core/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void tk_audit(tk_db *db, const char *who, const char *format, ...)
{
    char *what;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&what, format, arguments) < 0)
        abort();
    va_end(arguments);
    tk_db_run(db, "INSERT INTO audit (time, who, what) VALUES (?, ?, ?)", TK_INT(tk_now()), TK_TEXT(who),
              TK_TEXT(what));
    free(what);
}
