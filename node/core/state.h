/* All that a node must not forget, saved to flash as one record.
 *
 * Its times are on the node's own clock: seconds of running, which go on from the last save after a reset.
 * That clock can only fall behind, so a reset never frees airtime early. */
#pragma once

#include "node/core/airtime.h"
#include "node/core/ring.h"
#include "node/drivers/modem.h"

enum { TK_QUEUE_LENGTH = 16 };

enum {
    TK_VISIT_HEARD = 1 << 0,   /* one of its alerts is known to have arrived */
    TK_VISIT_UNTOLD = 1 << 1,  /* this sequence has not been on the air */
    TK_VISIT_EARLIER = 1 << 2, /* from before the last reset */
    TK_VISIT_AT_SERVER =
        1 << 3, /* the network server has acknowledged it, but the station has not answered */
};

/* The latest news of one visit, until that has arrived. */
typedef struct {
    uint32_t seen_s, due_s;
    uint16_t sequence;
    uint8_t visit; /* counts visits */
    uint8_t confidence, votes, frames, sightings;
    uint8_t tries, flags;
    uint8_t count, direction, doubt; /* 0 in version 1 */
} tk_queued_alert;

typedef struct {
    uint8_t chemistry; /* a tk_chemistry */
    uint8_t has_panel;
    uint8_t unused[2];
    uint32_t usable_mah; /* 0: not told */
    uint32_t fitted_s, used_millicoulombs;
} tk_pack;

typedef struct {
    tk_lorawan_settings network;
    uint16_t threshold_permille, holdoff_s, status_minutes;
    uint8_t frames;
    uint8_t faults; /* for the next status */
    uint32_t clock_s, last_status_s;
    uint16_t next_sequence, triggers;
    uint8_t elephants, people, alerts_lost, visits;
    uint8_t receipt_due, receipt_request, receipt_accepted;
    uint8_t queued;
    tk_queued_alert queue[TK_QUEUE_LENGTH]; /* oldest first */
    tk_airtime airtime;
    /* Since version 2: */
    uint16_t picture_bytes;
    uint16_t conditions; /* the faults that last until the node finds them gone */
    uint8_t timer_minutes, siren_s;
    uint8_t receipt_has_options;
    uint8_t end_owed;        /* the station has been told of a visit, or will be, but not of its end */
    uint8_t station_answers; /* with tk_heard_encode() */
    uint8_t unused[3];
    tk_pack pack;
} tk_saved;

typedef struct {
    const tk_board *board;
    tk_ring ring;
    uint32_t start_s;
    bool changed; /* and worth saving */
    tk_saved saved;
} tk_state;

void tk_state_load(tk_state *state, const tk_board *board);
/* A failure is noted as a storage fault; the node carries on from RAM. */
bool tk_state_save(tk_state *state);
/* The same before an uplink: it leaves erasing to a later save where it can. */
bool tk_state_save_quickly(tk_state *state);

uint32_t tk_state_now(const tk_state *state);

/* When to try again: `first_s` after the first failure, and twice as long after each further one (with fair
 * use four times), up to `longest_s` (with fair use four hours). Up to a quarter is added that differs
 * between nodes, whose frames may just have collided. */
uint32_t tk_state_retry_s(const tk_state *state, uint32_t first_s, unsigned earlier_failures,
                          uint32_t longest_s);

tk_settings tk_state_settings(const tk_state *state);
/* Makes all of the changes, or none. */
bool tk_state_change(tk_state *state, const tk_downlink *changes);

/* One of TK_STATUS_FAULTS has happened. */
static inline void tk_state_fault(tk_state *state, uint8_t fault)
{
    state->changed |= !(state->saved.faults & fault);
    state->saved.faults |= fault;
}

/* One of the other faults is there, or is gone. */
static inline void tk_state_condition(tk_state *state, uint16_t fault, bool present)
{
    state->changed |= present != ((state->saved.conditions & fault) != 0);
    state->saved.conditions = (state->saved.conditions & ~fault) | (present ? fault : 0);
}
