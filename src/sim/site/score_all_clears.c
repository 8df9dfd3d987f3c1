/* Who was reassured wrongly, and who was left waiting. */
#include "base/numbers.h"
#include "sim/site/scoring.h"

#define ALL_CLEAR_US TK_HOURS(1)

static const char *why_wrong(const tk_scoring *scoring, const tk_presence *visit, uint64_t us)
{
    uint64_t sighting_us = scoring->sightings_us[visit - scoring->schedule->visits];
    if (sighting_us > us)
        return "the node had not seen the elephant";
    if (!tk_scoring_alert_arrived(scoring, visit->node, (tk_span){sighting_us, us}))
        return "the node's alert had not got through";
    return "the node's alert had got through";
}

static void score_wrong(tk_scoring *scoring, const tk_presence *visit, uint64_t since_us, int person)
{
    for (const tk_phone_message *message = tk_phone_from(&scoring->phones[person], since_us);
         message->us < visit->end_us; message++) {
        if (message->news != TK_NEWS_ALL_CLEAR)
            continue;
        scoring->score.wrong_all_clears++;
        tk_scoring_add_lapse_at(scoring, TK_LAPSE_WRONG_ALL_CLEAR, visit->node, -1,
                                (tk_span){visit->start_us, message->us},
                                why_wrong(scoring, visit, message->us));
    }
}

/* Whether their last word by `until_us`, of those from `since_us` on, was a warning. */
static bool holds_warning(const tk_phone *phone, uint64_t since_us, uint64_t until_us)
{
    bool holds = false;
    for (const tk_phone_message *message = tk_phone_from(phone, since_us); message->us <= until_us; message++)
        if (message->news == TK_NEWS_ELEPHANT || message->news == TK_NEWS_ALL_CLEAR)
            holds = message->news == TK_NEWS_ELEPHANT;
    return holds;
}

static bool chain_is_whole(const tk_scoring *scoring, const tk_person *who, tk_span span)
{
    bool whole = !tk_spans_find(scoring->chain.channels[who->channel], span);
    for (int node = 0; whole && node < scoring->site->node_count; node++)
        whole = !who->in_range[node] || !(tk_spans_find(scoring->chain.nodes[node].cut, span) ||
                                          tk_spans_find(scoring->chain.nodes[node].blind, span));
    return whole;
}

/* The elephants in a person's range, from their coming until the last has left for an hour. */
typedef struct {
    uint64_t start_us;
    const tk_presence *last;
} stay;

static const char *why_late(const tk_scoring *scoring, const tk_person *who, tk_span hour)
{
    for (int node = 0; node < scoring->site->node_count; node++) {
        const tk_sim *sim = tk_fleet_node(scoring->rehearsal->fleet, node);
        for (int i = TK_FIRST_FROM(sim->looks, sim->look_count,
                                   hour.start_us - TK_MIN(hour.start_us, scoring->quiet_us));
             who->in_range[node] && i < sim->look_count && sim->looks[i].us < hour.end_us; i++) {
            const tk_sim_look *look = &sim->looks[i];
            bool true_sighting = look->trigger && look->trigger->subject == TK_SUBJECT_ELEPHANT;
            if (!look->report.failed && !true_sighting && look->report.look.seen != TK_SEEN_OTHER &&
                look->report.look.seen != TK_SEEN_PERSON)
                return "a node in range took something else for an elephant";
        }
    }
    return "the station had no evidence, or held it back";
}

static void score_due(tk_scoring *scoring, stay herd, int person)
{
    const tk_person *who = &scoring->site->people[person];
    const tk_phone *phone = &scoring->phones[person];
    tk_span hour = {herd.last->end_us, herd.last->end_us + ALL_CLEAR_US};
    if (!holds_warning(phone, herd.start_us, hour.start_us + TK_WARNING_US))
        return;
    if (!chain_is_whole(scoring, who, hour)) {
        scoring->score.all_clears_excused++;
        return;
    }
    scoring->score.all_clears_due++;
    const tk_phone_message *message = tk_phone_from(phone, hour.start_us);
    while (message->us <= hour.end_us && message->news != TK_NEWS_ALL_CLEAR)
        message++;
    if (message->us <= hour.end_us)
        scoring->score.all_clears_in_time++;
    else
        tk_scoring_add_lapse_at(scoring, TK_LAPSE_LATE_ALL_CLEAR, herd.last->node, who->channel, hour,
                                why_late(scoring, who, hour));
}

void tk_score_all_clears(tk_scoring *scoring)
{
    const tk_site *site = scoring->site;
    const tk_schedule *schedule = scoring->schedule;
    stay *stays = TK_NEW(scoring->pool, stay, site->person_count);
    for (const tk_presence *visit = schedule->visits; visit < schedule->visits + schedule->visit_count;
         visit++) {
        for (int person = 0; person < site->person_count; person++) {
            stay *own = &stays[person];
            if (own->last && visit->start_us > own->last->end_us + ALL_CLEAR_US) {
                score_due(scoring, *own, person);
                own->last = NULL;
            }
            if (!site->people[person].in_range[visit->node])
                continue;
            score_wrong(scoring, visit,
                        own->last ? TK_MAX(own->last->end_us, visit->start_us) : visit->start_us, person);
            if (!own->last)
                *own = (stay){visit->start_us, visit};
            else if (visit->end_us > own->last->end_us)
                own->last = visit;
        }
    }
    for (int person = 0; person < site->person_count; person++)
        if (stays[person].last)
            score_due(scoring, stays[person], person);
    for (int i = 0; i < scoring->rehearsal->arrival_count; i++)
        scoring->score.all_clears_sent += scoring->rehearsal->arrivals[i].news == TK_NEWS_ALL_CLEAR;
}
