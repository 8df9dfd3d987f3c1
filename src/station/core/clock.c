#include "station/core/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

tk_time tk_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * TK_SECOND + now.tv_nsec / 1000000;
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
