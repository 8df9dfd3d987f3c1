#include "base/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };

double tk_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

tk_progress tk_progress_start(const char *title, double done, double total)
{
    double now = tk_seconds();
    return (tk_progress){title, done, total, now, now, isatty(STDERR_FILENO)};
}

void tk_progress_update(tk_progress *progress, double done, const char *note)
{
    if (!progress->visible || done <= progress->first || done > progress->total)
        return;
    double now = tk_seconds();
    if (now - progress->drawn < 0.2)
        return;
    progress->drawn = now;
    long left = (long)((now - progress->started) * (progress->total - done) / (done - progress->first));
    fprintf(stderr, "\r%s [%-*.*s] %3.0f%%  %ld:%02ld:%02ld left  %s\033[K", progress->title, BAR_WIDTH,
            (int)(BAR_WIDTH * done / progress->total), "####################", 100 * done / progress->total,
            left / 3600, left / 60 % 60, left % 60, note ? note : "");
}

void tk_progress_clear(tk_progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
}
