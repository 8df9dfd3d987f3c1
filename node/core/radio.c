#include "node/core/radio.h"

#include "common/cells.h"

#define LISTEN_ON_US TK_MS(200) /* a downlink may be told just after the end of its uplink */

enum {
    ANSWER_LIMIT_S = 20,
    JOIN_LIMIT_S = 30,
    MOST_NEWS = 8,
    UNANSWERED_FOR_REJOIN = 7, /* an alert's tries take a minute, which leaves another for the join */
    FAIR_USE_UNANSWERED_FOR_REJOIN = 4,
    MOST_HELD = 4,
    EAGER_JOINS = 2, /* after a start or a new visit, these have the rank of what waits */
    /* Waits after a first failure, and the longest: */
    RESTART_S = 1,
    HELD_S = 10,
    JOIN_S = 20,
    URGENT_JOIN_S = 4, /* the airtime sets the pace */
    URGENT_RESTART_S = 30,
    LONGEST_IN_VISIT_S = 600,
    LONGEST_S = 900, /* a silent node holds up its neighbours' all-clears */
    /* A modem allows itself 1% for joins only in the first hour after its reset. */
    JOINING_HOUR_S = 3000,
    LINK_TEST_DOWNLINKS = 8,
    LISTENING_MS = 400, /* both receive windows, or one downlink at SF10 */
};

void tk_radio_init(tk_radio *radio, tk_battery *battery, const tk_modem_driver *driver, tk_reply notices)
{
    tk_state *state = battery->state;
    *radio = (tk_radio){state,
                        battery,
                        driver,
                        {state->board, &state->saved.network},
                        notices,
                        .alerts = {state},
                        .reporter = {state, battery}};
    tk_visit_init(&radio->visit, state);
}

static void enter(tk_radio *radio, tk_radio_phase phase, uint32_t until_s)
{
    radio->phase = phase;
    radio->stirred = true;
    radio->wait_until_s = until_s;
    radio->listen_until_us = tk_board_now(radio->state->board) + LISTEN_ON_US;
}

/* Counts a failure, and gives the time of the next try. */
static uint32_t back_off(const tk_radio *radio, uint8_t *failures, uint32_t first_s, uint32_t urgent_s)
{
    uint32_t now_s = tk_state_now(radio->state), longest_s = LONGEST_S;
    if (tk_alerts_are_urgent(&radio->alerts, now_s))
        longest_s = urgent_s;
    else if (tk_visit_is_recent(&radio->visit, now_s))
        longest_s = LONGEST_IN_VISIT_S;
    uint32_t retry_s = tk_state_retry_s(radio->state, first_s, *failures, longest_s);
    *failures += *failures < UINT8_MAX;
    return retry_s;
}

static void network_is_back(tk_radio *radio)
{
    tk_alerts_hurry(&radio->alerts, tk_state_now(radio->state));
    tk_status_hurry(&radio->reporter);
}

static void tell_link_test(tk_radio *radio, bool sent, bool acknowledged)
{
    const char *result = "sent; the day's downlinks are spent, so look at the station";
    if (acknowledged)
        result = "heard";
    else if (!sent)
        result = "not sent";
    else if (radio->job.confirmed)
        result = "not heard";
    tk_say(&radio->notices, "link test %d: %s", radio->job.uplink.link_test, result);
    tk_board_blink(radio->state->board, acknowledged ? 5 : 1);
}

static void end_job(tk_radio *radio, tk_modem_news news)
{
    const tk_uplink_job *job = &radio->job;
    uint32_t now_s = tk_state_now(radio->state);
    bool acknowledged = news == TK_MODEM_ACKNOWLEDGED, sent = acknowledged || news == TK_MODEM_SENT;
    if (acknowledged && radio->unanswered)
        network_is_back(radio);
    switch (job->uplink.kind) {
    case TK_UPLINK_ALERT:
    case TK_UPLINK_DOUBT:
        if (acknowledged)
            tk_alerts_acknowledged(&radio->alerts, job, now_s);
        else if (!sent)
            tk_alerts_held(&radio->alerts, job, now_s);
        break;
    case TK_UPLINK_VISIT_END:
        if (sent)
            tk_visit_ended(&radio->visit, job, acknowledged);
        break;
    case TK_UPLINK_PICTURE:
        if (sent)
            tk_picture_sender_sent(&radio->picture, radio->state, job, acknowledged);
        break;
    case TK_UPLINK_STATUS:
    case TK_UPLINK_CONDITION:
        tk_status_ended(&radio->reporter, job, job->confirmed ? acknowledged : sent);
        break;
    case TK_UPLINK_RECEIPT: radio->state->saved.receipt_due |= !sent; break;
    case TK_UPLINK_LINK_TEST:
        if (news == TK_MODEM_FLUSHED)
            radio->link_test_due = true;
        else
            tell_link_test(radio, sent, acknowledged);
        break;
    }
    if (acknowledged)
        radio->unanswered = 0;
    else if (sent && job->confirmed &&
             job->uplink.kind != TK_UPLINK_PICTURE) /* which is not worth a session */
        radio->unanswered++;
}

