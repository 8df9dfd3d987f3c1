#include "sim/site/account.h"

#include "base/numbers.h"
#include "sim/site/wording.h"

#define PROMPT_S 10.0
#define MONTH_NIGHTS 30.0

static int nights(const tk_rehearsal *rehearsal)
{
    return (int)(rehearsal->plan->schedule->length_us / TK_HOURS(24));
}

static int prompt_warnings(const tk_score *score)
{
    int count = 0;
    while (count < score->delay_count && score->delays_s[count] <= PROMPT_S)
        count++;
    return count;
}

static double delay_s(const tk_score *score, double quantile)
{
    return tk_delays_quantile(score->delays_s, score->delay_count, quantile);
}

static void print_causes(const tk_score *score, tk_lapse_kind kind, const char *word, FILE *stream)
{
    tk_pool pool = {0};
    int count;
    const tk_cause_count *causes = tk_count_causes(&pool, score, kind, &count);
    for (int i = 0; i < count; i++) {
        fprintf(stream, "%16d %s: %s", causes[i].times, word, causes[i].cause);
        fprintf(stream, causes[i].people ? " (%d people in all)\n" : "\n", causes[i].people);
    }
    tk_pool_free(&pool);
}

void tk_account_print(const tk_rehearsal *rehearsal, const tk_score *s, FILE *stream)
{
    const tk_site *site = rehearsal->plan->site;
    fprintf(stream, "nodes %d, gateways %d, people %d, nights %d, faults %d\n", site->node_count,
            site->gateway_count, site->person_count, nights(rehearsal),
            rehearsal->plan->schedule->episode_count);
    fprintf(stream, "visits       %d seen of %d\n", s->visits_seen, s->visits);
    print_causes(s, TK_LAPSE_UNSEEN_VISIT, "unseen", stream);
    fprintf(stream, "warnings     %d in time of %d due (%s); %s of new ones within %g s\n", s->warned_in_time,
            s->warnings_due, tk_phrase_share(s->warned_in_time, s->warnings_due).text,
            tk_phrase_share(prompt_warnings(s), s->delay_count).text, PROMPT_S);
    print_causes(s, TK_LAPSE_LATE_WARNING, "late", stream);
    fprintf(stream, "herds        %d warned of in time, of %d that passed a working node\n", s->herds_warned,
            s->herds);
    if (s->counting_looks)
        fprintf(stream, "counts       within one animal in %s of %d looks\n",
                tk_phrase_share(s->counts_within_one, s->counting_looks).text, s->counting_looks);
    fprintf(stream, "false alarms %d reached villagers, or %.1f a month\n", s->false_warnings,
            s->false_warnings * MONTH_NIGHTS / nights(rehearsal));
    print_causes(s, TK_LAPSE_FALSE_WARNING, "false", stream);
    fprintf(stream, "all-clears   %d in time of %d due (%s); %d wrong of %d sent\n", s->all_clears_in_time,
            s->all_clears_due, tk_phrase_share(s->all_clears_in_time, s->all_clears_due).text,
            s->wrong_all_clears, s->all_clears_sent);
    print_causes(s, TK_LAPSE_WRONG_ALL_CLEAR, "wrong", stream);
    print_causes(s, TK_LAPSE_LATE_ALL_CLEAR, "late", stream);
    fprintf(stream, "outages      %d unreported of %d long enough; %d dead PIRs apart\n",
            s->unreported_outages, s->outages_due, s->dead_pirs);
    print_causes(s, TK_LAPSE_UNREPORTED_OUTAGE, "untold", stream);
    fprintf(stream,
            "air          %d uplinks and %d downlinks; %d lost in collisions, %d while a gateway sent\n",
            s->outcome.transmissions, rehearsal->gateways->downlinks, rehearsal->gateways->collisions,
            rehearsal->gateways->drowned_by_downlinks);
    fprintf(stream,
            "pictures     %d uplinks; at most %.0f%% of the allowed airtime, and %d ahead of an alert\n",
            s->picture_uplinks, 100 * s->picture_airtime_share, s->most_pictures_ahead);
    tk_pool pool = {0};
    for (const char **remark = tk_site_remarks(&pool, rehearsal->plan); *remark; remark++)
        fprintf(stream, "%s\n", *remark);
    tk_pool_free(&pool);
    fputs(TK_REHEARSAL_IS_MODELLED "\n", stream);
}

