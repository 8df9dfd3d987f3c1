/* A rehearsal judged by what the simulated world knows. docs/simulator.md defines each figure. */
#pragma once

#include "sim/outcome.h"
#include "sim/site/chain.h"
#include "sim/site/rehearsal.h"
#include "sim/times.h"

typedef enum {
    TK_LAPSE_UNSEEN_VISIT,
    TK_LAPSE_LATE_WARNING,
    TK_LAPSE_FALSE_WARNING,
    TK_LAPSE_WRONG_ALL_CLEAR,
    TK_LAPSE_LATE_ALL_CLEAR,
    TK_LAPSE_UNREPORTED_OUTAGE,
    TK_LAPSE_COUNT
} tk_lapse_kind;

/* One thing that went wrong, for however many people. */
typedef struct {
    tk_lapse_kind kind;
    uint64_t us;
    const char *where;       /* the node, or what failed */
    const char *cause;       /* static text */
    const tk_episode *fault; /* the likeliest of those under way, or NULL */
    int people;
} tk_lapse;

typedef struct {
    int due, in_time, unseen;
    const char *cause; /* of their latest late warning or, with none, of their latest unseen visit */
} tk_person_score;

typedef struct {
    int visits, seen, due, in_time;
} tk_node_score;

typedef struct {
    int visits, visits_seen;
    int warnings_due, warned_in_time;
    int already_warned, left_to_rangers; /* among those in time */
    double *delays_s;                    /* of those due but not already warned, rising; infinite if never */
    int delay_count;
    int all_clears_sent, wrong_all_clears, all_clears_due, all_clears_in_time, all_clears_excused;
    int outages_due, unreported_outages, dead_pirs, unwatched_station_outages;
    int herds, herds_warned; /* that passed a working node */
    int false_warnings;
    int counting_looks, counts_within_one;    /* that found elephants whose number the world knows */
    int picture_uplinks, most_pictures_ahead; /* of any one alert */
    double picture_airtime_share;             /* of what is allowed, at worst */
    tk_outcome outcome;                       /* of the nodes alone */
    tk_person_score *people;
    tk_node_score *nodes;
    tk_lapse *lapses; /* in order of time */
    int lapse_count;
} tk_score;

tk_score tk_score_rehearsal(tk_pool *pool, const tk_rehearsal *rehearsal);
