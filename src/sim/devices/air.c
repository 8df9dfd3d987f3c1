#include "sim/devices/air.h"

#include "base/numbers.h"

#include <string.h>

#define HOUR_US 3600000000ull
#define DAY_US (24 * HOUR_US)

enum { DWELL_US = 400000, WINDOW_US = 100000, UPLINK_DELAY_US = 1000000, JOIN_DELAY_US = 5000000 };

uint64_t tk_air_wait_us(const tk_air *air, uint64_t now_us, int spreading, int size)
{
    uint64_t spent_us = tk_airtime_us(spreading, size);
    for (uint32_t i = air->end; i-- != air->first && tk_regions[air->registered.region].duty_limited;) {
        uint64_t start_us = air->history[i % TK_AIR_HISTORY].start_us;
        spent_us += air->history[i % TK_AIR_HISTORY].airtime_us;
        if (start_us + HOUR_US <= now_us)
            break;
        if (spent_us > TK_HOURLY_DUTY_MS * 1000ull)
            return start_us + HOUR_US - now_us;
    }
    return 0;
}

bool tk_air_fits(const tk_air *air, int spreading, int size)
{
    bool has_dwell_limit = tk_regions[air->registered.region].slowest_spreading < 12;
    return spreading >= TK_FASTEST_SPREADING && spreading <= 12 && size <= TK_AIR_MOST_BYTES &&
           (!has_dwell_limit || tk_airtime_us(spreading, size) <= DWELL_US);
}

static void audit(tk_air *air, const tk_transmission *sent)
{
    if (tk_air_wait_us(air, sent->start_us, sent->spreading, sent->size))
        tk_bench_violate(air->bench, sent->start_us, "a frame beyond the duty cycle");
    if (!tk_air_fits(air, sent->spreading, sent->size))
        tk_bench_violate(air->bench, sent->start_us, "a frame beyond the dwell time");
    while (air->first != air->end &&
           (air->end - air->first == TK_AIR_HISTORY ||
            air->history[air->first % TK_AIR_HISTORY].start_us + DAY_US <= sent->start_us))
        air->first++;
    uint32_t last = air->end++ % TK_AIR_HISTORY, airtime_us = 0;
    air->history[last].start_us = sent->start_us;
    air->history[last].airtime_us = sent->airtime_us;
    air->history[last].confirmed = sent->confirmed;
    int confirmed = 0;
    for (uint32_t i = air->first; i != air->end; i++) {
        airtime_us += air->history[i % TK_AIR_HISTORY].airtime_us;
        confirmed += air->history[i % TK_AIR_HISTORY].confirmed;
    }
    air->busiest_day_us = TK_MAX(air->busiest_day_us, airtime_us);
    air->most_confirmed = TK_MAX(air->most_confirmed, confirmed);
    if (air->fair_use && airtime_us > TK_DAILY_AIRTIME_MS * 1000u)
        tk_bench_violate(air->bench, sent->start_us, "more than 30 s of airtime in 24 hours");
    if (air->fair_use && confirmed > TK_DAILY_DOWNLINKS)
        tk_bench_violate(air->bench, sent->start_us, "more than 10 acknowledgements asked for in 24 hours");
}

static bool gets_through(tk_air *air)
{
    return !tk_random_chance(&air->bench->random, air->loss);
}

static tk_air_reply carry_alone(tk_air *air, const tk_transmission *sent, bool audible)
{
    tk_air_reply reply = {audible};
    if (audible && !sent->is_join) {
        memcpy(reply.downlink, air->downlink, reply.downlink_size = air->downlink_size);
        air->downlink_size = 0;
    }
    reply.window = audible && (sent->is_join || sent->confirmed || reply.downlink_size);
    return reply;
}

tk_air_outcome tk_air_transmit(tk_air *air, const tk_air_identity *sender, tk_transmission sent)
{
    sent.airtime_us = tk_airtime_us(sent.spreading, sent.size);
    if (sent.is_join || tk_uplink_decode(sent.bytes, sent.size, &sent.uplink) != TK_MESSAGE_OK)
        sent.uplink.kind = 0;
    audit(air, &sent);
    bool audible = sender && memcmp(sender, &air->registered, sizeof *sender) == 0 &&
                   (sent.is_join || air->session_known) && gets_through(air);
    sent.session = air->session + sent.is_join;
    sent.counter = sent.is_join ? 0 : air->counter++;
    tk_air_reply reply =
        air->carry ? air->carry(air->carry_context, &sent, audible) : carry_alone(air, &sent, audible);
    sent.arrived = reply.arrived;
    if (sent.is_join && sent.arrived) {
        air->session++;
        air->counter = 0;
        air->session_known = true;
    }
    air->observe(air->context, &sent);

    bool heard = reply.window && gets_through(air);
    uint64_t window_us = sent.start_us + sent.airtime_us + (sent.is_join ? JOIN_DELAY_US : UPLINK_DELAY_US);
    uint32_t listening_us = heard ? tk_airtime_us(sent.spreading, TK_MAX(reply.downlink_size, 1)) : WINDOW_US;
    tk_meter_add(air->bench->meter, TK_LOAD_TRANSMIT, sent.start_us, sent.airtime_us);
    if (!heard || reply.window == 2) {
        tk_meter_add(air->bench->meter, TK_LOAD_RECEIVE, window_us, WINDOW_US);
        window_us += UPLINK_DELAY_US;
    }
    tk_meter_add(air->bench->meter, TK_LOAD_RECEIVE, window_us, listening_us);

    tk_air_outcome outcome = {window_us + listening_us, heard && (sent.is_join || sent.confirmed)};
    if (heard)
        memcpy(outcome.downlink, reply.downlink, outcome.downlink_size = reply.downlink_size);
    return outcome;
}
