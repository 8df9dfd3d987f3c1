/* A progress bar on standard error, drawn only when that is a terminal. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *title;
    double first, total, started, drawn;
    bool visible;
} tk_progress;

/* Seconds on a clock that never goes back. */
double tk_seconds(void);

/* `done` is above zero when earlier work is resumed. */
tk_progress tk_progress_start(const char *title, double done, double total);
void tk_progress_update(tk_progress *progress, double done, const char *note);
/* Wipes the bar, so that a line can be printed; the next update draws it again. */
void tk_progress_clear(tk_progress *progress);
