#include "node/core/visit.h"

enum {
    LOOK_PERIOD_S = 600,
    LEAST_EMPTY_LOOKS = 3,
    /* One doubtful look is mostly cattle, yet holds back the all-clears around. Its evidence comes sooner. */
    LONE_DOUBT_HASTE = 4,
    RECENT_S = 24 * 3600,
    /* A warm rock stays for ever. Should it be an elephant, its leaving is still told within the hour. */
    SCENERY_LOOK_PERIOD_S = 1200,
    SCENERY_WATCH_S = 12 * 3600,
    FRESH_LOOK_S = 60,
    END_REPEAT_S = 10,
    END_TRIES_IN_A_ROW = 4,
    END_PAUSE_S = 300,
    /* With fair use: */
    DOWNLINKS_FOR_END = 8,
    UNCONFIRMED_END_TRIES = 2,
};

void tk_visit_init(tk_visit *visit, tk_state *state)
{
    *visit = (tk_visit){state, .opened_s = state->start_s, .seen_s = state->start_s,
                        .looked_s = state->start_s, .check_s = state->start_s + TK_VISIT_QUIET_S};
}

/* A weightier sighting is news, and so opens a visit of its own. */
static int weight(tk_seen seen, tk_doubt doubt)
{
    static const uint8_t weights[TK_SEEN_COUNT] = {
        [TK_SEEN_SCENERY] = 1, [TK_SEEN_POSSIBLE] = 3, [TK_SEEN_ELEPHANT] = 4};
    return seen == TK_SEEN_POSSIBLE && doubt == TK_DOUBT_SIZE ? 2 : weights[seen];
}

static tk_sighting classify(const tk_visit *visit, const tk_look *look, bool triggered, uint32_t now_s)
{
    uint32_t gap_s = now_s - visit->counted_s;
    bool recent = gap_s < tk_earlier(visit->state->saved.holdoff_s, TK_VISIT_QUIET_S);
    if (visit->gone)
        return TK_SIGHTING_OPENS;
    int gain = weight(look->seen, look->doubt) - weight(visit->seen, visit->doubt);
    if (gain != 0)
        return recent && gain < 0 ? TK_SIGHTING_NONE : TK_SIGHTING_OPENS;
    if (look->seen == TK_SEEN_SCENERY)
        return TK_SIGHTING_NONE;
    bool stayed = !triggered && !visit->empty_looks && gap_s < TK_VISIT_QUIET_S;
    return (recent || stayed) && visit->sightings < UINT8_MAX ? TK_SIGHTING_CONTINUES : TK_SIGHTING_OPENS;
}

static uint32_t hastened(const tk_visit *visit, uint32_t wait_s)
{
    return visit->is_lone_doubt ? wait_s / LONE_DOUBT_HASTE : wait_s;
}

tk_sighting tk_visit_add(tk_visit *visit, const tk_look *look, bool triggered, bool view_is_right,
                         uint32_t now_s)
{
    visit->looked_s = now_s;
    if (look && !weight(look->seen, look->doubt)) {
        visit->gone |= view_is_right && tk_visit_awaits_last_look(visit, now_s);
        visit->empty_looks += visit->empty_looks < UINT8_MAX;
        return TK_SIGHTING_NONE;
    }
    if (!look && !visit->state->saved.end_owed)
        return TK_SIGHTING_NONE;
    if (!look && visit->gone) /* its end may have arrived, so nothing can go on with that visit */
        visit->seen = TK_SEEN_OTHER;
    tk_sighting sighting = look ? classify(visit, look, triggered, now_s) : TK_SIGHTING_NONE;
    visit->empty_looks = visit->end_tries = 0;
    visit->gone = false;
    visit->end_due_s = 0;
    visit->is_lone_doubt = look && look->seen == TK_SEEN_POSSIBLE && !visit->state->saved.end_owed;
    if (look) {
        visit->seen_s = now_s;
        visit->check_s = now_s + hastened(visit, TK_VISIT_QUIET_S);
    } else {
        visit->check_s = tk_later(visit->check_s,
                                  now_s + (tk_visit_is_recent(visit, now_s) ? LOOK_PERIOD_S * 2 : RECENT_S));
    }
    if (sighting == TK_SIGHTING_OPENS) {
        visit->state->saved.end_owed = true;
        visit->seen = look->seen;
        visit->doubt = look->doubt;
        visit->sightings = 0;
        visit->opened_s = now_s;
    }
    if (sighting != TK_SIGHTING_NONE) {
        visit->sightings++;
        visit->counted_s = now_s;
    }
    return sighting;
}