static void stop(tk_radio *radio, uint32_t until_s)
{
    if (radio->phase == TK_RADIO_SENDING)
        end_job(radio, TK_MODEM_BROKEN);
    radio->unanswered = 0;
    enter(radio, TK_RADIO_STOPPED, until_s);
}

void tk_radio_restart(tk_radio *radio)
{
    radio->failed_joins = 0;
    stop(radio, 0);
}

static void break_down(tk_radio *radio)
{
    stop(radio, back_off(radio, &radio->breakdowns, RESTART_S, URGENT_RESTART_S) - RESTART_S);
    if (radio->breakdowns > 1) {
        tk_state_fault(radio->state, TK_FAULT_MODEM);
        tk_say(&radio->notices, "the modem does not work: %s",
               radio->modem.problem ? radio->modem.problem : "it stopped answering");
    }
}

static void pay(tk_radio *radio, tk_rank rank, tk_spending cost)
{
    tk_airtime_spend(&radio->state->saved.airtime, rank, cost, tk_state_now(radio->state));
    if (!cost.airtime_ms)
        return;
    tk_battery_draw(radio->battery, TK_TRANSMIT_UA, cost.airtime_ms);
    tk_battery_draw(radio->battery, TK_RECEIVE_UA, LISTENING_MS);
    tk_state_save_quickly(radio->state);
}

static void take_downlink(tk_radio *radio, const tk_modem_downlink *received)
{
    tk_saved *saved = &radio->state->saved;
    tk_downlink downlink;
    uint16_t visit;
    pay(radio, TK_RANK_NONE, (tk_spending){.downlinks = !radio->job.confirmed});
    if (received->port != TK_MESSAGE_PORT)
        return;
    if (tk_heard_decode(received->bytes, received->size, &visit)) {
        tk_alerts_heard(&radio->alerts, visit, tk_state_now(radio->state));
    } else if (tk_downlink_decode(received->bytes, received->size, &downlink) == TK_MESSAGE_OK) {
        saved->receipt_accepted = tk_state_change(radio->state, &downlink);
        saved->receipt_request = downlink.request;
        saved->receipt_has_options = (downlink.changes & TK_SET_OPTIONS) != 0;
        saved->receipt_due = radio->state->changed = true;
    }
}

static void take_end_of_uplink(tk_radio *radio, tk_modem_news news)
{
    end_job(radio, news);
    if (news == TK_MODEM_HELD) {
        enter(radio, TK_RADIO_IDLE, back_off(radio, &radio->breakdowns, HELD_S, HELD_S));
    } else {
        radio->breakdowns = 0;
        enter(radio, TK_RADIO_IDLE, 0);
    }
    if (news == TK_MODEM_FLUSHED) { /* the empty frame may be longer than the one that was paid for */
        uint32_t paid_ms = tk_job_airtime_ms(&radio->state->saved, &radio->job),
                 used_ms = tk_airtime_ms(radio->state->saved.network.spreading, TK_MESSAGE_MAX_BYTES);
        pay(radio, TK_RANK_NONE, (tk_spending){used_ms > paid_ms ? used_ms - paid_ms : 0});
    }
    bool fair_use = radio->state->saved.airtime.fair_use;
    if (radio->breakdowns >= MOST_HELD) {
        break_down(radio);
    } else if (radio->unanswered >= (fair_use ? FAIR_USE_UNANSWERED_FOR_REJOIN : UNANSWERED_FOR_REJOIN)) {
        tk_state_fault(radio->state, TK_FAULT_COVERAGE);
        tk_radio_restart(radio);
    }
}

