#include "sim/site/gateways.h"

/* Path loss is close to Hata's for a 20 m mast among trees and houses at 865 MHz. */
#define LOSS_AT_1_KM_DB 120.0
#define LOSS_PER_DECADE_DB 35.0
#define UNKNOWN_KM 1.0
#define NEAREST_KM 0.05
#define TRANSMIT_DBM 14.0
#define CAPTURE_DB 6.0 /* a frame survives a rival that is this much weaker */

enum { UPLINK_DELAY_S = 1, JOIN_DELAY_S = 5, UP = 0, DOWN = 1 };

static double sensitivity_dbm(int spreading)
{
    static const double from_sf7[] = {-123, -126, -129, -132, -134.5, -137};
    return from_sf7[spreading - TK_FASTEST_SPREADING];
}

static double mean_dbm(const tk_site *site, int node, int gateway)
{
    double km = tk_place_distance_km(site->nodes[node].place, site->gateways[gateway].place);
    return TRANSMIT_DBM - LOSS_AT_1_KM_DB -
           LOSS_PER_DECADE_DB * log10(isnan(km) ? UNKNOWN_KM : fmax(km, NEAREST_KM));
}

double tk_link_margin_db(const tk_site *site, int node, int gateway, int spreading)
{
    return mean_dbm(site, node, gateway) - sensitivity_dbm(spreading);
}

double tk_best_margin_db(const tk_site *site, int node, int spreading)
{
    double best_db = -INFINITY;
    for (int gateway = 0; gateway < site->gateway_count; gateway++)
        best_db = fmax(best_db, tk_link_margin_db(site, node, gateway, spreading));
    return best_db;
}

/* The same frame draws the same numbers, whether it is the one being judged or a rival. */
static tk_random frame_random(const tk_gateways *gateways, const tk_radio_frame *frame, int purpose)
{
    return tk_random_stream(gateways->seed ^ frame->sent.start_us,
                            (uint64_t)frame->node << 16 | (uint64_t)purpose);
}

static double faded_dbm(const tk_gateways *gateways, const tk_radio_frame *frame, int gateway, int direction)
{
    tk_random random = frame_random(gateways, frame, 1 + 2 * gateway + direction);
    double fading_db = tk_random_between(&random, 0, TK_FADING_DB);
    fading_db -= tk_random_between(&random, 0, TK_FADING_DB);
    return mean_dbm(gateways->site, frame->node, gateway) + fading_db;
}

/* One of those that every device of the region knows from the start; of one sub-band where there are 64. */
static int channel_of(const tk_gateways *gateways, const tk_radio_frame *frame)
{
    static const int channels[TK_REGION_COUNT] = {3, 3, 8, 8, 2, 2, 2};
    tk_random random = frame_random(gateways, frame, 0);
    return tk_random_below(&random, channels[gateways->region]);
}

static bool is_sending(const tk_gateway_radio *radio, uint64_t start_us, uint64_t end_us)
{
    for (int i = 0; i < TK_DOWNLINKS_REMEMBERED; i++)
        if (radio->downlinks[i].start_us < end_us && start_us < radio->downlinks[i].end_us)
            return true;
    return false;
}

int tk_gateways_hear(tk_gateways *gateways, const tk_radio_frame *frame, const tk_radio_frame *rivals,
                     int rival_count, tk_hearing *hearings)
{
    int count = 0;
    bool collided = false, drowned = false;
    for (int gateway = 0; frame->audible && gateway < gateways->site->gateway_count; gateway++) {
        double dbm = faded_dbm(gateways, frame, gateway, UP), rival_dbm = -INFINITY;
        if (gateways->radios[gateway].dead || dbm < sensitivity_dbm(frame->sent.spreading))
            continue;
        for (const tk_radio_frame *rival = rivals; rival < rivals + rival_count; rival++)
            if (rival->sent.spreading == frame->sent.spreading &&
                channel_of(gateways, rival) == channel_of(gateways, frame))
                rival_dbm = fmax(rival_dbm, faded_dbm(gateways, rival, gateway, UP));
        if (is_sending(&gateways->radios[gateway], frame->sent.start_us, tk_radio_frame_end_us(frame))) {
            drowned = true;
        } else if (dbm < rival_dbm + CAPTURE_DB) {
            collided = true;
        } else {
            int at = count++;
            for (; at && hearings[at - 1].dbm < dbm; at--)
                hearings[at] = hearings[at - 1];
            hearings[at] = (tk_hearing){gateway, dbm};
        }
    }
    gateways->collisions += !count && collided;
    gateways->drowned_by_downlinks += !count && !collided && drowned;
    return count;
}

tk_downlink_fate tk_gateways_answer(tk_gateways *gateways, const tk_radio_frame *frame,
                                    const tk_hearing *hearings, int hearing_count, int bytes)
{
    uint64_t start_us =
        tk_radio_frame_end_us(frame) + TK_SECONDS(frame->sent.is_join ? JOIN_DELAY_S : UPLINK_DELAY_S);
    uint64_t airtime_us = tk_airtime_us(frame->sent.spreading, bytes);
    for (int window = 1; window <= 2; window++, start_us += TK_SECONDS(1)) {
        for (int i = 0; i < hearing_count; i++) {
            tk_gateway_radio *radio = &gateways->radios[hearings[i].gateway];
            if (is_sending(radio, start_us, start_us + airtime_us))
                continue;
            int slot = radio->downlink_count++ % TK_DOWNLINKS_REMEMBERED;
            radio->downlinks[slot].start_us = start_us;
            radio->downlinks[slot].end_us = start_us + airtime_us;
            gateways->downlinks++;
            bool reaches = faded_dbm(gateways, frame, hearings[i].gateway, DOWN) >=
                           sensitivity_dbm(frame->sent.spreading);
            return (tk_downlink_fate){true, reaches ? window : 0};
        }
    }
    gateways->downlinks_dropped++;
    return (tk_downlink_fate){false};
}
