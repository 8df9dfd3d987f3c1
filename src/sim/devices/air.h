/* The air, a gateway and a network server, as one modem meets them. It keeps its own account of the regional
 * rules and the fair-use limits, apart from the node's. */
#pragma once

#include "common/lorawan.h"
#include "common/message.h"
#include "sim/devices/bench.h"

enum { TK_AIR_MOST_BYTES = 242, TK_AIR_HISTORY = 4096 };

/* What a modem has been told. */
typedef struct {
    uint8_t dev_eui[8], join_eui[8], app_key[16];
    int region; /* a tk_region, or -1 */
} tk_air_identity;

typedef struct {
    uint64_t start_us;
    uint32_t airtime_us, session, counter;
    bool is_join, confirmed, arrived;
    uint8_t spreading, port, size, bytes[TK_AIR_MOST_BYTES];
    tk_uplink uplink; /* the bytes, decoded; its kind is 0 in a join request or an empty frame */
} tk_transmission;

typedef struct {
    uint64_t end_us;
    bool answered; /* the join was accepted, or the uplink acknowledged */
    uint8_t downlink_size, downlink[TK_AIR_MOST_BYTES];
} tk_air_outcome;

/* The network's side of one exchange. */
typedef struct {
    bool arrived;
    int window; /* 1 or 2 if a downlink was sent and reached the node's place; else 0 */
    uint8_t downlink_size, downlink[TK_AIR_MOST_BYTES];
} tk_air_reply;

/* Decides what becomes of a frame. One that is not `audible` is lost, but still takes up the air. */
typedef tk_air_reply (*tk_air_carrier)(void *context, const tk_transmission *sent, bool audible);

typedef struct {
    tk_bench *bench;
    tk_air_identity registered;
    void *context;
    void (*observe)(void *context, const tk_transmission *transmission);
    float loss;                                         /* of frames, each way */
    uint8_t downlink_size, downlink[TK_AIR_MOST_BYTES]; /* waits for the next uplink that arrives */
    bool session_known;
    bool fair_use;        /* The Things Network's limits are rules too */
    tk_air_carrier carry; /* NULL: a lone gateway that hears everything */
    void *carry_context;

    uint32_t session, counter;
    uint32_t first, end;
    struct {
        uint64_t start_us;
        uint32_t airtime_us;
        bool confirmed;
    } history[TK_AIR_HISTORY]; /* of the last 24 hours */
    uint32_t busiest_day_us;
    int most_confirmed;
} tk_air;

/* How long the duty cycle makes a frame wait. */
uint64_t tk_air_wait_us(const tk_air *air, uint64_t now_us, int spreading, int size);
bool tk_air_fits(const tk_air *air, int spreading, int size);

/* Fills in the rest of the transmission. A modem whose radio is not set up passes NULL, and is not heard. */
tk_air_outcome tk_air_transmit(tk_air *air, const tk_air_identity *sender, tk_transmission sent);
