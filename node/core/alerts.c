#include "node/core/alerts.h"

#include <string.h>

enum {
    HOUR_S = 3600,
    FIRST_REPEAT_S = 15,
    MOST_DOUBLINGS = 10, /* to a little over four hours */
    MOST_UNCONFIRMED_TRIES = 7,
    DAILY_COPIES = 10,
    /* A confirmed uplink is sent while the day's downlinks are below: */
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
    memmove(alert, alert + 1, (size_t)(&saved->queue[--saved->queued] - alert) * sizeof *alert);
}

static void give_up(tk_saved *saved, tk_queued_alert *alert)
{
    discard(saved, alert);
    saved->alerts_lost++;
}

/* The oldest whose visit is known to have been heard of, or else the oldest. */
static tk_queued_alert *least_needed(tk_saved *saved)
{
    for (int i = 0; i < saved->queued; i++)
        if (saved->queue[i].flags & TK_VISIT_HEARD)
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

bool tk_alerts_add(tk_alerts *alerts, const tk_look *look, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    bool opens = !alerts->sightings || now_s - alerts->seen_s >= saved->holdoff_s;
    if (opens) {
        *alerts = (tk_alerts){alerts->state};
        tk_queued_alert *namesake = find(saved, ++saved->visits);
        if (namesake)
            give_up(saved, namesake);
    }
    alerts->sightings += alerts->sightings < UINT8_MAX;
    alerts->seen_s = now_s;

    tk_queued_alert *alert = find(saved, saved->visits);
    alert = alert ? alert : enqueue(saved);
    if (!(alert->flags & TK_VISIT_UNTOLD))
        alert->sequence = saved->next_sequence++;
    uint32_t due_s = alerts->sent_s ? alerts->sent_s + saved->holdoff_s : now_s;
    alert->due_s = due_s < alert->due_s ? due_s : alert->due_s;
    alert->flags = TK_VISIT_UNTOLD | (alerts->heard ? TK_VISIT_HEARD : 0);
    alert->seen_s = now_s;
    alert->sightings = alerts->sightings;
    alert->confidence = look->confidence;
    alert->votes = look->votes;
    alert->frames = look->frames;
    alerts->state->changed = true;
    return opens;
}

/* False if the alert must wait for the allowance to come back. */
static bool plan(const tk_alerts *alerts, const tk_queued_alert *alert, uint32_t now_s, tk_uplink_job *job)
{
    const tk_saved *saved = &alerts->state->saved;
    tk_spending spent = tk_airtime_log_total(&saved->airtime_log);
    bool heard = alert->flags & TK_VISIT_HEARD, untold = alert->flags & TK_VISIT_UNTOLD;
    bool fresh = now_s - alert->seen_s < HOUR_S, early = fresh && !heard && alert->tries < 3;
    int downlinks = !early         ? DOWNLINKS_FOR_LATE_REPEAT
                    : alert->tries ? DOWNLINKS_FOR_EARLY_REPEAT
                                   : DOWNLINKS_FOR_FIRST_TRY;
    *job = (tk_uplink_job){.confirmed = spent.downlinks < downlinks && !(heard && untold),
                           .visit = alert->visit};
    job->is_copy = !job->confirmed && !untold && alert->tries;
    if (job->is_copy && (heard || alert->tries >= MOST_UNCONFIRMED_TRIES || spent.copies >= DAILY_COPIES))
        return false;

    /* A herd that stays for hours is reported at least hourly. */
    bool overdue = untold && alert->visit == saved->visits && now_s - alerts->sent_s >= HOUR_S;
    job->rank = (early && (job->confirmed || !alert->tries)) || (fresh && overdue) ? TK_RANK_ELEPHANT
                : untold                                                           ? TK_RANK_FOLLOW_UP
                                                                                   : TK_RANK_ROUTINE;
    job->uplink = (tk_uplink){TK_UPLINK_ALERT,
                              .alert = {alert->sequence, alert->confidence, alert->votes, alert->frames,
                                        now_s - alert->seen_s, alert->flags & TK_VISIT_EARLIER,
                                        alert->sightings, saved->alerts_lost}};
    return true;
}

bool tk_alerts_next(const tk_alerts *alerts, uint32_t now_s, tk_uplink_job *job)
{
    const tk_saved *saved = &alerts->state->saved;
    bool found = false;
    for (int i = saved->queued - 1; i >= 0; i--) {
        tk_uplink_job candidate;
        if (saved->queue[i].due_s <= now_s && plan(alerts, &saved->queue[i], now_s, &candidate) &&
            (!found || candidate.rank > job->rank)) {
            *job = candidate;
            found = true;
        }
    }
    return found;
}

uint32_t tk_alerts_wake_time(const tk_alerts *alerts, uint32_t now_s)
{
    const tk_saved *saved = &alerts->state->saved;
    uint32_t earliest_s = UINT32_MAX;
    for (int i = 0; i < saved->queued; i++)
        if (saved->queue[i].due_s > now_s && saved->queue[i].due_s < earliest_s)
            earliest_s = saved->queue[i].due_s;
    return earliest_s;
}

void tk_alerts_sending(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    tk_queued_alert *alert = find(saved, job->visit);
    uint32_t wait_s =
        FIRST_REPEAT_S << (2 * alert->tries < MOST_DOUBLINGS ? 2 * alert->tries : MOST_DOUBLINGS);
    /* A follow-up is confirmed only if the visit ends without another. */
    if (alert->flags & TK_VISIT_HEARD && wait_s < 2u * saved->holdoff_s)
        wait_s = 2u * saved->holdoff_s;
    alert->due_s = now_s + wait_s;
    alert->tries += alert->tries < UINT8_MAX / 2;
    alert->flags &= ~TK_VISIT_UNTOLD;
    if (job->visit == saved->visits)
        alerts->sent_s = now_s;
}

void tk_alerts_held(tk_alerts *alerts, const tk_uplink_job *job, uint32_t now_s)
{
    tk_queued_alert *alert = find(&alerts->state->saved, job->visit);
    if (alert) {
        alert->due_s = now_s;
        alert->tries -= alert->tries > 0;
    }
}

void tk_alerts_acknowledged(tk_alerts *alerts, const tk_uplink_job *job)
{
    tk_saved *saved = &alerts->state->saved;
    tk_queued_alert *alert = find(saved, job->visit);
    alerts->heard |= job->visit == saved->visits;
    if (alert && alert->sequence == job->uplink.alert.sequence) {
        discard(saved, alert);
    } else if (alert) { /* it was seen again meanwhile */
        alert->flags |= TK_VISIT_HEARD;
        alert->due_s = alerts->sent_s + saved->holdoff_s;
    }
    alerts->state->changed = true;
}

void tk_alerts_hurry(tk_alerts *alerts, uint32_t now_s)
{
    tk_saved *saved = &alerts->state->saved;
    for (int i = 0; i < saved->queued; i++)
        if (!(saved->queue[i].flags & TK_VISIT_HEARD) && saved->queue[i].due_s > now_s)
            saved->queue[i].due_s = now_s;
}