static bool lacks_only_last_look(const tk_visit *visit)
{
    return visit->state->saved.end_owed && !visit->gone && visit->empty_looks >= LEAST_EMPTY_LOOKS - 1;
}

bool tk_visit_awaits_last_look(const tk_visit *visit, uint32_t now_s)
{
    return lacks_only_last_look(visit) && now_s >= visit->check_s;
}

static bool shows_scenery(const tk_visit *visit)
{
    return visit->seen == TK_SEEN_SCENERY && !visit->empty_looks;
}

bool tk_visit_is_recent(const tk_visit *visit, uint32_t now_s)
{
    return visit->state->saved.end_owed && !shows_scenery(visit) && now_s - visit->seen_s < RECENT_S;
}

uint32_t tk_visit_next_look_s(const tk_visit *visit)
{
    if (visit->state->saved.end_owed && shows_scenery(visit) &&
        visit->looked_s - visit->opened_s < SCENERY_WATCH_S)
        return visit->looked_s + SCENERY_LOOK_PERIOD_S;
    uint32_t next_s = tk_visit_is_recent(visit, visit->looked_s)
                          ? visit->looked_s + hastened(visit, LOOK_PERIOD_S)
                          : UINT32_MAX;
    return lacks_only_last_look(visit) ? tk_earlier(next_s, visit->check_s) : next_s;
}

void tk_visit_offer(const tk_visit *visit, tk_choice *choice)
{
    const tk_saved *saved = &visit->state->saved;
    uint32_t now_s = choice->now_s;
    if (!saved->end_owed || !visit->gone || now_s - visit->looked_s >= FRESH_LOOK_S)
        return;
    tk_visit_end end = {visit->end_tries ? visit->end_sequence : saved->next_sequence, visit->empty_looks,
                        now_s - visit->seen_s, now_s - visit->looked_s, visit->seen == TK_SEEN_OTHER};
    tk_choice_offer(choice,
                    &(tk_uplink_job){{TK_UPLINK_VISIT_END, .visit_end = end},
                                     TK_RANK_FOLLOW_UP,
                                     tk_airtime_may_confirm(&saved->airtime, DOWNLINKS_FOR_END)},
                    visit->end_due_s);
}

void tk_visit_sending(tk_visit *visit, uint32_t now_s)
{
    if (!visit->end_tries)
        visit->end_sequence = visit->state->saved.next_sequence++;
    visit->end_tries = visit->end_tries % (2 * END_TRIES_IN_A_ROW) + 1;
    if (visit->end_tries % END_TRIES_IN_A_ROW == 0 || visit->state->saved.airtime.fair_use)
        visit->end_due_s = now_s + END_PAUSE_S;
    else
        visit->end_due_s = tk_state_retry_s(visit->state, END_REPEAT_S, 0, END_PAUSE_S);
}

void tk_visit_ended(tk_visit *visit, const tk_uplink_job *job, bool acknowledged)
{
    bool arrived = job->confirmed ? acknowledged : visit->end_tries >= UNCONFIRMED_END_TRIES;
    if (arrived && visit->gone) { /* else something was seen while it was on the air */
        visit->state->saved.end_owed = false;
        visit->state->changed = true;
    }
}
