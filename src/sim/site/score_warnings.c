/* Who was owed a warning and when it came, and who got one for nothing. */
#include "base/numbers.h"
#include "sim/site/scoring.h"

#define LOOK_US TK_SECONDS(10) /* a look that ends this long after the elephants left may have seen them */

static const char *why_unseen(const tk_scoring *scoring, const tk_presence *visit, unsigned verdicts)
{
    const tk_node_chain *chain = &scoring->chain.nodes[visit->node];
    tk_span span = {visit->start_us, visit->end_us};
    if (verdicts >> TK_SEEN_SCENERY & 1)
        return "the node took it for scenery";
    if (verdicts >> TK_SEEN_POSSIBLE & 1)
        return "the node was in doubt";
    if (verdicts)
        return "the model missed it";
    if (tk_spans_find(chain->blind, span))
        return "the node had no camera or power";
    if (tk_spans_find(chain->pir_dead, span))
        return "the PIR was dead";
    return "the node did not look";
}

/* Gives the time of the first look that found the visit, or TK_NEVER and the cause. */
static uint64_t find_sighting(const tk_scoring *scoring, const tk_presence *visit, const char **cause)
{
    const tk_sim *sim = tk_fleet_node(scoring->rehearsal->fleet, visit->node);
    unsigned verdicts = 0;
    for (int i = TK_FIRST_FROM(sim->looks, sim->look_count, visit->start_us);
         i < sim->look_count && sim->looks[i].us < visit->end_us + LOOK_US; i++) {
        const tk_look_report *report = &sim->looks[i].report;
        if (!report->failed && report->look.seen == TK_SEEN_ELEPHANT)
            return sim->looks[i].us;
        verdicts |= report->failed ? 0 : 1u << report->look.seen;
    }
    *cause = why_unseen(scoring, visit, verdicts);
    return TK_NEVER;
}

/* When the person first holds a warning for the node, from the sighting on. One that arrived after `since_us`
 * still stands, unless something has taken it back. */
static uint64_t warned_us(const tk_phone *phone, int node, uint64_t since_us, uint64_t sighting_us,
                          uint64_t until_us)
{
    bool stands = false;
    const tk_phone_message *message = tk_phone_from(phone, since_us);
    for (; message->us <= sighting_us; message++) {
        if (message->news == TK_NEWS_ELEPHANT && message->subject == node)
            stands = true;
        else if (message->news == TK_NEWS_ALL_CLEAR || message->news == TK_NEWS_FALSE_ALARM)
            stands = false;
    }
    if (stands)
        return sighting_us;
    while (message->us <= until_us && !(message->news == TK_NEWS_ELEPHANT && message->subject == node))
        message++;
    return message->us <= until_us ? message->us : TK_NEVER;
}

typedef struct {
    const tk_presence *visit;
    uint64_t since_us, sighting_us;
} sighting;

static bool ranger_was_told(const tk_scoring *scoring, const sighting *seen, uint64_t deadline_us)
{
    for (int person = 0; person < scoring->site->person_count; person++)
        if (scoring->site->people[person].is_ranger &&
            warned_us(&scoring->phones[person], seen->visit->node, seen->since_us, seen->sighting_us,
                      deadline_us) != TK_NEVER)
            return true;
    return false;
}

static const char *why_late(const tk_scoring *scoring, const sighting *seen, uint64_t deadline_us, bool came)
{
    int node = seen->visit->node;
    if (!scoring->chain.nodes[node].has_gateway)
        return "no gateway is in reach of the node";
    if (!tk_scoring_alert_arrived(scoring, node, (tk_span){seen->sighting_us, deadline_us}))
        return "the node's alert did not get through in time";
    tk_span soon = {seen->sighting_us, seen->sighting_us + TK_WARNING_US};
    if (!tk_site_has_own_broker(scoring->site) &&
        (tk_spans_find(scoring->chain.station, soon) || tk_spans_find(scoring->chain.server, soon)))
        return "the station was away, and the network server kept nothing for it";
    return came ? "the alert got through, but the warning came late"
                : "the alert got through, but no warning came";
}

static bool score_warning(tk_scoring *scoring, const sighting *seen, int person)
{
    const tk_person *who = &scoring->site->people[person];
    tk_score *score = &scoring->score;
    int node = seen->visit->node;
    uint64_t stale_us = TK_MS(scoring->site->config.stale);
    uint64_t deadline_us =
        tk_chain_whole_us(&scoring->chain, node, person, seen->sighting_us, TK_WARNING_US) + TK_WARNING_US;
    uint64_t us =
        warned_us(&scoring->phones[person], node, seen->since_us, seen->sighting_us, deadline_us + stale_us);
    bool left_to_rangers = us > deadline_us && deadline_us - seen->sighting_us > stale_us &&
                           ranger_was_told(scoring, seen, deadline_us);
    bool in_time = us <= deadline_us || left_to_rangers;
    score->left_to_rangers += left_to_rangers;
    if (us == seen->sighting_us)
        score->already_warned++;
    else
        *TK_APPEND(scoring->pool, score->delays_s, score->delay_count) =
            us == TK_NEVER ? INFINITY : (double)(us - seen->sighting_us) / 1e6;
    score->warnings_due++, score->nodes[node].due++, score->people[person].due++;
    if (in_time) {
        score->warned_in_time++, score->nodes[node].in_time++, score->people[person].in_time++;
        return true;
    }
    score->people[person].cause = why_late(scoring, seen, deadline_us, us != TK_NEVER);
    tk_scoring_add_lapse_at(scoring, TK_LAPSE_LATE_WARNING, node, who->channel,
                            (tk_span){seen->sighting_us, deadline_us}, score->people[person].cause);
    return false;
}

