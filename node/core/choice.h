/* The choice of the next uplink. Whoever has something to send offers it, due or not. */
#pragma once

#include "node/core/state.h"

typedef struct {
    tk_uplink uplink;
    tk_rank rank;
    bool confirmed, is_copy;
    uint8_t visit; /* an alert's tk_queued_alert.visit */
} tk_uplink_job;

typedef struct {
    const tk_saved *saved;
    uint32_t now_s;
    tk_uplink_job best; /* of those that may go now: the highest rank, and then the first offered */
    tk_rank waiting;    /* the highest that is due, with airtime or without */
    uint32_t wake_s;    /* when another may go, or UINT32_MAX */
} tk_choice;

static inline uint32_t tk_job_airtime_ms(const tk_saved *saved, const tk_uplink_job *job)
{
    uint8_t bytes[TK_UPLINK_MAX_BYTES];
    return tk_airtime_ms(saved->network.spreading, (int)tk_uplink_encode(&job->uplink, bytes));
}

static inline void tk_choice_offer(tk_choice *choice, const tk_uplink_job *job, uint32_t due_s)
{
    if (due_s <= choice->now_s) {
        choice->waiting = job->rank > choice->waiting ? job->rank : choice->waiting;
        due_s = tk_airtime_ready_s(&choice->saved->airtime, job->rank, tk_job_airtime_ms(choice->saved, job));
    }
    if (due_s > choice->now_s)
        choice->wake_s = tk_earlier(choice->wake_s, due_s);
    else if (job->rank > choice->best.rank)
        choice->best = *job;
}
