/* The queue of alerts and doubts, and when each is sent.
 *
 * A visit has one place in the queue, which holds its latest sighting. Until someone has heard of the visit
 * it is repeated as fast as the airtime allows; after that, later sightings go as one follow-up for each
 * hold-off. An alert leaves the queue only when it has arrived, or when the queue overflows, which is
 * counted.
 *
 *     untold -> sent -> (at the server ->) heard */
#pragma once

#include "node/core/choice.h"
#include "node/core/look.h"

typedef struct {
    tk_state *state;
    /* The latest visit: */
    uint8_t sightings, count;
    bool heard;
    bool sent_off; /* its alert was acknowledged, or went without asking for that */
    uint32_t sent_s;
} tk_alerts;

/* Gives the place in the queue, which lasts until the next call. */
const tk_queued_alert *tk_alerts_add(tk_alerts *alerts, const tk_look *look, bool opens_visit,
                                     uint32_t now_s);

static inline uint16_t tk_queued_alert_visit(const tk_queued_alert *alert)
{
    return tk_alert_visit(&(tk_alert){.sequence = alert->sequence, .sightings = alert->sightings});
}

void tk_alerts_offer(const tk_alerts *alerts, tk_choice *choice);
/* Whether one that nobody has heard is worth every effort. */
bool tk_alerts_are_urgent(const tk_alerts *alerts, uint32_t now_s);

/* Just before the uplink goes to the modem. */
void tk_alerts_sending(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s);
/* The modem may not have sent it after all. */
void tk_alerts_held(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s);
void tk_alerts_acknowledged(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s);
/* The station itself has answered. */
void tk_alerts_heard(tk_alerts *alerts, uint16_t visit, uint32_t now_s);
/* The network can be heard again, so nothing need wait any longer. */
void tk_alerts_hurry(tk_alerts *alerts, uint32_t now_s);
