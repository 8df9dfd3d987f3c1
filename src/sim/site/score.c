#include "base/numbers.h"
#include "sim/site/scoring.h"

#include <stdlib.h>
#include <string.h>

static int by_time(const void *a, const void *b)
{
    const tk_lapse *first = a, *second = b;
    if (first->us != second->us)
        return first->us < second->us ? -1 : 1;
    return first->kind != second->kind ? (int)first->kind - (int)second->kind
                                       : strcmp(first->cause, second->cause);
}

static void score_counts(tk_score *score, const tk_sim *sim)
{
    for (const tk_sim_look *look = sim->looks; look < sim->looks + sim->look_count; look++) {
        const tk_look *found = &look->report.look;
        if (look->report.failed || found->seen != TK_SEEN_ELEPHANT || !look->elephants)
            continue;
        score->counting_looks++;
        score->counts_within_one +=
            found->count && abs(found->count - TK_MIN(look->elephants, TK_MAX_COUNT)) <= 1;
    }
}

tk_score tk_score_rehearsal(tk_pool *pool, const tk_rehearsal *rehearsal)
{
    tk_scoring scoring = tk_scoring_make(pool, rehearsal);
    tk_score_warnings(&scoring);
    tk_score_all_clears(&scoring);
    tk_score_outages(&scoring);
    tk_score_pictures(&scoring);
    tk_score *score = &scoring.score;
    for (int node = 0; node < scoring.site->node_count; node++) {
        tk_outcome_add(pool, &score->outcome, tk_fleet_node(rehearsal->fleet, node));
        score_counts(score, tk_fleet_node(rehearsal->fleet, node));
    }
    tk_delays_sort(score->delays_s, score->delay_count);
    if (score->lapse_count)
        qsort(score->lapses, (size_t)score->lapse_count, sizeof *score->lapses, by_time);
    return *score;
}
