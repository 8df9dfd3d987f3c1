/* Which sightings make one visit, when the node looks of its own accord, and when it may say that all have
 * gone.
 *
 * An end is owed from the first sighting of an elephant, a possible one or scenery. It is sent only if, since
 * the last of them, TK_VISIT_QUIET_S have passed, at least three looks in a row could see and saw none, one
 * of those came after that time and made sure of the view, and the latest is less than a minute old. After a
 * lone doubt all takes a quarter of the time. A reset begins the count again. */
#pragma once

#include "node/core/alerts.h"

typedef struct {
    tk_state *state;
    uint8_t seen;  /* the tk_seen of the latest visit; TK_SEEN_OTHER before the first since a reset */
    uint8_t doubt; /* and its tk_doubt */
    uint8_t sightings;
    uint32_t opened_s, counted_s; /* its first and its latest sighting */
    uint32_t seen_s, looked_s;    /* the latest sighting and look of any kind */
    uint32_t check_s;             /* the earliest time for the look that completes the evidence */
    uint8_t empty_looks;
    bool is_lone_doubt; /* one possible elephant, with no earlier visit to end */
    bool gone;          /* all the evidence is there */
    uint8_t end_tries;
    uint16_t end_sequence;
    uint32_t end_due_s;
} tk_visit;

typedef enum {
    TK_SIGHTING_NONE, /* nothing, or nothing that the station need hear */
    TK_SIGHTING_OPENS,
    TK_SIGHTING_CONTINUES,
} tk_sighting;

void tk_visit_init(tk_visit *visit, tk_state *state);

/* For every look. `look` is NULL if the node could not see. The view is right if it was recognised or
 * checked. */
tk_sighting tk_visit_add(tk_visit *visit, const tk_look *look, bool triggered, bool view_is_right,
                         uint32_t now_s);

/* Or UINT32_MAX. */
uint32_t tk_visit_next_look_s(const tk_visit *visit);
/* Whether an empty look at the right view would now complete the evidence. */
bool tk_visit_awaits_last_look(const tk_visit *visit, uint32_t now_s);
/* Whether villagers may be waiting for an end. */
bool tk_visit_is_recent(const tk_visit *visit, uint32_t now_s);

void tk_visit_offer(const tk_visit *visit, tk_choice *choice);
void tk_visit_sending(tk_visit *visit, uint32_t now_s);
void tk_visit_ended(tk_visit *visit, const tk_uplink_job *job, bool acknowledged);
