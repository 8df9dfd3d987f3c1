/* What pictures cost: airtime, and their place in front of an alert. */
#include "base/numbers.h"
#include "sim/site/scoring.h"

#define WINDOWS_US TK_MS(2200) /* after an uplink, until the modem is free again */

/* The most in any one period. */
static uint64_t most_picture_airtime_us(const tk_sim *sim, uint64_t period_us)
{
    uint64_t sum_us = 0, most_us = 0;
    const tk_transmission *oldest = sim->transmissions;
    for (const tk_transmission *sent = oldest; sent < sim->transmissions + sim->transmission_count; sent++) {
        sum_us += sent->uplink.kind == TK_UPLINK_PICTURE ? sent->airtime_us : 0;
        for (; oldest->start_us + period_us <= sent->start_us; oldest++)
            sum_us -= oldest->uplink.kind == TK_UPLINK_PICTURE ? oldest->airtime_us : 0;
        most_us = TK_MAX(most_us, sum_us);
    }
    return most_us;
}

/* Those that held the modem between a look and the first try of its alert. */
static int pictures_ahead(const tk_sim *sim, uint64_t look_us)
{
    int count = 0;
    for (int i = TK_MAX(TK_FIRST_FROM(sim->transmissions, sim->transmission_count, look_us) - 1, 0);
         i < sim->transmission_count; i++) {
        const tk_transmission *sent = &sim->transmissions[i];
        if (sent->start_us >= look_us && sent->uplink.kind == TK_UPLINK_ALERT)
            break;
        count += sent->uplink.kind == TK_UPLINK_PICTURE &&
                 sent->start_us + sent->airtime_us + WINDOWS_US > look_us;
    }
    return count;
}

void tk_score_pictures(tk_scoring *scoring)
{
    tk_score *score = &scoring->score;
    for (int node = 0; node < scoring->site->node_count; node++) {
        const tk_sim *sim = tk_fleet_node(scoring->rehearsal->fleet, node);
        double share = (double)most_picture_airtime_us(sim, TK_HOURS(1)) / (double)TK_MS(TK_HOURLY_DUTY_MS);
        if (tk_state_settings(&sim->node.state).fair_use)
            share = fmax(share, (double)most_picture_airtime_us(sim, TK_HOURS(24)) /
                                    (double)TK_MS(TK_DAILY_AIRTIME_MS));
        score->picture_airtime_share = fmax(score->picture_airtime_share, share);
        for (int i = 0; i < sim->transmission_count; i++)
            score->picture_uplinks += sim->transmissions[i].uplink.kind == TK_UPLINK_PICTURE;
        for (const tk_sim_look *look = sim->looks; look < sim->looks + sim->look_count; look++)
            if (look->report.sightings == 1 && look->report.look.seen == TK_SEEN_ELEPHANT)
                score->most_pictures_ahead =
                    TK_MAX(score->most_pictures_ahead, pictures_ahead(sim, look->us));
    }
}
