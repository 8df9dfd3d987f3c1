/* Times are milliseconds since 1970 (UTC); spans are milliseconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t tk_time;

#define TK_SECOND INT64_C(1000)
#define TK_MINUTE (60 * TK_SECOND)
#define TK_HOUR (60 * TK_MINUTE)
#define TK_DAY (24 * TK_HOUR)
#define TK_END_OF_TIME INT64_MAX

typedef struct {
    tk_time wall, monotonic;
} tk_clock;

/* This computer's clocks, or those of tk_clock_use(). */
tk_clock tk_clock_read(void);
tk_time tk_monotonic(void);

/* The wall clock. After tk_clock_set_offset() it is the monotonic one plus that offset, so that it steps only
 * when the station has moved its stored times along; see alerts/timekeeping.h. */
tk_time tk_now(void);
void tk_clock_set_offset(tk_time offset);
tk_time tk_clock_offset(void);

/* Makes this thread read `clock`, or the computer's again with NULL. */
void tk_clock_use(const tk_clock *clock);

/* RFC 3339, with any number of decimals. */
bool tk_time_parse(const char *text, tk_time *time);

/* strftime() in local time. Returns `text`. */
char *tk_time_format(tk_time time, const char *format, char *text, size_t size);

typedef struct {
    char text[40];
} tk_timestamp;

/* RFC 3339 in local time, to the second. */
tk_timestamp tk_time_stamp(tk_time time);
