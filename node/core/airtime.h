/* What the radio may spend.
 *
 * A bucket holds 12 s of airtime and refills by 24 s an hour. So no hour has more than 36 s, which is 1%, and
 * yet no burst is followed by a long silence. The lower ranks leave part of the bucket to the higher. With
 * fair use, each rank also has a ceiling on the total of the last 24 hours. */
#pragma once

#include "common/lorawan.h"
#include "node/core/bucket.h"

/* The higher goes first. */
typedef enum {
    TK_RANK_NONE,
    TK_RANK_PICTURE,
    TK_RANK_ROUTINE,
    TK_RANK_FOLLOW_UP,
    TK_RANK_SIGN_OF_LIFE,
    TK_RANK_REPEAT, /* of an alert that nobody has heard: slows down as the bucket empties, but never stops */
    TK_RANK_ELEPHANT, /* its first tries */
} tk_rank;

enum { TK_AIRTIME_LOG_HOURS = 25 }; /* so that the sums cover any 24 */

/* Stored in flash as it is. */
typedef struct {
    uint32_t hour;
    struct {
        uint16_t airtime_ms;
        uint8_t downlinks, copies;
    } hours[TK_AIRTIME_LOG_HOURS];
    /* Version 1 of the record ended here. */
    tk_bucket all, pictures;
    uint32_t last_frame_s;
    uint32_t fair_use;
} tk_airtime;

typedef struct {
    uint32_t airtime_ms;
    uint32_t downlinks; /* received, or asked for by a confirmed uplink */
    uint32_t copies;    /* unconfirmed repeats of alerts */
} tk_spending;

uint32_t tk_airtime_ms(int spreading, int bytes);

/* Call this before the others whenever time has passed. */
void tk_airtime_advance(tk_airtime *airtime, uint32_t now_s);
tk_spending tk_airtime_last_day(const tk_airtime *airtime);

/* When such a frame may next be sent. */
uint32_t tk_airtime_ready_s(const tk_airtime *airtime, tk_rank rank, uint32_t cost_ms);
void tk_airtime_spend(tk_airtime *airtime, tk_rank rank, tk_spending spending, uint32_t now_s);

/* Always, but with fair use only while the day's downlinks are fewer than `most`. */
bool tk_airtime_may_confirm(const tk_airtime *airtime, uint32_t most);
