/* All that a node must not forget, saved to flash as one record.
 *
 * Its times are on the node's own clock: seconds of running, which go on from the last save after a reset.
 * That clock can only fall behind, so a reset never frees airtime early. */
#pragma once

#include "node/core/airtime_log.h"
#include "node/core/ring.h"
#include "node/drivers/modem.h"

enum { TK_QUEUE_LENGTH = 16 };

enum {
    TK_VISIT_HEARD = 1 << 0,   /* one of its alerts was acknowledged */
    TK_VISIT_UNTOLD = 1 << 1,  /* this sequence has not been on the air */
    TK_VISIT_EARLIER = 1 << 2, /* from before the last reset */
};

/* The latest news of one visit, until that is acknowledged. */
typedef struct {
    uint32_t seen_s, due_s;
    uint16_t sequence;
    uint8_t visit; /* counts visits */
    uint8_t confidence, votes, frames, sightings;
    uint8_t tries, flags;
    uint8_t unused[3];
} tk_queued_alert;

typedef struct {
    tk_lorawan_settings network;
    uint16_t threshold_permille, holdoff_s, status_minutes;
    uint8_t frames;
    uint8_t faults;
    uint32_t clock_s, last_status_s;
    uint16_t next_sequence, triggers;
    uint8_t elephants, people, alerts_lost, visits;
    uint8_t receipt_due, receipt_request, receipt_accepted;
    uint8_t queued;
    tk_queued_alert queue[TK_QUEUE_LENGTH]; /* oldest first */
    tk_airtime_log airtime_log;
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

uint32_t tk_state_now(const tk_state *state);

tk_settings tk_state_settings(const tk_state *state);
/* Makes all of the changes, or none. */
bool tk_state_change(tk_state *state, const tk_downlink *changes);

static inline void tk_state_fault(tk_state *state, uint8_t fault)
{
    state->changed |= !(state->saved.faults & fault);
    state->saved.faults |= fault;
}
