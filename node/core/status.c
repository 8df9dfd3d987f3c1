#include "node/core/status.h"

enum {
    LEAST_GAP_S = 60,
    FIRST_REPEAT_S = 900,
    MOST_REPEATS = 3,
    LONG_SILENCE_S = 23 * 3600,
    MOST_DOWNLINKS = 6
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

static bool regular_is_due(const tk_reporter *reporter, uint32_t now_s)
{
    return !reporter->started || now_s - reporter->regular_s >= reporter->state->saved.status_minutes * 60u;
}

bool tk_status_next(const tk_reporter *reporter, uint32_t now_s, tk_uplink_job *job)
{
    const tk_saved *saved = &reporter->state->saved;
    uint32_t silence_s = saved->last_status_s ? now_s - saved->last_status_s : UINT32_MAX;
    bool has_news = saved->faults & ~(reporter->faults_told | TK_FAULT_COVERAGE);
    bool repeats = reporter->unanswered && reporter->unanswered <= MOST_REPEATS &&
                   silence_s >= (uint32_t)FIRST_REPEAT_S << 2 * (reporter->unanswered - 1);
    if (silence_s < LEAST_GAP_S || !(has_news || repeats || regular_is_due(reporter, now_s)))
        return false;
    /* A node that keeps restarting has no news for the reserve. */
    bool vital = (has_news && reporter->started) || silence_s >= LONG_SILENCE_S;
    *job = (tk_uplink_job){.uplink.kind = TK_UPLINK_STATUS,
                           .rank = vital ? TK_RANK_SIGN_OF_LIFE : TK_RANK_ROUTINE,
                           .confirmed = tk_airtime_log_total(&saved->airtime_log).downlinks < MOST_DOWNLINKS};
    return true;
}

void tk_status_sending(tk_reporter *reporter, tk_uplink_job *job, uint32_t now_s)
{
    tk_saved *saved = &reporter->state->saved;
    const tk_board *board = reporter->state->board;
    job->uplink.status = (tk_status){.battery_mv = board->battery_mv(board->context),
                                     .temperature_c = board->temperature_c(board->context),
                                     .faults = saved->faults,
                                     .reset_reason = board->reset_reason,
                                     .triggers = saved->triggers,
                                     .elephants = saved->elephants,
                                     .people = saved->people,
                                     .alerts_lost = saved->alerts_lost,
                                     .model = reporter->model};
    if (regular_is_due(reporter, now_s)) {
        reporter->regular_s = now_s;
        reporter->faults_told = reporter->unanswered = 0;
    }
    reporter->started = true;
    reporter->faults_told |= saved->faults;
    saved->triggers = saved->elephants = saved->people = 0;
    saved->last_status_s = now_s;
}

void tk_status_ended(tk_reporter *reporter, const tk_uplink_job *job, bool arrived)
{
    reporter->unanswered = arrived ? 0 : reporter->unanswered + (reporter->unanswered < UINT8_MAX);
    tk_saved *saved = &reporter->state->saved;
    const tk_status *status = &job->uplink.status;
    if (arrived) {
        saved->faults &= ~status->faults;
        reporter->state->changed |= status->faults != 0;
    } else {
        tk_status_count(saved, status->triggers, status->elephants, status->people);
    }
}