static void take_news(tk_radio *radio, tk_modem_news news)
{
    bool joining = radio->phase == TK_RADIO_JOINING;
    if (news == TK_MODEM_BROKEN) {
        break_down(radio);
    } else if (joining && news == TK_MODEM_JOINED) {
        radio->failed_joins = 0;
        pay(radio, TK_RANK_NONE, (tk_spending){.downlinks = 1});
        network_is_back(radio);
        tk_say(&radio->notices, "joined");
        enter(radio, TK_RADIO_IDLE, 0);
    } else if (joining && news == TK_MODEM_UNJOINED) {
        radio->breakdowns = 0;
        tk_say(&radio->notices, "the join was not answered");
        enter(radio, TK_RADIO_UNJOINED, back_off(radio, &radio->failed_joins, JOIN_S, URGENT_JOIN_S));
    } else if (radio->phase == TK_RADIO_SENDING && (news == TK_MODEM_HELD || news == TK_MODEM_FLUSHED ||
                                                    news == TK_MODEM_SENT || news == TK_MODEM_ACKNOWLEDGED)) {
        take_end_of_uplink(radio, news);
    }
}

static bool awaits_modem(const tk_radio *radio)
{
    return radio->phase == TK_RADIO_JOINING || radio->phase == TK_RADIO_SENDING;
}

static void hear(tk_radio *radio)
{
    tk_airtime_advance(&radio->state->saved.airtime, tk_state_now(radio->state));
    for (int i = 0; i < MOST_NEWS && radio->phase != TK_RADIO_STOPPED; i++) {
        tk_modem_downlink downlink;
        tk_modem_news news = radio->driver->poll(&radio->modem, &downlink);
        if (news == TK_MODEM_NOTHING)
            break;
        radio->stirred = true;
        if (news == TK_MODEM_DOWNLINK)
            take_downlink(radio, &downlink);
        else
            take_news(radio, news);
    }
    if (awaits_modem(radio) && tk_state_now(radio->state) >= radio->wait_until_s)
        break_down(radio);
}

static tk_choice choose_alert(const tk_radio *radio)
{
    tk_choice choice = {&radio->state->saved, tk_state_now(radio->state), .wake_s = UINT32_MAX};
    tk_alerts_offer(&radio->alerts, &choice);
    return choice;
}

static tk_choice choose(tk_radio *radio)
{
    const tk_saved *saved = &radio->state->saved;
    tk_choice choice = choose_alert(radio);
    if (choice.waiting == TK_RANK_ELEPHANT && choice.best.rank != TK_RANK_ELEPHANT)
        tk_state_fault(radio->state, TK_FAULT_AIRTIME);
    tk_visit_offer(&radio->visit, &choice);
    tk_status_offer(&radio->reporter, &choice);
    if (saved->receipt_due) {
        tk_receipt receipt = {saved->receipt_request, saved->receipt_accepted,
                              tk_state_settings(radio->state), saved->receipt_has_options};
        tk_choice_offer(&choice, &(tk_uplink_job){{TK_UPLINK_RECEIPT, .receipt = receipt}, TK_RANK_FOLLOW_UP},
                        0);
    }
    if (radio->link_test_due)
        tk_choice_offer(&choice,
                        &(tk_uplink_job){{TK_UPLINK_LINK_TEST, .link_test = radio->link_tests + 1},
                                         TK_RANK_FOLLOW_UP,
                                         tk_airtime_may_confirm(&saved->airtime, LINK_TEST_DOWNLINKS)},
                        0);
    if (radio->phase == TK_RADIO_IDLE && !choice.waiting && radio->alerts.sent_off &&
        tk_picture_sender_is_busy(&radio->picture, choice.now_s))
        tk_picture_sender_offer(&radio->picture, radio->driver->room(&radio->modem), &choice);
    return choice;
}

static void join(tk_radio *radio, const tk_choice *choice)
{
    const tk_lorawan_settings *network = &radio->state->saved.network;
    int spreading =
        radio->driver->chooses_join_rate ? tk_regions[network->region].slowest_spreading : network->spreading;
    uint32_t cost_ms = tk_airtime_ms(spreading, TK_JOIN_BYTES);
    tk_rank rank = tk_alerts_are_urgent(&radio->alerts, choice->now_s) ? TK_RANK_REPEAT : TK_RANK_ROUTINE;
    if (radio->failed_joins < EAGER_JOINS && choice->waiting > rank)
        rank = choice->waiting;
    radio->wake_s = tk_airtime_ready_s(&radio->state->saved.airtime, rank, cost_ms);
    if (radio->wake_s > choice->now_s)
        return;
    pay(radio, rank, (tk_spending){cost_ms});
    enter(radio, TK_RADIO_JOINING, choice->now_s + JOIN_LIMIT_S);
    take_news(radio, radio->driver->join(&radio->modem));
}

