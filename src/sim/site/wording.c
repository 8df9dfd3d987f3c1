#include "sim/site/wording.h"

#include <string.h>

#define WEAK_MARGIN_DB 3.0 /* an eighth of the frames fade out */

const tk_lapse_names tk_lapse_words[TK_LAPSE_COUNT] = {
    [TK_LAPSE_UNSEEN_VISIT] = {"unseen_visits", "Visits that the node did not see"},
    [TK_LAPSE_LATE_WARNING] = {"late_warnings", "Warnings that came late or never"},
    [TK_LAPSE_FALSE_WARNING] = {"false_warnings", "Warnings of no elephant"},
    [TK_LAPSE_WRONG_ALL_CLEAR] = {"wrong_all_clears", "All-clears with an elephant in view"},
    [TK_LAPSE_LATE_ALL_CLEAR] = {"late_all_clears", "All-clears that came late or never"},
    [TK_LAPSE_UNREPORTED_OUTAGE] = {"unreported_outages", "Outages that nobody was told of in time"},
};

tk_phrase tk_phrase_time(const tk_rehearsal_plan *plan, uint64_t us)
{
    tk_phrase phrase;
    char clock[16];
    snprintf(phrase.text, sizeof phrase.text, "%s %d, %s", us % TK_HOURS(24) < TK_NIGHT_US ? "night" : "day",
             (int)(us / TK_HOURS(24)) + 1,
             tk_time_format((plan->site->start_us + (int64_t)us) / 1000, "%H:%M:%S", clock, sizeof clock));
    return phrase;
}

tk_phrase tk_phrase_share(int part, int whole)
{
    tk_phrase phrase = {"-"};
    if (whole)
        snprintf(phrase.text, sizeof phrase.text, "%g%%", floor(10000.0 * part / whole) / 100);
    return phrase;
}

tk_cause_count *tk_count_causes(tk_pool *pool, const tk_score *score, tk_lapse_kind kind, int *count)
{
    tk_cause_count *causes = NULL;
    *count = 0;
    for (const tk_lapse *lapse = score->lapses; lapse < score->lapses + score->lapse_count; lapse++) {
        if (lapse->kind != kind)
            continue;
        int at = 0;
        while (at < *count && strcmp(causes[at].cause, lapse->cause) != 0)
            at++;
        if (at == *count)
            TK_APPEND(pool, causes, *count)->cause = lapse->cause;
        tk_cause_count counted = {lapse->cause, causes[at].times + 1, causes[at].people + lapse->people};
        for (; at && causes[at - 1].times < counted.times; at--)
            causes[at] = causes[at - 1];
        causes[at] = counted;
    }
    return causes;
}

typedef struct {
    tk_pool *pool;
    const char **lines;
    int count;
} remarks;

#define REMARK(list, ...) \
    (*TK_APPEND((list)->pool, (list)->lines, (list)->count) = tk_pool_printf((list)->pool, __VA_ARGS__))

static void remark_on_nodes(remarks *list, const tk_site *site, int spreading)
{
    for (int node = 0; node < site->node_count; node++) {
        double margin_db = tk_best_margin_db(site, node, spreading);
        bool warns_villager = false;
        for (int i = 0; i < site->person_count; i++)
            warns_villager |= site->people[i].is_villager && site->people[i].in_range[node];
        if (margin_db <= -TK_FADING_DB)
            REMARK(list, "No gateway is in reach of %s, so it warns nobody.", site->nodes[node].name);
        else if (margin_db < WEAK_MARGIN_DB)
            REMARK(list, "%s is at the edge of its gateway's reach, and many of its frames are lost.",
                   site->nodes[node].name);
        if (!warns_villager)
            REMARK(list, "No villager is in range of %s.", site->nodes[node].name);
    }
}

static void remark_on_people(remarks *list, const tk_site *site)
{
    int staff_channel = -1, out_of_range = 0;
    bool two_channels = false, has_ranger = false;
    for (const tk_person *person = site->people; person < site->people + site->person_count; person++) {
        out_of_range += tk_site_is_out_of_range(site, (int)(person - site->people));
        has_ranger |= person->is_ranger;
        if (!person->is_ranger && !person->is_maintainer)
            continue;
        two_channels |=
            (staff_channel >= 0 && staff_channel != person->channel) || person->fallback_channel >= 0;
        staff_channel = person->channel;
    }
    if (out_of_range)
        REMARK(list, "%d %s out of range of every node, and will never be warned.", out_of_range,
               out_of_range == 1 ? "contact is" : "contacts are");
    if (!has_ranger)
        REMARK(list, "There is no ranger to hear of doubtful and old sightings.");
    if (staff_channel >= 0 && !two_channels && tk_site_is_service(site, staff_channel))
        REMARK(list, "All staff use the channel %s, so they cannot be told when it fails.",
               site->config.channels[staff_channel].name);
}

const char **tk_site_remarks(tk_pool *pool, const tk_rehearsal_plan *plan)
{
    const tk_site *site = plan->site;
    remarks list = {pool};
    remark_on_nodes(&list, site, plan->hardware.spreading);
    remark_on_people(&list, site);
    if (!site->config.heartbeat.url)
        REMARK(&list, "There is no [heartbeat], so nobody would know that the station is down.");
    if (!tk_site_has_own_broker(site))
        REMARK(&list, "This network server keeps nothing for a station that is away, and passes on no "
                      "gateway's messages.");
    if (site->by_webhook && !site->config.network.url)
        REMARK(&list,
               "There is no [network] url, so the station may take hours to notice that the server is down.");
    if (site->server_assumed)
        REMARK(&list, "No network server is configured, so %s by MQTT is assumed.",
               site->server == TK_SERVER_TTS ? "The Things Stack" : "ChirpStack");
    if (site->gateway_assumed)
        REMARK(&list, "No gateway is listed, so one that hears every node is assumed.");
    *TK_APPEND(pool, list.lines, list.count) = NULL;
    return list.lines;
}
