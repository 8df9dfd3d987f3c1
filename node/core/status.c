#include "node/core/status.h"

enum {
    LEAST_GAP_S = 60,
    LONGEST_REPEAT_S = 900,
    LONG_SILENCE_S = 23 * 3600,
    CONDITION_PERIOD_S = 24 * 3600,
    BLINDING_FAULTS = TK_FAULT_CAMERA | TK_FAULT_PROCESSOR,
    RECOVERY_BURST = 4, /* for a camera that comes and goes */
    RECOVERY_PERIOD_S = 3600,
    FAIR_USE_REPEAT_S = 900,
    FAIR_USE_DOWNLINKS = 4,
};

static unsigned at_most(unsigned value, unsigned limit)
{
    return value < limit ? value : limit;
}

void tk_status_count(tk_saved *saved, unsigned triggers, unsigned elephants, unsigned people)
{
    saved->triggers = at_most(saved->triggers + triggers, TK_MAX_TRIGGERS);
    saved->elephants = at_most(saved->elephants + elephants, UINT8_MAX);
    saved->people = at_most(saved->people + people, UINT8_MAX);
}

static uint32_t next_regular_s(const tk_reporter *reporter)
{
    return reporter->started ? reporter->regular_s + reporter->state->saved.status_minutes * 60u : 0;
}

static uint32_t or_retry(uint32_t due_s, const tk_retry *retry)
{
    return retry->unanswered ? tk_earlier(due_s, retry->due_s) : due_s;
}

/* Until the station knows this, it gives no all-clear near the node. */
static bool has_recovered(const tk_reporter *reporter, uint32_t now_s)
{
    return reporter->told_blind && reporter->sees && !reporter->status_retry.unanswered &&
           tk_bucket_allows(&reporter->recoveries, now_s, RECOVERY_BURST, RECOVERY_PERIOD_S);
}

static void offer_status(const tk_reporter *reporter, tk_choice *choice)
{
    const tk_saved *saved = &reporter->state->saved;
    bool has_news = saved->faults & ~(reporter->faults_told | TK_FAULT_COVERAGE);
    uint32_t due_s = has_news || has_recovered(reporter, choice->now_s)
                         ? 0
                         : or_retry(next_regular_s(reporter), &reporter->status_retry);
    /* A node that keeps restarting has no news for the reserve. */
    bool vital = (has_news && reporter->started) || !saved->last_status_s ||
                 choice->now_s - saved->last_status_s >= LONG_SILENCE_S;
    tk_uplink_job job = {{TK_UPLINK_STATUS},
                         vital ? TK_RANK_SIGN_OF_LIFE : TK_RANK_ROUTINE,
                         tk_airtime_may_confirm(&saved->airtime, FAIR_USE_DOWNLINKS)};
    tk_choice_offer(choice, &job,
                    saved->last_status_s ? tk_later(due_s, saved->last_status_s + LEAST_GAP_S) : due_s);
}

static void offer_condition(const tk_reporter *reporter, tk_choice *choice)
{
    const tk_saved *saved = &reporter->state->saved;
    const tk_condition *told = &reporter->condition;
    bool fault_changed = told->faults != saved->conditions;
    bool changed = fault_changed || told->chemistry != saved->pack.chemistry ||
                   told->settings.status_minutes != saved->status_minutes ||
                   told->settings.fair_use != saved->airtime.fair_use ||
                   told->settings.picture_bytes != saved->picture_bytes ||
                   told->settings.timer_minutes != saved->timer_minutes;
    uint32_t period_s = changed ? LEAST_GAP_S : CONDITION_PERIOD_S;
    tk_uplink_job job = {{TK_UPLINK_CONDITION},
                         fault_changed ? TK_RANK_FOLLOW_UP : TK_RANK_ROUTINE,
                         tk_airtime_may_confirm(&saved->airtime, FAIR_USE_DOWNLINKS)};
    tk_choice_offer(
        choice, &job,
        reporter->condition_s ? or_retry(reporter->condition_s + period_s, &reporter->condition_retry) : 0);
}

void tk_status_offer(const tk_reporter *reporter, tk_choice *choice)
{
    offer_status(reporter, choice);
    offer_condition(reporter, choice);
}

void tk_status_sending(tk_reporter *reporter, tk_uplink_job *job, uint32_t now_s)
{
    tk_saved *saved = &reporter->state->saved;
    const tk_board *board = reporter->state->board;
    if (job->uplink.kind == TK_UPLINK_CONDITION) {
        reporter->condition =
            (tk_condition){saved->conditions, .settings = tk_state_settings(reporter->state)};
        tk_battery_report(reporter->battery, &reporter->condition);
        reporter->condition_s = now_s;
        job->uplink.condition = reporter->condition;
        return;
    }
    job->uplink.status = (tk_status){.battery_mv = board->battery_mv(board->context),
                                     .temperature_c = board->temperature_c(board->context),
                                     .faults = saved->faults,
                                     .reset_reason = board->reset_reason,
                                     .triggers = saved->triggers,
                                     .elephants = saved->elephants,
                                     .people = saved->people,
                                     .alerts_lost = saved->alerts_lost,
                                     .model = reporter->model};
    if (has_recovered(reporter, now_s))
        tk_bucket_spend(&reporter->recoveries, now_s, RECOVERY_PERIOD_S);
    if (now_s >= next_regular_s(reporter)) {
        reporter->regular_s = now_s;
        reporter->faults_told = reporter->status_retry.unanswered = 0;
    }
    reporter->started = true;
    reporter->faults_told |= saved->faults;
    saved->triggers = saved->elephants = saved->people = 0;
    saved->last_status_s = now_s;
}

void tk_status_ended(tk_reporter *reporter, const tk_uplink_job *job, bool arrived)
{
    tk_saved *saved = &reporter->state->saved;
    bool is_status = job->uplink.kind == TK_UPLINK_STATUS;
    tk_retry *retry = is_status ? &reporter->status_retry : &reporter->condition_retry;
    retry->due_s =
        tk_state_retry_s(reporter->state, saved->airtime.fair_use ? FAIR_USE_REPEAT_S : LEAST_GAP_S,
                         retry->unanswered, LONGEST_REPEAT_S);
    retry->unanswered = arrived ? 0 : retry->unanswered + (retry->unanswered < UINT8_MAX);
    if (!is_status)
        return;
    const tk_status *status = &job->uplink.status;
    if (arrived) {
        reporter->told_blind = status->faults & BLINDING_FAULTS;
        reporter->faults_told &= ~BLINDING_FAULTS | status->faults;
        saved->faults &= ~status->faults;
        reporter->state->changed |= status->faults != 0;
    } else {
        tk_status_count(saved, status->triggers, status->elephants, status->people);
    }
}

void tk_status_hurry(tk_reporter *reporter)
{
    reporter->status_retry.due_s = reporter->condition_retry.due_s = 0;
}
