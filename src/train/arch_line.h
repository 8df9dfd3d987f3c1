/* One line of an architecture file: a word, then perhaps a bare value, then settings as name=value.
 * The line remembers its first mistake, so that a caller can ask for everything and check once. */
#pragma once

#include "base/pool.h"

enum { TK_MAX_SETTINGS = 32 };

typedef struct {
    const char *name, *value;
    bool used;
} tk_setting;

typedef struct {
    tk_setting settings[TK_MAX_SETTINGS]; /* a bare word or value has the name "" */
    int count;
    tk_error *error;
    bool failed;
} tk_arch_line;

/* Cuts up `text` in place, in lower case. Spaces, commas, semicolons and quotes all separate. */
tk_arch_line tk_line_split(char *text, tk_error *error);

TK_PRINTF(2) void tk_line_refuse(tk_arch_line *line, const char *format, ...);

/* Each uses up the first setting of that name, or gives `preset`. A preset of NULL or 0 makes it required. */
const char *tk_line_text(tk_arch_line *line, const char *name, const char *preset);
int tk_line_whole(tk_arch_line *line, const char *name, int preset, int most);
float tk_line_share(tk_arch_line *line, const char *name, const char *preset);
/* The index among `words`, which end with NULL. A negative preset makes it required. */
int tk_line_choice(tk_arch_line *line, const char *name, const char *const *words, int preset);
/* Up to `most` numbers as in 3x4. Returns how many there were. */
int tk_line_size(tk_arch_line *line, const char *name, const char *preset, int *sizes, int most);

/* Refuses a setting that nothing asked for. */
bool tk_line_finish(tk_arch_line *line);
