/* Whether staff were told of each outage that outlasted the time allowed for telling them. That time stands
 * still while nobody could have been told. */
#include "sim/site/scoring.h"

#define PROMPT_US TK_HOURS(1)
#define MUTE_GATEWAY_US TK_HOURS(12)

enum { STATUS_INTERVALS = 2, MISSED_HEARTBEATS = 3 };

typedef struct {
    const char *name, *cause;
    tk_news news;
    int subject; /* -1 for the server */
    tk_spans outages, pauses;
    uint64_t allowed_us;
} part;

static bool is_staff(const tk_person *person)
{
    return person->is_ranger || person->is_maintainer;
}

/* When the station is down, or every channel to staff but `left_out` is cut. */
static tk_spans staff_unreachable(const tk_scoring *scoring, int left_out)
{
    tk_spans all_cut = {0};
    bool any = false;
    for (int channel = 0; channel < scoring->site->config.channel_count; channel++) {
        bool has_staff = false;
        for (int i = 0; i < scoring->site->person_count; i++)
            has_staff |= scoring->site->people[i].channel == channel && is_staff(&scoring->site->people[i]);
        if (!has_staff || channel == left_out)
            continue;
        tk_spans cut = scoring->chain.channels[channel];
        all_cut = any ? tk_spans_intersection(scoring->pool, all_cut, cut) : cut;
        any = true;
    }
    return tk_spans_union(scoring->pool, all_cut, scoring->chain.station);
}

static bool tells_of(const tk_phone_message *message, const part *failed)
{
    /* From the nodes' silence alone, the station cannot know which gateway it is, or whether it is the
     * server. */
    bool of_silence = message->news == TK_NEWS_GATEWAY_FAILS && message->subject < 0;
    if (of_silence)
        return failed->news == TK_NEWS_GATEWAY_FAILS || failed->news == TK_NEWS_SERVER_FAILS;
    if (failed->news == TK_NEWS_SERVER_FAILS)
        return message->news == TK_NEWS_SERVER_FAILS;
    return message->news == failed->news && message->subject == failed->subject;
}

static bool staff_were_told(const tk_scoring *scoring, const part *failed, tk_span span)
{
    for (int person = 0; person < scoring->site->person_count; person++)
        for (const tk_phone_message *message = tk_phone_from(&scoring->phones[person], span.start_us);
             is_staff(&scoring->site->people[person]) && message->us <= span.end_us; message++)
            if (tells_of(message, failed))
                return true;
    return false;
}

/* A running station that stops its heartbeat has the monitor tell somebody. */
static bool heartbeat_stopped(const tk_scoring *scoring, tk_span span)
{
    const tk_rehearsal *rehearsal = scoring->rehearsal;
    if (!rehearsal->heartbeat_count || tk_spans_find(scoring->chain.station, span))
        return false;
    uint64_t gap_us = MISSED_HEARTBEATS * TK_MS(scoring->site->config.heartbeat.interval),
             last_us = span.start_us;
    for (int i = TK_FIRST_FROM(rehearsal->heartbeats_us, rehearsal->heartbeat_count, last_us);
         i < rehearsal->heartbeat_count && rehearsal->heartbeats_us[i] < last_us + gap_us &&
         last_us < span.end_us;
         i++)
        last_us = rehearsal->heartbeats_us[i];
    return last_us + gap_us <= span.end_us;
}

static void score_part(tk_scoring *scoring, part failed)
{
    uint64_t since_us = 0;
    for (int i = 0; i < failed.outages.count; i++) {
        tk_span outage = failed.outages.at[i];
        /* What was said of the last one still holds, if the station could not yet know that it was over. */
        if (i == 0 || tk_spans_elapse(failed.pauses, failed.outages.at[i - 1].end_us, failed.allowed_us) <
                          outage.start_us)
            since_us = outage.start_us;
        uint64_t deadline_us = tk_spans_elapse(failed.pauses, outage.start_us, failed.allowed_us);
        if (deadline_us > outage.end_us)
            continue;
        scoring->score.outages_due++;
        bool site_wide = failed.news == TK_NEWS_SERVICE_FAILS || failed.news == TK_NEWS_SERVER_FAILS;
        if (staff_were_told(scoring, &failed, (tk_span){since_us, deadline_us}) ||
            (site_wide && heartbeat_stopped(scoring, (tk_span){outage.start_us, deadline_us})))
            continue;
        scoring->score.unreported_outages++;
        const tk_episode *fault = failed.news == TK_NEWS_NODE_FAILS
                                      ? tk_scoring_find_fault(scoring, failed.subject, -1,
                                                              (tk_span){outage.start_us, outage.start_us})
                                      : NULL;
        tk_scoring_add_lapse(scoring, (tk_lapse){TK_LAPSE_UNREPORTED_OUTAGE, outage.start_us, failed.name,
                                                 failed.cause, fault});
    }
}

static void score_station(tk_scoring *scoring)
{
    for (int i = 0; i < scoring->chain.station.count; i++) {
        tk_span outage = scoring->chain.station.at[i];
        if (outage.end_us - outage.start_us < PROMPT_US)
            continue;
        if (!scoring->site->config.heartbeat.url) {
            scoring->score.unwatched_station_outages++;
            continue;
        }
        scoring->score.outages_due++;
        if (scoring->rehearsal->heartbeat_count)
            continue;
        scoring->score.unreported_outages++;
        tk_scoring_add_lapse(scoring, (tk_lapse){TK_LAPSE_UNREPORTED_OUTAGE, outage.start_us, "the station",
                                                 "the station never had a heartbeat to stop"});
    }
}

void tk_score_outages(tk_scoring *scoring)
{
    const tk_site *site = scoring->site;
    const tk_chain *chain = &scoring->chain;
    tk_spans no_staff = staff_unreachable(scoring, -1),
             no_news = tk_spans_union(scoring->pool, no_staff, chain->server);
    score_station(scoring);
    score_part(scoring, (part){"the network server", "the network server was out for an hour",
                               TK_NEWS_SERVER_FAILS, -1, chain->server, no_staff, PROMPT_US});
    for (int i = 0; i < site->config.channel_count; i++)
        score_part(scoring, (part){site->config.channels[i].name, "an alert service was out for an hour",
                                   TK_NEWS_SERVICE_FAILS, i, chain->channels[i],
                                   staff_unreachable(scoring, i), PROMPT_US});
    for (int i = 0; i < site->gateway_count; i++) {
        bool prompt = site->gateways[i].has_messages;
        if (chain->gateway_used[i])
            score_part(scoring, (part){site->gateways[i].name,
                                       prompt ? "a gateway was dead for an hour"
                                              : "a gateway was dead for twelve hours",
                                       TK_NEWS_GATEWAY_FAILS, i, chain->gateways[i], no_news,
                                       prompt ? PROMPT_US : MUTE_GATEWAY_US});
    }
    for (int i = 0; i < site->node_count; i++) {
        int minutes =
            tk_state_settings(&tk_fleet_node(scoring->rehearsal->fleet, i)->node.state).status_minutes;
        score_part(scoring, (part){site->nodes[i].name, "a node was out for two status intervals",
                                   TK_NEWS_NODE_FAILS, i, chain->nodes[i].out,
                                   tk_spans_union(scoring->pool, no_staff, chain->nodes[i].stranded),
                                   STATUS_INTERVALS * TK_SECONDS(60 * minutes)});
        scoring->score.dead_pirs += chain->nodes[i].pir_dead.count;
    }
}
