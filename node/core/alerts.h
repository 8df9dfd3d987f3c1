/* The queue of alerts, and when each is sent.
 *
 * Sightings less than a hold-off apart are one visit, with one place in the queue. Its first alert goes at
 * once, confirmed, and is repeated at growing intervals; later sightings go as one unconfirmed follow-up for
 * each hold-off. An alert leaves the queue only when it is acknowledged, or when the queue overflows, which
 * is counted. Once the day's downlinks are spent, repeats go unconfirmed. */
#pragma once

#include "node/core/look.h"
#include "node/core/state.h"

/* An uplink that wants to go. */
typedef struct {
    tk_uplink uplink;
    tk_rank rank;
    bool confirmed, is_copy;
    uint8_t visit; /* of an alert */
} tk_uplink_job;

typedef struct {
    tk_state *state;
    /* The visit under way: */
    uint8_t sightings; /* 0: none */
    bool heard;
    uint32_t seen_s, sent_s;
} tk_alerts;

/* True if it opens a visit. */
bool tk_alerts_add(tk_alerts *alerts, const tk_look *look, uint32_t now_s);

/* The most pressing alert that is due. */
bool tk_alerts_next(const tk_alerts *alerts, uint32_t now_s, tk_uplink_job *job);
/* When the next one that is not due yet will be, or UINT32_MAX. */
uint32_t tk_alerts_wake_time(const tk_alerts *alerts, uint32_t now_s);

/* Just before the uplink goes to the modem. */
void tk_alerts_sending(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s);
/* The modem may not have sent it after all. */
void tk_alerts_held(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s);
void tk_alerts_acknowledged(tk_alerts *alerts, const tk_uplink_job *job);
/* The network can be heard again, so nothing need wait any longer. */
void tk_alerts_hurry(tk_alerts *alerts, uint32_t now_s);
