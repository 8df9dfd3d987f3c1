#include "node/core/airtime.h"

enum {
    HOUR_S = 3600,
    HOURLY_REFILL_MS = 24000,
    BUCKET_MS = TK_HOURLY_DUTY_MS - HOURLY_REFILL_MS - 100, /* the clock counts only whole seconds */
    PICTURE_SHARE = 3,                                      /* a third */
};

static const struct {
    uint32_t leaves_ms; /* in the bucket: 5 s pay for thirteen alerts at SF10 */
    uint32_t daily_ceiling_ms;
} ranks[] = {
    [TK_RANK_PICTURE] = {7000, TK_DAILY_AIRTIME_MS / PICTURE_SHARE},
    [TK_RANK_ROUTINE] = {5000, 15000},
    [TK_RANK_FOLLOW_UP] = {5000, 21000},
    [TK_RANK_SIGN_OF_LIFE] = {5000,
                              TK_DAILY_AIRTIME_MS}, /* one frame at the slowest rate more than elephants */
    [TK_RANK_REPEAT] = {5000, 21000},
    [TK_RANK_ELEPHANT] = {0, 28500},
};

uint32_t tk_airtime_ms(int spreading, int bytes)
{
    return (tk_airtime_us(spreading, bytes) + 999) / 1000;
}

static uint32_t refill_s(uint32_t airtime_ms)
{
    return (airtime_ms * HOUR_S + HOURLY_REFILL_MS - 1) / HOURLY_REFILL_MS;
}

void tk_airtime_advance(tk_airtime *airtime, uint32_t now_s)
{
    while (airtime->hour < now_s / HOUR_S) {
        uint32_t at = ++airtime->hour % TK_AIRTIME_LOG_HOURS;
        airtime->hours[at].airtime_ms = airtime->hours[at].downlinks = airtime->hours[at].copies = 0;
    }
}

tk_spending tk_airtime_last_day(const tk_airtime *airtime)
{
    tk_spending total = {0};
    for (int at = 0; at < TK_AIRTIME_LOG_HOURS; at++) {
        total.airtime_ms += airtime->hours[at].airtime_ms;
        total.downlinks += airtime->hours[at].downlinks;
        total.copies += airtime->hours[at].copies;
    }
    return total;
}

uint32_t tk_airtime_ready_s(const tk_airtime *airtime, tk_rank rank, uint32_t cost_ms)
{
    if (airtime->fair_use && tk_airtime_last_day(airtime).airtime_ms + cost_ms > ranks[rank].daily_ceiling_ms)
        return (airtime->hour + 1) * HOUR_S;
    uint32_t cost_s = refill_s(cost_ms), depth_s = refill_s(BUCKET_MS);
    uint32_t ready_s = tk_bucket_ready_s(&airtime->all, cost_s, refill_s(BUCKET_MS - ranks[rank].leaves_ms));
    if (rank == TK_RANK_PICTURE)
        return tk_later(ready_s, tk_bucket_ready_s(&airtime->pictures, PICTURE_SHARE * cost_s, depth_s));
    if (rank != TK_RANK_REPEAT)
        return ready_s;
    /* Out of the reserve, a little slower than it refills. */
    uint32_t paced_s = airtime->last_frame_s + cost_s + cost_s / 8;
    return tk_earlier(ready_s, tk_later(paced_s, tk_bucket_ready_s(&airtime->all, cost_s, depth_s)));
}

void tk_airtime_spend(tk_airtime *airtime, tk_rank rank, tk_spending spending, uint32_t now_s)
{
    uint32_t at = airtime->hour % TK_AIRTIME_LOG_HOURS;
    uint32_t downlinks = airtime->hours[at].downlinks + spending.downlinks;
    airtime->hours[at].airtime_ms += spending.airtime_ms;
    airtime->hours[at].downlinks = downlinks < UINT8_MAX ? downlinks : UINT8_MAX;
    airtime->hours[at].copies += spending.copies;
    if (!spending.airtime_ms)
        return;
    tk_bucket_spend(&airtime->all, now_s, refill_s(spending.airtime_ms));
    if (rank == TK_RANK_PICTURE)
        tk_bucket_spend(&airtime->pictures, now_s, PICTURE_SHARE * refill_s(spending.airtime_ms));
    airtime->last_frame_s = now_s;
}

bool tk_airtime_may_confirm(const tk_airtime *airtime, uint32_t most)
{
    return !airtime->fair_use || tk_airtime_last_day(airtime).downlinks < most;
}