static void score_unseen(tk_scoring *scoring, const tk_presence *visit, const char *cause)
{
    tk_lapse lapse = {
        TK_LAPSE_UNSEEN_VISIT, visit->start_us, scoring->site->nodes[visit->node].name, cause,
        tk_scoring_find_fault(scoring, visit->node, -1, (tk_span){visit->start_us, visit->end_us})};
    if (lapse.fault && lapse.fault->fault >= TK_SIM_FAULT_GATEWAY)
        lapse.fault = NULL;
    for (int person = 0; person < scoring->site->person_count; person++) {
        tk_person_score *own = &scoring->score.people[person];
        if (!scoring->site->people[person].in_range[visit->node])
            continue;
        lapse.people++, own->unseen++;
        if (own->in_time == own->due)
            own->cause = cause;
    }
    tk_scoring_add_lapse(scoring, lapse);
}

/* True if it was seen, and every villager in range was warned in time. */
static bool score_visit(tk_scoring *scoring, const tk_presence *visit, uint64_t since_us)
{
    const char *cause = NULL;
    sighting seen = {visit, since_us, find_sighting(scoring, visit, &cause)};
    scoring->sightings_us[visit - scoring->schedule->visits] = seen.sighting_us;
    scoring->score.visits++, scoring->score.nodes[visit->node].visits++;
    if (seen.sighting_us == TK_NEVER) {
        score_unseen(scoring, visit, cause);
        return false;
    }
    scoring->score.visits_seen++, scoring->score.nodes[visit->node].seen++;
    bool villagers_warned = true;
    for (int person = 0; person < scoring->site->person_count; person++)
        if (scoring->site->people[person].in_range[visit->node] && !score_warning(scoring, &seen, person))
            villagers_warned &= !scoring->site->people[person].is_villager;
    return villagers_warned;
}

/* A villager's warning is false if the node's latest sighting before it had no elephant in view. */
static void score_false_warnings(tk_scoring *scoring, const tk_spans *presences)
{
    const tk_rehearsal *rehearsal = scoring->rehearsal;
    uint64_t *counted_us = TK_NEW(scoring->pool, uint64_t, scoring->site->node_count);
    for (const tk_phone_message *m = rehearsal->arrivals; m < rehearsal->arrivals + rehearsal->arrival_count;
         m++) {
        if (m->news != TK_NEWS_ELEPHANT || m->subject < 0 || !scoring->site->people[m->person].is_villager)
            continue;
        const tk_sim *sim = tk_fleet_node(rehearsal->fleet, m->subject);
        int i = TK_FIRST_FROM(sim->looks, sim->look_count, m->us) - 1;
        while (i > 0 && (sim->looks[i].report.failed || (sim->looks[i].report.look.seen != TK_SEEN_ELEPHANT &&
                                                         sim->looks[i].report.look.seen != TK_SEEN_POSSIBLE)))
            i--;
        uint64_t us = i < 0 ? m->us : sim->looks[i].us;
        if (tk_spans_find(presences[m->subject], (tk_span){us - TK_MIN(us, scoring->quiet_us), m->us}))
            continue;
        if (!counted_us[m->subject] || us - counted_us[m->subject] > scoring->quiet_us) {
            scoring->score.false_warnings++;
            counted_us[m->subject] = us;
        }
        const tk_trigger *trigger = i < 0 ? NULL : sim->looks[i].trigger;
        static const char *const causes[TK_SUBJECT_COUNT] = {
            [TK_SUBJECT_ELEPHANT] = "an elephant was leaving",
            [TK_SUBJECT_HUMAN] = "people were in view",
            [TK_SUBJECT_LIVESTOCK] = "other animals were in view",
            [TK_SUBJECT_NONE] = "nothing was in view"};
        tk_scoring_add_lapse(scoring,
                             (tk_lapse){TK_LAPSE_FALSE_WARNING, counted_us[m->subject],
                                        scoring->site->nodes[m->subject].name,
                                        causes[trigger ? trigger->subject : TK_SUBJECT_NONE], NULL, 1});
    }
}

void tk_score_warnings(tk_scoring *scoring)
{
    const tk_schedule *schedule = scoring->schedule;
    tk_pool *pool = scoring->pool;
    tk_spans *presences = TK_NEW(pool, tk_spans, scoring->site->node_count);
    uint64_t *since_us = TK_NEW(pool, uint64_t, scoring->site->node_count);
    bool *passed = TK_NEW(pool, bool, schedule->herd_count),
         *warned = TK_NEW(pool, bool, schedule->herd_count);
    for (const tk_presence *visit = schedule->visits; visit < schedule->visits + schedule->visit_count;
         visit++) {
        int node = visit->node;
        tk_span span = {visit->start_us, visit->end_us},
                before = {visit->start_us - TK_MIN(visit->start_us, scoring->quiet_us), visit->start_us};
        if (!tk_spans_find(presences[node], before))
            since_us[node] = before.start_us;
        tk_spans_add(pool, &presences[node], span);
        const tk_node_chain *chain = &scoring->chain.nodes[node];
        passed[visit->herd] |= !tk_spans_find(chain->out, span) && !tk_spans_find(chain->pir_dead, span);
        warned[visit->herd] |= score_visit(scoring, visit, since_us[node]);
    }
    for (int herd = 0; herd < schedule->herd_count; herd++) {
        scoring->score.herds += passed[herd];
        scoring->score.herds_warned += passed[herd] && warned[herd];
    }
    score_false_warnings(scoring, presences);
}
