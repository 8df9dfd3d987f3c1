/* Words that the text, the page and the timeline of a rehearsal share. */
#pragma once

#include "sim/site/score.h"

typedef struct {
    char text[64];
} tk_phrase;

/* "night 3, 21:04:55", by the site's true clock. */
tk_phrase tk_phrase_time(const tk_rehearsal_plan *plan, uint64_t us);
/* "99.7%", rounded down, so that only all is 100%; "-" of none. */
tk_phrase tk_phrase_share(int part, int whole);

typedef struct {
    const char *key, *heading;
} tk_lapse_names;

extern const tk_lapse_names tk_lapse_words[TK_LAPSE_COUNT];

typedef struct {
    const char *cause;
    int times, people;
} tk_cause_count;

/* The lapses of one kind by cause, the commonest first. */
tk_cause_count *tk_count_causes(tk_pool *pool, const tk_score *score, tk_lapse_kind kind, int *count);

/* Whole sentences on what the folder leaves open, and on what no fault is needed to miss. Ends with NULL. */
const char **tk_site_remarks(tk_pool *pool, const tk_rehearsal_plan *plan);

#define TK_REHEARSAL_IS_MODELLED "All of this is simulated: no board, radio or alert service was used."
