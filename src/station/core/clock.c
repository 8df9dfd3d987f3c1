#include "station/core/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FOLLOW_WALL INT64_MIN
enum { READING_MS = 20, READING_TRIES = 5 };

static _Atomic tk_time real_offset = FOLLOW_WALL;
static _Thread_local tk_time virtual_offset;
static _Thread_local const tk_clock *virtual_clock;

static tk_time read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * TK_SECOND + now.tv_nsec / 1000000;
}

tk_time tk_monotonic(void)
{
    return virtual_clock ? virtual_clock->monotonic : read_clock(CLOCK_BOOTTIME);
}

/* A pause between the two readings would look like a step. */
tk_clock tk_clock_read(void)
{
    if (virtual_clock)
        return *virtual_clock;
    for (int tries = 1;; tries++) {
        tk_clock clock = {.monotonic = tk_monotonic()};
        clock.wall = read_clock(CLOCK_REALTIME);
        if (tk_monotonic() - clock.monotonic <= READING_MS || tries == READING_TRIES)
            return clock;
    }
}

tk_time tk_clock_offset(void)
{
    return virtual_clock ? virtual_offset : real_offset;
}

tk_time tk_now(void)
{
    tk_time offset = tk_clock_offset();
    return offset == FOLLOW_WALL ? tk_clock_read().wall : tk_monotonic() + offset;
}

void tk_clock_set_offset(tk_time offset)
{
    if (virtual_clock)
        virtual_offset = offset;
    else
        real_offset = offset;
}

void tk_clock_use(const tk_clock *clock)
{
    virtual_clock = clock;
    virtual_offset = FOLLOW_WALL;
}

bool tk_time_parse(const char *text, tk_time *time)
{
    struct tm parts = {0};
    const char *at = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!at)
        return false;
    int milliseconds = 0;
    if (*at == '.')
        for (int scale = 100; isdigit((unsigned char)*++at); scale /= 10)
            milliseconds += (*at - '0') * scale;
    at = strptime(at, "%z", &parts);
    if (!at || *at)
        return false;
    long offset = parts.tm_gmtoff;
    *time = (timegm(&parts) - offset) * TK_SECOND + milliseconds;
    return true;
}

static struct tm local_parts(tk_time time)
{
    struct tm parts = {0};
    time_t seconds = time / TK_SECOND;
    localtime_r(&seconds, &parts);
    return parts;
}

char *tk_time_format(tk_time time, const char *format, char *text, size_t size)
{
    struct tm parts = local_parts(time);
    text[strftime(text, size, format, &parts)] = 0;
    return text;
}

tk_timestamp tk_time_stamp(tk_time time)
{
    tk_timestamp stamp;
    struct tm parts = local_parts(time);
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &parts);
    int minutes = (int)labs(parts.tm_gmtoff) / 60;
    snprintf(stamp.text + length, sizeof stamp.text - length, "%c%02d:%02d", parts.tm_gmtoff < 0 ? '-' : '+',
             minutes / 60, minutes % 60);
    return stamp;
}
