/* When a status is sent: after a start, at each interval, and early for a fault that is news or a camera that
 * works again. And when a condition is: after a start, when it changes, and daily. Each is repeated until it
 * is acknowledged. */
#pragma once

#include "node/core/battery.h"
#include "node/core/choice.h"

typedef struct {
    uint8_t unanswered; /* tries in a row */
    uint32_t due_s;     /* of the next, if there were any */
} tk_retry;

typedef struct {
    tk_state *state;
    const tk_battery *battery;
    uint16_t model;
    bool started;        /* the first status has gone */
    uint8_t faults_told; /* since the last regular one */
    uint32_t regular_s;  /* when that went */
    bool sees;           /* the latest look worked */
    bool told_blind;     /* the last status that arrived had a fault of the camera or its processor */
    tk_bucket recoveries;
    tk_retry status_retry, condition_retry;
    tk_condition condition; /* the last that went */
    uint32_t condition_s;   /* 0: none has */
} tk_reporter;

void tk_status_count(tk_saved *saved, unsigned triggers, unsigned elephants, unsigned people);

/* Leaves the measurements to tk_status_sending(). */
void tk_status_offer(const tk_reporter *reporter, tk_choice *choice);

/* Completes a status or a condition just before it goes to the modem, and starts the counts again. */
void tk_status_sending(tk_reporter *reporter, tk_uplink_job *job, uint32_t now_s);
/* Its faults and counts are told again if it was held back, or confirmed and not acknowledged. */
void tk_status_ended(tk_reporter *reporter, const tk_uplink_job *job, bool arrived);
/* The network can be heard again. */
void tk_status_hurry(tk_reporter *reporter);
