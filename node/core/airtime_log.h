/* What the radio has spent, hour by hour. Twenty-five hours are kept, so that the sums cover any 24. */
#pragma once

#include "common/lorawan.h"

enum { TK_AIRTIME_LOG_HOURS = 25 };

typedef struct {
    uint16_t airtime_ms;
    uint8_t downlinks; /* received, or asked for by a confirmed uplink */
    uint8_t copies;    /* unconfirmed repeats of alerts */
} tk_spending;

typedef struct {
    uint32_t hour;
    tk_spending hours[TK_AIRTIME_LOG_HOURS];
} tk_airtime_log;

/* Each kind of message may be sent while the day's total, with it, stays within this many milliseconds.
 * The rest is kept for the kinds below it. */
typedef enum {
    TK_RANK_ROUTINE = 15000,
    TK_RANK_FOLLOW_UP = 21000,
    TK_RANK_ELEPHANT = 28500,
    TK_RANK_SIGN_OF_LIFE = TK_DAILY_AIRTIME_MS, /* one frame at the slowest rate more */
} tk_rank;

_Static_assert((int)TK_DAILY_AIRTIME_MS <= (int)TK_HOURLY_DUTY_MS, "the budget also keeps the duty cycle");

static inline void tk_airtime_log_advance(tk_airtime_log *airtime_log, uint32_t now_s)
{
    while (airtime_log->hour < now_s / 3600)
        airtime_log->hours[++airtime_log->hour % TK_AIRTIME_LOG_HOURS] = (tk_spending){0};
}

static inline void tk_spending_add(tk_spending *sum, tk_spending more)
{
    unsigned downlinks = sum->downlinks + more.downlinks; /* the network may send any number */
    *sum = (tk_spending){sum->airtime_ms + more.airtime_ms, downlinks < UINT8_MAX ? downlinks : UINT8_MAX,
                         sum->copies + more.copies};
}

static inline void tk_airtime_log_spend(tk_airtime_log *airtime_log, tk_spending spending)
{
    tk_spending_add(&airtime_log->hours[airtime_log->hour % TK_AIRTIME_LOG_HOURS], spending);
}

static inline tk_spending tk_airtime_log_total(const tk_airtime_log *airtime_log)
{
    tk_spending total = {0};
    for (int hour = 0; hour < TK_AIRTIME_LOG_HOURS; hour++)
        tk_spending_add(&total, airtime_log->hours[hour]);
    return total;
}
