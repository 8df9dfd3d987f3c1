/* Who is told of a visit. Runs inside a write transaction.
 *
 * A warning is owed to an address for a visit, and `warned` holds the message that gives it. Calling
 * tk_warn() again therefore tells only those who are still owed one: a new contact, or one whose warning
 * failed or went late. */
#pragma once

#include "station/alerts/outbox.h"

typedef struct {
    int64_t id, incident;
    char eui[17], name[201], reporter[201], words[201];
    tk_place place;
    tk_time last_seen;
    tk_text_kind kind;  /* TK_TEXT_WARNING if it is for all; otherwise what rangers are told */
    tk_time hold_until; /* villagers wait for a ranger until then */
    bool is_open, is_false;
} tk_stored_visit;

bool tk_visit_read(tk_db *db, int64_t id, tk_stored_visit *visit);

/* Its pointers are into *visit. */
tk_notice tk_visit_notice(const tk_stored_visit *visit, tk_text_kind kind);

typedef enum { TK_WARN_PLAINLY, TK_WARN_OF_DOUBTFUL_AGE, TK_WARN_AS_CORRECTION } tk_warn_manner;

void tk_warn(tk_station *station, int64_t id, tk_warn_manner manner);

/* An all-clear that has not left yet is no longer true for anyone in range of this place. */
void tk_warn_cancel_reassurance(tk_station *station, tk_place place);

/* Passes unanswered alerts to the next ranger, and finds sightings that have reached nobody. */
void tk_warn_follow_up(tk_station *station);

/* Wakes nobody by mistake: a TK_TEXT_DRILL says what it is, and a TK_TEXT_SIMULATED uplink goes to rangers.
 * `name` stands for a node that is not known. */
void tk_warn_of_exercise(tk_station *station, tk_text_kind kind, const char *eui, const char *name);
