#include "sim/outcome.h"

#include "base/numbers.h"
#include "sim/times.h"

/* The first to arrive that tells of the look. */
static const tk_transmission *find_alert(const tk_sim *sim, const tk_sim_look *look)
{
    for (int i = TK_FIRST_FROM(sim->transmissions, sim->transmission_count, look->us);
         i < sim->transmission_count; i++) {
        const tk_transmission *sent = &sim->transmissions[i];
        if (sent->arrived && sent->uplink.kind == TK_UPLINK_ALERT &&
            tk_alert_visit(&sent->uplink.alert) == look->report.visit &&
            sent->uplink.alert.sightings >= look->report.sightings)
            return sent;
    }
    return NULL;
}

static bool shows_elephant(const tk_sim_look *look)
{
    return look->trigger && look->trigger->subject == TK_SUBJECT_ELEPHANT;
}

/* Takes the visit that opens with look `first`. */
static void add_visit(tk_pool *pool, tk_outcome *outcome, const tk_sim *sim, int first)
{
    const tk_sim_look *opening = &sim->looks[first], *last = opening;
    bool is_true = shows_elephant(opening);
    for (int i = first + 1; i < sim->look_count && sim->looks[i].report.sightings != 1; i++) {
        if (sim->looks[i].report.sightings) {
            last = &sim->looks[i];
            is_true |= shows_elephant(last);
        }
    }
    outcome->visits++;
    outcome->false_visits += !is_true;
    outcome->visits_missing += !find_alert(sim, last);
    const tk_transmission *sent = find_alert(sim, opening);
    if (sent && opening->trigger && opening->report.triggered)
        *TK_APPEND(pool, outcome->delays_s, outcome->delay_count) =
            (double)(sent->start_us + sent->airtime_us - opening->trigger->us) / 1e6;
}

static void add_transmissions(tk_outcome *outcome, const tk_sim *sim)
{
    uint8_t lost = 0;
    for (int i = 0; i < sim->transmission_count; i++) {
        const tk_transmission *transmission = &sim->transmissions[i];
        outcome->airtime_s += transmission->airtime_us / 1e6;
        outcome->uplinks_arrived += transmission->arrived && transmission->uplink.kind;
        if (transmission->arrived && transmission->uplink.kind == TK_UPLINK_STATUS) {
            const tk_status *status = &transmission->uplink.status;
            outcome->faults_reported |= status->faults;
            outcome->losses_reported += (uint8_t)(status->alerts_lost - lost);
            lost = status->alerts_lost;
        }
    }
    outcome->transmissions += sim->transmission_count;
    outcome->busiest_day_s = TK_MAX(outcome->busiest_day_s, sim->air.busiest_day_us / 1e6);
    outcome->most_confirmed = TK_MAX(outcome->most_confirmed, sim->air.most_confirmed);
}

/* Each elephant that came counts, whether or not the node looked. */
static void add_elephants(tk_outcome *outcome, const tk_sim *sim)
{
    for (int i = 0; i < sim->next_trigger; i++)
        outcome->elephants_shown += sim->setup.triggers[i].subject == TK_SUBJECT_ELEPHANT;
    const tk_trigger *looked_at = NULL, *found = NULL;
    for (const tk_sim_look *look = sim->looks; look < sim->looks + sim->look_count; look++) {
        if (!shows_elephant(look) || look->report.failed)
            continue;
        outcome->elephants_looked_at += look->trigger != looked_at;
        looked_at = look->trigger;
        if (look->report.look.seen == TK_SEEN_ELEPHANT) {
            outcome->elephants_found += look->trigger != found;
            found = look->trigger;
        }
    }
}

void tk_outcome_add(tk_pool *pool, tk_outcome *outcome, const tk_sim *sim)
{
    outcome->triggers += sim->next_trigger;
    outcome->alerts_waiting += sim->node.state.saved.queued;
    for (int i = 0; i < sim->look_count; i++) {
        const tk_look_report *report = &sim->looks[i].report;
        if (report->sightings == 1 && !report->look.doubt)
            add_visit(pool, outcome, sim, i);
        if (!report->triggered)
            continue;
        outcome->looks++;
        outcome->failed_looks += report->failed;
        outcome->frames += report->failed ? 0 : report->look.frames;
        outcome->scenery += !report->failed && report->look.seen == TK_SEEN_SCENERY;
    }
    add_transmissions(outcome, sim);
    add_elephants(outcome, sim);
    tk_delays_sort(outcome->delays_s, outcome->delay_count);
}

double tk_outcome_delay_s(const tk_outcome *outcome, double quantile)
{
    return tk_delays_quantile(outcome->delays_s, outcome->delay_count, quantile);
}
