/* What the parts of the score share. */
#pragma once

#include "sim/site/score.h"

#define TK_WARNING_US TK_SECONDS(120)

/* The messages that one person got, in order, and then one that never arrives. */
typedef struct {
    tk_phone_message *at;
    int count;
} tk_phone;

typedef struct {
    tk_pool *pool;
    const tk_rehearsal *rehearsal;
    const tk_site *site;
    const tk_schedule *schedule;
    tk_chain chain;
    tk_phone *phones;
    uint64_t quiet_us;      /* elephants that are back sooner never left */
    uint64_t *sightings_us; /* for each visit: the first look that found it, or TK_NEVER */
    tk_score score;
} tk_scoring;

tk_scoring tk_scoring_make(tk_pool *pool, const tk_rehearsal *rehearsal);

/* The first message that arrived at or after `us`. */
const tk_phone_message *tk_phone_from(const tk_phone *phone, uint64_t us);

/* Counts one more person into the like lapse of the same time and place, or adds it. */
void tk_scoring_add_lapse(tk_scoring *scoring, tk_lapse lapse);

/* The fault that most likely lies behind a lapse between the node and the channel (or -1) in that time. */
const tk_episode *tk_scoring_find_fault(const tk_scoring *scoring, int node, int channel, tk_span span);

/* Both together, for one person's lapse that began with the span. */
void tk_scoring_add_lapse_at(tk_scoring *scoring, tk_lapse_kind kind, int node, int channel, tk_span span,
                             const char *cause);
/* Whether an alert from the node reached the network server in that time. */
bool tk_scoring_alert_arrived(const tk_scoring *scoring, int node, tk_span span);

/* The warnings come first, since they find the sightings. */
void tk_score_warnings(tk_scoring *scoring);
void tk_score_all_clears(tk_scoring *scoring);
void tk_score_outages(tk_scoring *scoring);
void tk_score_pictures(tk_scoring *scoring);
