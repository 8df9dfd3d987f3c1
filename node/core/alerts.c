#include "node/core/alerts.h"

#include <assert.h>
#include <string.h>

enum {
    HOUR_S = 3600,
    URGENT_S = 4 * 24 * HOUR_S, /* a long weekend; each day at full pace costs about a day of the battery */
    DOUBT_URGENT_S = HOUR_S,
    FIRST_TRIES = 7,     /* one in 600 loses them all at 40% loss */
    URGENT_REPEAT_S = 8, /* The Things Stack's receive windows close after 7 s */
    LATE_REPEAT_S = 15,
    STATION_ANSWER_S = 15, /* the picture's packets usually fetch the answer before that */
    STATION_REPEAT_S = 75,
    /* With fair use: */
    FAIR_FIRST_TRIES = 3,
    MOST_UNCONFIRMED_TRIES = 7,
    DAILY_COPIES = 6,
    DOWNLINKS_FOR_FIRST_TRY = TK_DAILY_DOWNLINKS,
    DOWNLINKS_FOR_EARLY_REPEAT = 8,
    DOWNLINKS_FOR_LATE_REPEAT = 5,
};

static tk_queued_alert *find(tk_saved *saved, uint8_t visit)
{
    for (int i = 0; i < saved->queued; i++)
        if (saved->queue[i].visit == visit)
            return &saved->queue[i];
    return NULL;
}

static void discard(tk_saved *saved, tk_queued_alert *alert)
{
    assert(alert >= saved->queue && alert < saved->queue + saved->queued);
    memmove(alert, alert + 1, (size_t)(&saved->queue[--saved->queued] - alert) * sizeof *alert);
}

static void give_up(tk_saved *saved, tk_queued_alert *alert)
{
    saved->alerts_lost += !alert->doubt;
    discard(saved, alert);
}

/* The oldest doubt or follow-up, or else the oldest. */
static tk_queued_alert *least_needed(tk_saved *saved)
{
    for (int i = 0; i < saved->queued; i++)
        if (saved->queue[i].flags & TK_VISIT_HEARD || saved->queue[i].doubt)
            return &saved->queue[i];
    return &saved->queue[0];
}

static tk_queued_alert *enqueue(tk_saved *saved)
{
    if (saved->queued == TK_QUEUE_LENGTH)
        give_up(saved, least_needed(saved));
    saved->queue[saved->queued] = (tk_queued_alert){.visit = saved->visits, .due_s = UINT32_MAX};
    return &saved->queue[saved->queued++];
}

static uint32_t follow_up_s(const tk_alerts *alerts)
{
    return alerts->sent_s + tk_earlier(alerts->state->saved.holdoff_s, TK_VISIT_QUIET_S / 2);
}

const tk_queued_alert *tk_alerts_add(tk_alerts *alerts, const tk_look *look, bool opens_visit, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    if (opens_visit) {
        *alerts = (tk_alerts){alerts->state};
        tk_queued_alert *namesake = find(saved, ++saved->visits);
        if (namesake)
            give_up(saved, namesake);
    }
    assert(alerts->sightings < UINT8_MAX);
    alerts->sightings++;
    alerts->count = look->count > alerts->count ? look->count : alerts->count;

    tk_queued_alert *alert = find(saved, saved->visits);
    alert = alert ? alert : enqueue(saved);
    alert->sequence = saved->next_sequence++;
    alert->due_s = tk_earlier(alert->due_s, alerts->sent_s ? follow_up_s(alerts) : now_s);
    alert->flags |= TK_VISIT_UNTOLD | (alerts->heard ? TK_VISIT_HEARD : 0);
    alert->seen_s = now_s;
    alert->sightings = alerts->sightings;
    alert->confidence = look->confidence;
    alert->votes = look->votes;
    alert->frames = look->frames;
    alert->count = alerts->count;
    alert->direction = look->direction;
    alert->doubt = look->doubt;
    alerts->state->changed = true;
    return alert;
}

static bool is_urgent(const tk_queued_alert *alert, uint32_t now_s)
{
    return !(alert->flags & TK_VISIT_HEARD) &&
           now_s - alert->seen_s < (alert->doubt ? DOUBT_URGENT_S : URGENT_S);
}

bool tk_alerts_are_urgent(const tk_alerts *alerts, uint32_t now_s)
{
    const tk_saved *saved = &alerts->state->saved;
    for (int i = 0; i < saved->queued; i++)
        if (is_urgent(&saved->queue[i], now_s))
            return true;
    return false;
}

static tk_rank rank_of(const tk_queued_alert *alert, uint32_t now_s)
{
    if (!is_urgent(alert, now_s))
        return TK_RANK_FOLLOW_UP;
    if (alert->doubt || alert->tries >= FIRST_TRIES || alert->flags & TK_VISIT_AT_SERVER)
        return TK_RANK_REPEAT;
    return TK_RANK_ELEPHANT;
}

/* Once the day's downlinks are spent, alerts go unconfirmed, with a few copies. False if this one must wait.
 */
static bool keep_to_fair_use(const tk_airtime *airtime, const tk_queued_alert *alert, tk_uplink_job *job)
{
    bool early = job->rank == TK_RANK_ELEPHANT && alert->tries < FAIR_FIRST_TRIES;
    uint32_t downlinks = DOWNLINKS_FOR_LATE_REPEAT;
    if (early)
        downlinks = alert->tries ? DOWNLINKS_FOR_EARLY_REPEAT : DOWNLINKS_FOR_FIRST_TRY;
    job->confirmed = !(alert->flags & TK_VISIT_HEARD) && tk_airtime_may_confirm(airtime, downlinks);
    job->is_copy = !job->confirmed && !(alert->flags & (TK_VISIT_UNTOLD | TK_VISIT_HEARD));
    if (!early || job->is_copy)
        job->rank = alert->flags & TK_VISIT_UNTOLD ? TK_RANK_FOLLOW_UP : TK_RANK_ROUTINE;
    return !job->is_copy ||
           (alert->tries < MOST_UNCONFIRMED_TRIES && tk_airtime_last_day(airtime).copies < DAILY_COPIES);
}