static json_t *lapses_json(const tk_rehearsal *rehearsal, const tk_score *score, tk_lapse_kind kind)
{
    json_t *list = json_array();
    for (const tk_lapse *lapse = score->lapses; lapse < score->lapses + score->lapse_count; lapse++)
        if (lapse->kind == kind)
            json_array_append_new(list, json_pack("{sf ss ss ss ss* si}", "seconds", (double)lapse->us / 1e6,
                                                  "when", tk_phrase_time(rehearsal->plan, lapse->us).text,
                                                  "where", lapse->where, "cause", lapse->cause, "fault",
                                                  lapse->fault ? tk_episode_text(lapse->fault) : NULL,
                                                  "people", lapse->people));
    return list;
}

json_t *tk_account_json(const tk_rehearsal *rehearsal, const tk_score *s)
{
    const tk_site *site = rehearsal->plan->site;
    const struct {
        const char *key;
        int value;
    } counts[] = {
        {"nodes", site->node_count},
        {"gateways", site->gateway_count},
        {"people", site->person_count},
        {"nights", nights(rehearsal)},
        {"faults", rehearsal->plan->schedule->episode_count},
        {"warnings_due", s->warnings_due},
        {"warned_in_time", s->warned_in_time},
        {"wrong_all_clears", s->wrong_all_clears},
        {"all_clears_due", s->all_clears_due},
        {"all_clears_in_time", s->all_clears_in_time},
        {"unreported_outages", s->unreported_outages},
        {"already_warned", s->already_warned},
        {"left_to_rangers", s->left_to_rangers},
        {"new_warnings_due", s->delay_count},
        {"new_warnings_within_10_s", prompt_warnings(s)},
        {"visits", s->visits},
        {"visits_seen", s->visits_seen},
        {"all_clears_sent", s->all_clears_sent},
        {"all_clears_with_chain_cut", s->all_clears_excused},
        {"outages_due", s->outages_due},
        {"dead_pirs", s->dead_pirs},
        {"unwatched_station_outages", s->unwatched_station_outages},
        {"herds", s->herds},
        {"herds_warned_in_time", s->herds_warned},
        {"false_warnings", s->false_warnings},
        {"counting_looks", s->counting_looks},
        {"counts_within_one", s->counts_within_one},
        {"looks", s->outcome.looks},
        {"uplinks", s->outcome.transmissions},
        {"downlinks", rehearsal->gateways->downlinks},
        {"collisions", rehearsal->gateways->collisions},
        {"lost_while_gateway_sent", rehearsal->gateways->drowned_by_downlinks},
        {"downlinks_dropped", rehearsal->gateways->downlinks_dropped},
        {"picture_uplinks", s->picture_uplinks},
        {"most_pictures_ahead_of_an_alert", s->most_pictures_ahead},
    };
    tk_pool pool = {0};
    json_t *json = json_object(), *unseen = json_object(), *remarks = json_array(), *lapses = json_object();
    for (int i = 0; i < TK_COUNT(counts); i++)
        json_object_set_new(json, counts[i].key, json_integer(counts[i].value));
    int cause_count;
    const tk_cause_count *causes = tk_count_causes(&pool, s, TK_LAPSE_UNSEEN_VISIT, &cause_count);
    for (int i = 0; i < cause_count; i++)
        json_object_set_new(unseen, causes[i].cause, json_integer(causes[i].times));
    for (const char **remark = tk_site_remarks(&pool, rehearsal->plan); *remark; remark++)
        json_array_append_new(remarks, json_string(*remark));
    for (int kind = 0; kind < TK_LAPSE_COUNT; kind++)
        json_object_set_new(lapses, tk_lapse_words[kind].key, lapses_json(rehearsal, s, kind));
    json_object_update_new(json, json_pack("{sf sf s{so? so?} so so so}", "picture_airtime_share",
                                           s->picture_airtime_share, "false_warnings_a_month",
                                           s->false_warnings * MONTH_NIGHTS / nights(rehearsal),
                                           "warning_delay_s", "median", json_real(delay_s(s, 0.5)),
                                           "99th_percentile", json_real(delay_s(s, 0.99)), "visits_unseen",
                                           unseen, "remarks", remarks, "lapses", lapses));
    tk_pool_free(&pool);
    return json;
}
