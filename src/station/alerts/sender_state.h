/* What sender.c, which starts requests, shares with sender_outcomes.c.
 *
 * A slot is idle, running (the transport has it) or finished (its outcome is not on the disk yet).
 * Invariants:
 *   - A message stays pending until its outcome is stored, so a crash can repeat it but not lose it.
 *   - No message is in two slots, and a channel never runs more than its concurrency.
 *   - Channels share nothing but the database, and a wait that one address earns delays no other.
 *   - Probes have a slot of their own, and receipts never take more than a quarter of the rest. */
#pragma once

#include "station/alerts/sender.h"

#define PROBE_AGAIN TK_MINUTE

typedef enum { IDLE, RUNNING, FINISHED } slot_state;
typedef enum { MESSAGE, RECEIPT, PROBE } slot_job;

typedef struct slot {
    tk_send send; /* first, for tk_sender_finish() */
    struct channel *channel;
    struct slot *next;
    _Atomic slot_state state;
    slot_job job;
    int attempts;
    bool reassures;
    tk_time started; /* like every time here that is not stored, by tk_monotonic() */
    tk_delivery delivery;
} slot;

typedef struct channel {
    tk_station *station;
    const tk_service *service;
    const tk_channel_type *type;
    bool carries_alerts;
    slot *slots; /* `concurrency` of them, then the probe's */
    int concurrency, window, running;
    atomic_int finished;
    tk_channel_token login;
    tk_time look_at, next_start, probe_at, used_at;
    uint64_t version; /* of the outbox, when it was last looked at */
    bool has_queue;

    int throttles, refusals;                   /* in a row */
    tk_time failing_since, failed_at, sent_at; /* 0 for never */
    char failing_address[201];                 /* "" once several have failed */
    bool is_failing;                           /* staff have been told */
} channel;

/* Of a finished slot. Runs inside a write transaction. */
void tk_sender_store_outcome(const slot *s);