static void send(tk_radio *radio, const tk_choice *choice)
{
    tk_uplink_job *job = &radio->job;
    *job = choice->best;
    switch (job->uplink.kind) {
    case TK_UPLINK_ALERT:
    case TK_UPLINK_DOUBT: tk_alerts_sending(&radio->alerts, job, choice->now_s); break;
    case TK_UPLINK_VISIT_END: tk_visit_sending(&radio->visit, choice->now_s); break;
    case TK_UPLINK_PICTURE: break;
    case TK_UPLINK_STATUS:
    case TK_UPLINK_CONDITION: tk_status_sending(&radio->reporter, job, choice->now_s); break;
    case TK_UPLINK_RECEIPT: radio->state->saved.receipt_due = false; break;
    case TK_UPLINK_LINK_TEST:
        radio->link_test_due = false;
        radio->link_tests++;
        break;
    }
    pay(radio, job->rank,
        (tk_spending){tk_job_airtime_ms(&radio->state->saved, job), job->confirmed, job->is_copy});
    enter(radio, TK_RADIO_SENDING, choice->now_s + ANSWER_LIMIT_S);
    uint8_t bytes[TK_UPLINK_MAX_BYTES];
    size_t size = tk_uplink_encode(&job->uplink, bytes);
    take_news(radio, radio->driver->send(&radio->modem, bytes, size, job->confirmed));
}

static bool is_free(const tk_radio *radio)
{
    const tk_lorawan_settings *network = &radio->state->saved.network;
    return network->has_keys && network->has_region && !awaits_modem(radio) &&
           tk_state_now(radio->state) >= radio->wait_until_s;
}

static bool is_listening(const tk_radio *radio)
{
    return tk_board_now(radio->state->board) < radio->listen_until_us;
}

void tk_radio_serve_urgent(tk_radio *radio)
{
    hear(radio);
    if (radio->phase != TK_RADIO_IDLE || !is_free(radio))
        return;
    tk_choice choice = choose_alert(radio);
    if (choice.best.rank == TK_RANK_ELEPHANT)
        send(radio, &choice);
}

bool tk_radio_serve(tk_radio *radio)
{
    tk_radio_serve_urgent(radio);
    uint32_t now_s = tk_state_now(radio->state);
    if (radio->phase == TK_RADIO_UNJOINED && now_s - radio->started_s > JOINING_HOUR_S &&
        !radio->state->saved.airtime.fair_use && tk_alerts_are_urgent(&radio->alerts, now_s))
        radio->phase = TK_RADIO_STOPPED;
    if (radio->phase == TK_RADIO_STOPPED && is_free(radio)) {
        radio->started_s = now_s;
        if (radio->driver->start(&radio->modem))
            enter(radio, TK_RADIO_UNJOINED, 0);
        else
            break_down(radio);
    }
    radio->wake_s = UINT32_MAX;
    if (radio->phase == TK_RADIO_UNJOINED && is_free(radio)) {
        tk_choice choice = choose(radio);
        join(radio, &choice);
    } else if (radio->phase == TK_RADIO_IDLE && is_free(radio) && !is_listening(radio)) {
        tk_choice choice = choose(radio);
        radio->wake_s = choice.wake_s;
        if (choice.best.rank)
            send(radio, &choice);
    } else if (is_listening(radio)) {
        radio->wake_s = tk_state_now(radio->state) + 1;
    } else if (radio->wait_until_s) {
        radio->wake_s = radio->wait_until_s;
    }
    if (!awaits_modem(radio) && !is_listening(radio))
        radio->driver->rest(&radio->modem);
    bool stirred = radio->stirred;
    radio->stirred = false;
    return stirred;
}

uint32_t tk_radio_wake_time(const tk_radio *radio)
{
    return is_listening(radio) ? tk_earlier(radio->wake_s, tk_state_now(radio->state) + 1) : radio->wake_s;
}

void tk_radio_hurry(tk_radio *radio)
{
    radio->failed_joins = 0;
    if (!awaits_modem(radio))
        radio->wait_until_s = 0;
}
