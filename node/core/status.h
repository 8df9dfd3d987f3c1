/* When a status is sent: after a start, at each interval, and early for a fault that is news. */
#pragma once

#include "node/core/alerts.h"

typedef struct {
    tk_state *state;
    uint16_t model;
    bool started;        /* the first one has gone */
    uint8_t faults_told; /* since the last regular status */
    uint8_t unanswered;  /* confirmed ones in a row */
    uint32_t regular_s;  /* when the last regular one went */
} tk_reporter;

void tk_status_count(tk_saved *saved, unsigned triggers, unsigned elephants, unsigned people);

/* False if none is due. Leaves the measurements to tk_status_sending(). */
bool tk_status_next(const tk_reporter *reporter, uint32_t now_s, tk_uplink_job *job);

/* Completes the uplink just before it goes to the modem, and starts the counts again. */
void tk_status_sending(tk_reporter *reporter, tk_uplink_job *job, uint32_t now_s);
/* Its faults and counts are told again if it was held back, or confirmed and not acknowledged. */
void tk_status_ended(tk_reporter *reporter, const tk_uplink_job *job, bool arrived);
