#include "sim/site/scoring.h"

#include "base/numbers.h"

enum { RECENT_LAPSES = 64 };

tk_scoring tk_scoring_make(tk_pool *pool, const tk_rehearsal *rehearsal)
{
    const tk_rehearsal_plan *plan = rehearsal->plan;
    const tk_site *site = plan->site;
    tk_scoring scoring = {pool,
                          rehearsal,
                          site,
                          plan->schedule,
                          tk_chain_make(pool, site, plan->schedule, &plan->hardware),
                          TK_NEW(pool, tk_phone, site->person_count),
                          TK_MAX(TK_MS(site->config.quiet), TK_SECONDS(TK_VISIT_QUIET_S)),
                          TK_NEW(pool, uint64_t, plan->schedule->visit_count),
                          {.people = TK_NEW(pool, tk_person_score, site->person_count),
                           .nodes = TK_NEW(pool, tk_node_score, site->node_count)}};
    for (int i = 0; i < rehearsal->arrival_count; i++) {
        tk_phone *phone = &scoring.phones[rehearsal->arrivals[i].person];
        *TK_APPEND(pool, phone->at, phone->count) = rehearsal->arrivals[i];
    }
    for (int person = 0; person < site->person_count; person++) {
        tk_phone *phone = &scoring.phones[person];
        *TK_APPEND(pool, phone->at, phone->count) = (tk_phone_message){TK_NEVER, person, TK_NEWS_OTHER};
    }
    return scoring;
}

const tk_phone_message *tk_phone_from(const tk_phone *phone, uint64_t us)
{
    return phone->at + TK_FIRST_FROM(phone->at, phone->count, us);
}

void tk_scoring_add_lapse(tk_scoring *scoring, tk_lapse lapse)
{
    tk_score *score = &scoring->score;
    for (int i = score->lapse_count - 1; i >= TK_MAX(score->lapse_count - RECENT_LAPSES, 0); i--) {
        tk_lapse *like = &score->lapses[i];
        if (like->kind == lapse.kind && like->us == lapse.us && like->where == lapse.where &&
            like->cause == lapse.cause) {
            like->people += lapse.people;
            return;
        }
    }
    *TK_APPEND(scoring->pool, score->lapses, score->lapse_count) = lapse;
}

static bool lies_between(const tk_scoring *scoring, const tk_episode *episode, int node, int channel)
{
    if (episode->fault < TK_SIM_FAULT_GATEWAY)
        return episode->target == node;
    if (episode->fault == TK_SIM_FAULT_GATEWAY)
        return tk_link_margin_db(scoring->site, node, episode->target,
                                 scoring->rehearsal->plan->hardware.spreading) > -TK_FADING_DB;
    return episode->fault != TK_SIM_FAULT_SERVICE || episode->target == channel;
}

const tk_episode *tk_scoring_find_fault(const tk_scoring *scoring, int node, int channel, tk_span span)
{
    const tk_sim_setup *hardware = &scoring->rehearsal->plan->hardware;
    const tk_episode *found = NULL, *end = scoring->schedule->episodes + scoring->schedule->episode_count;
    bool found_stops = false;
    for (const tk_episode *e = scoring->schedule->episodes; e < end && e->start_us <= span.end_us; e++) {
        if (e->end_us + TK_WARNING_US < span.start_us || !lies_between(scoring, e, node, channel))
            continue;
        bool stops = tk_episode_cuts(e, hardware) || tk_episode_blinds(e, hardware);
        if (stops || !found_stops) {
            found = e;
            found_stops = stops;
        }
    }
    return found;
}

void tk_scoring_add_lapse_at(tk_scoring *scoring, tk_lapse_kind kind, int node, int channel, tk_span span,
                             const char *cause)
{
    tk_scoring_add_lapse(scoring, (tk_lapse){kind, span.start_us, scoring->site->nodes[node].name, cause,
                                             tk_scoring_find_fault(scoring, node, channel, span), 1});
}

bool tk_scoring_alert_arrived(const tk_scoring *scoring, int node, tk_span span)
{
    const tk_sim *sim = tk_fleet_node(scoring->rehearsal->fleet, node);
    for (int i = TK_FIRST_FROM(sim->transmissions, sim->transmission_count, span.start_us);
         i < sim->transmission_count && sim->transmissions[i].start_us < span.end_us; i++)
        if (sim->transmissions[i].arrived && sim->transmissions[i].uplink.kind == TK_UPLINK_ALERT)
            return true;
    return false;
}