void tk_alerts_offer(const tk_alerts *alerts, tk_choice *choice)
{
    const tk_saved *saved = &alerts->state->saved;
    for (int i = saved->queued - 1; i >= 0; i--) {
        const tk_queued_alert *alert = &saved->queue[i];
        tk_uplink_job job = {{alert->doubt ? TK_UPLINK_DOUBT : TK_UPLINK_ALERT,
                              .alert = {.sequence = alert->sequence,
                                        .confidence = alert->confidence,
                                        .votes = alert->votes,
                                        .frames = alert->frames,
                                        .age_s = choice->now_s - alert->seen_s,
                                        .age_is_minimum = alert->flags & TK_VISIT_EARLIER,
                                        .sightings = alert->sightings,
                                        .alerts_lost = saved->alerts_lost,
                                        .reports_end = true,
                                        .count = alert->count,
                                        .direction = alert->direction,
                                        .doubt = alert->doubt}},
                             rank_of(alert, choice->now_s),
                             .confirmed = true,
                             .visit = alert->visit};
        if (!saved->airtime.fair_use || keep_to_fair_use(&saved->airtime, alert, &job))
            tk_choice_offer(choice, &job, alert->due_s);
    }
}

/* While the station is down, one alert at a time tries whether it is back. */
static void postpone_those_at_server(tk_saved *saved, uint32_t due_s)
{
    for (int i = 0; i < saved->queued; i++)
        if (saved->queue[i].flags & TK_VISIT_AT_SERVER)
            saved->queue[i].due_s = due_s;
}

void tk_alerts_sending(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    tk_queued_alert *alert = find(saved, job->visit);
    if (job->visit == saved->visits) {
        alerts->sent_s = now_s;
        alerts->sent_off |= !job->confirmed;
    }
    if (!job->confirmed && alert->flags & TK_VISIT_HEARD) { /* the visit's end will stand for it */
        discard(saved, alert);
        return;
    }
    if (alert->flags & TK_VISIT_AT_SERVER)
        postpone_those_at_server(saved, now_s + STATION_REPEAT_S);
    if (is_urgent(alert, now_s) && !saved->airtime.fair_use)
        alert->due_s = tk_state_retry_s(alerts->state, URGENT_REPEAT_S, 0, HOUR_S);
    else
        alert->due_s = tk_state_retry_s(alerts->state, LATE_REPEAT_S, alert->tries, HOUR_S);
    alert->tries += alert->tries < UINT8_MAX;
    alert->flags &= ~TK_VISIT_UNTOLD;
}

void tk_alerts_held(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s)
{
    tk_queued_alert *alert = find(&alerts->state->saved, job->visit);
    if (alert) {
        alert->due_s = now_s;
        alert->tries -= alert->tries > 0;
        alert->flags |= alert->tries ? 0 : TK_VISIT_UNTOLD;
    }
}

static void settle(tk_alerts *alerts, tk_queued_alert *alert)
{
    tk_saved *saved = &alerts->state->saved;
    alerts->heard |= alert->visit == saved->visits;
    if (alert->flags & TK_VISIT_UNTOLD) { /* it was seen again meanwhile */
        alert->flags = (alert->flags | TK_VISIT_HEARD) & ~TK_VISIT_AT_SERVER;
        alert->tries = 0;
        alert->due_s = follow_up_s(alerts);
    } else {
        discard(saved, alert);
    }
}

void tk_alerts_acknowledged(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    tk_queued_alert *alert = find(saved, job->visit);
    alerts->sent_off |= job->visit == saved->visits;
    alerts->state->changed = true;
    if (!alert)
        return;
    bool waited = alert->flags & TK_VISIT_AT_SERVER;
    if (waited && !is_urgent(alert, now_s)) /* this station can no longer answer */
        saved->station_answers = false;
    if (saved->station_answers && !saved->airtime.fair_use && !alert->doubt && is_urgent(alert, now_s)) {
        alert->flags |= TK_VISIT_AT_SERVER;
        alert->due_s = now_s + (waited ? STATION_REPEAT_S : STATION_ANSWER_S);
    } else {
        settle(alerts, alert);
    }
}

void tk_alerts_heard(tk_alerts *alerts, uint16_t visit, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    alerts->state->changed |= !saved->station_answers;
    saved->station_answers = true;
    for (tk_queued_alert *alert = saved->queue; alert < saved->queue + saved->queued; alert++) {
        if (tk_queued_alert_visit(alert) == visit && !(alert->flags & TK_VISIT_HEARD)) {
            alerts->sent_off |= alert->visit == saved->visits;
            alerts->state->changed = true;
            /* The answer may be to an earlier sighting than the one last sent. */
            alert->flags |= alert->sightings > 1 ? TK_VISIT_UNTOLD : 0;
            settle(alerts, alert);
            postpone_those_at_server(saved, now_s);
            return;
        }
    }
}

void tk_alerts_hurry(tk_alerts *alerts, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    for (tk_queued_alert *alert = saved->queue; alert < saved->queue + saved->queued; alert++) {
        if (alert->tries)
            alert->due_s = tk_earlier(alert->due_s, now_s);
        if (!saved->airtime.fair_use)
            alert->tries = alert->tries > 0;
    }
}
