#include "node/core/radio.h"

#include "common/crc.h"

#define LISTEN_ON_US TK_MS(200) /* a downlink may be told just after the end of its uplink */

enum {
    ANSWER_LIMIT_S = 30,
    JOIN_LIMIT_S = 60,
    HELD_WAIT_S = 30,
    MOST_NEWS = 8,
    UNANSWERED_FOR_FAULT = 3,
    UNANSWERED_FOR_REJOIN = 9, /* a day or more: the server may have forgotten the session */
    LINK_TEST_DOWNLINKS = 8,
};

void tk_radio_init(tk_radio *radio, tk_state *state, const tk_modem_driver *driver, tk_reply notices)
{
    *radio = (tk_radio){state, driver, {state->board, &state->saved.network}, notices, {state}, {state}};
}

static void enter(tk_radio *radio, tk_radio_phase phase, uint32_t wait_s)
{
    radio->phase = phase;
    radio->stirred = true;
    radio->wait_until_s = tk_state_now(radio->state) + wait_s;
    radio->listen_until_us = tk_board_now(radio->state->board) + LISTEN_ON_US;
}

/* Triples up to four hours, plus up to a quarter that differs between nodes, which may all have lost the same
 * gateway. */
static uint32_t back_off(const tk_radio *radio, uint8_t *failures, uint32_t first_s)
{
    enum { LONGEST_S = 4 * 3600 };
    uint32_t wait_s = first_s;
    for (int i = 0; i < *failures && wait_s < LONGEST_S; i++)
        wait_s *= 3;
    wait_s = wait_s < LONGEST_S ? wait_s : LONGEST_S;
    *failures += *failures < UINT8_MAX;
    const tk_lorawan_settings *network = &radio->state->saved.network;
    return wait_s + tk_crc16(*failures * 257, network->dev_eui, sizeof network->dev_eui) % (wait_s / 4 + 1);
}

static void end_job(tk_radio *radio, tk_modem_news news)
{
    const tk_uplink_job *job = &radio->job;
    uint32_t now_s = tk_state_now(radio->state);
    bool acknowledged = news == TK_MODEM_ACKNOWLEDGED, sent = acknowledged || news == TK_MODEM_SENT;
    switch (job->uplink.kind) {
    case TK_UPLINK_ALERT:
        if (acknowledged)
            tk_alerts_acknowledged(&radio->alerts, job);
        else if (!sent)
            tk_alerts_held(&radio->alerts, job, now_s);
        break;
    case TK_UPLINK_STATUS:
        tk_status_ended(&radio->reporter, job, job->confirmed ? acknowledged : sent);
        break;
    default: break;
    case TK_UPLINK_RECEIPT: radio->state->saved.receipt_due |= !sent; break;
    case TK_UPLINK_LINK_TEST:
        tk_say(&radio->notices, "link test %d: %s", job->uplink.link_test,
               acknowledged     ? "heard"
               : !sent          ? "not sent"
               : job->confirmed ? "not heard"
                                : "sent; the day's downlinks are spent, so look at the station");
        tk_board_blink(radio->state->board, acknowledged ? 5 : 1);
        break;
    }
    if (acknowledged && radio->unanswered)
        tk_alerts_hurry(&radio->alerts, now_s);
    if (sent && job->confirmed)
        radio->unanswered = acknowledged ? 0 : radio->unanswered + 1;
    if (radio->unanswered >= UNANSWERED_FOR_FAULT)
        tk_state_fault(radio->state, TK_FAULT_COVERAGE);
}

void tk_radio_restart(tk_radio *radio)
{
    if (radio->phase == TK_RADIO_SENDING)
        end_job(radio, TK_MODEM_BROKEN);
    radio->unanswered = radio->failed_joins = 0;
    enter(radio, TK_RADIO_STOPPED, 0);
}

static void break_down(tk_radio *radio)
{
    uint8_t failed_joins = radio->failed_joins;
    tk_radio_restart(radio);
    radio->failed_joins = failed_joins;
    radio->wait_until_s += back_off(radio, &radio->breakdowns, 1) - 1;
    if (radio->breakdowns > 1) {
        tk_state_fault(radio->state, TK_FAULT_MODEM);
        tk_say(&radio->notices, "the modem does not work");
    }
}

static void take_downlink(tk_radio *radio, const tk_modem_downlink *received)
{
    tk_saved *saved = &radio->state->saved;
    tk_downlink downlink;
    tk_airtime_log_spend(&saved->airtime_log, (tk_spending){.downlinks = !radio->job.confirmed});
    if (received->port != TK_MESSAGE_PORT ||
        tk_downlink_decode(received->bytes, received->size, &downlink) != TK_MESSAGE_OK)
        return;
    saved->receipt_accepted = tk_state_change(radio->state, &downlink);
    saved->receipt_request = downlink.request;
    saved->receipt_due = radio->state->changed = true;
}

static void take_news(tk_radio *radio, tk_modem_news news)
{
    bool joining = radio->phase == TK_RADIO_JOINING;
    if (news == TK_MODEM_BROKEN) {
        break_down(radio);
    } else if (joining && news == TK_MODEM_JOINED) {
        radio->failed_joins = 0;
        tk_airtime_log_spend(&radio->state->saved.airtime_log, (tk_spending){.downlinks = 1});
        tk_alerts_hurry(&radio->alerts, tk_state_now(radio->state));
        tk_say(&radio->notices, "joined");
        enter(radio, TK_RADIO_IDLE, 0);
    } else if (joining && news == TK_MODEM_UNJOINED) {
        radio->breakdowns = 0;
        tk_say(&radio->notices, "the join was not answered");
        enter(radio, TK_RADIO_UNJOINED, back_off(radio, &radio->failed_joins, 20));
    } else if (radio->phase == TK_RADIO_SENDING && news == TK_MODEM_FLUSHED) {
        end_job(radio, news);
        tk_alerts_hurry(&radio->alerts, tk_state_now(radio->state));
        enter(radio, TK_RADIO_IDLE, 0);
    } else if (radio->phase == TK_RADIO_SENDING &&
               (news == TK_MODEM_HELD || news == TK_MODEM_SENT || news == TK_MODEM_ACKNOWLEDGED)) {
        end_job(radio, news);
        if (news == TK_MODEM_HELD)
            enter(radio, TK_RADIO_IDLE, back_off(radio, &radio->breakdowns, HELD_WAIT_S));
        else
            enter(radio, TK_RADIO_IDLE, radio->breakdowns = 0);
        if (radio->unanswered >= UNANSWERED_FOR_REJOIN || radio->breakdowns > UNANSWERED_FOR_FAULT)
            break_down(radio);
    }
}

static bool awaits_modem(const tk_radio *radio)
{
    return radio->phase == TK_RADIO_JOINING || radio->phase == TK_RADIO_SENDING;
}

static void hear(tk_radio *radio)
{
    tk_airtime_log_advance(&radio->state->saved.airtime_log, tk_state_now(radio->state));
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

static void prefer(tk_uplink_job *best, const tk_uplink_job *rival)
{
    if (rival->rank > best->rank)
        *best = *rival;
}

static uint16_t airtime_ms(int spreading, int bytes)
{
    return (uint16_t)((tk_airtime_us(spreading, bytes) + 999) / 1000);
}

static bool affords(const tk_radio *radio, tk_rank rank, uint16_t cost_ms)
{
    return tk_airtime_log_total(&radio->state->saved.airtime_log).airtime_ms + cost_ms <= (int)rank;
}

/* The uplink of the highest rank, but an elephant before all; rank 0 if there is none. */
static tk_uplink_job choose(tk_radio *radio, uint32_t now_s)
{
    const tk_saved *saved = &radio->state->saved;
    tk_uplink_job best = {0}, rival;
    if (tk_alerts_next(&radio->alerts, now_s, &best) && best.rank == TK_RANK_ELEPHANT) {
        if (affords(radio, best.rank, airtime_ms(saved->network.spreading, TK_MESSAGE_MAX_BYTES)))
            return best;
        tk_state_fault(radio->state, TK_FAULT_AIRTIME);
    }
    if (tk_status_next(&radio->reporter, now_s, &rival))
        prefer(&best, &rival);
    if (saved->receipt_due) {
        tk_receipt receipt = {saved->receipt_request, saved->receipt_accepted,
                              tk_state_settings(radio->state)};
        prefer(&best, &(tk_uplink_job){{TK_UPLINK_RECEIPT, .receipt = receipt}, TK_RANK_FOLLOW_UP});
    }
    if (radio->link_test_due)
        prefer(&best,
               &(tk_uplink_job){{TK_UPLINK_LINK_TEST, .link_test = radio->link_tests + 1},
                                TK_RANK_FOLLOW_UP,
                                tk_airtime_log_total(&saved->airtime_log).downlinks < LINK_TEST_DOWNLINKS});
    return best;
}

static void pay(tk_radio *radio, tk_spending cost)
{
    tk_airtime_log_spend(&radio->state->saved.airtime_log, cost);
    tk_state_save(radio->state);
}

static void join(tk_radio *radio, tk_rank waiting)
{
    const tk_lorawan_settings *network = &radio->state->saved.network;
    int spreading =
        radio->driver->chooses_join_rate ? tk_regions[network->region].slowest_spreading : network->spreading;
    uint16_t cost_ms = airtime_ms(spreading, TK_JOIN_BYTES);
    /* Joins that keep failing must leave airtime for the day the gateway is back. */
    tk_rank ceiling = radio->failed_joins < 2       ? TK_RANK_ELEPHANT
                      : waiting == TK_RANK_ELEPHANT ? TK_RANK_FOLLOW_UP
                                                    : TK_RANK_ROUTINE;
    tk_rank rank = waiting < TK_RANK_ROUTINE ? TK_RANK_ROUTINE : waiting < ceiling ? waiting : ceiling;
    if (!affords(radio, rank, cost_ms))
        return;
    pay(radio, (tk_spending){cost_ms});
    enter(radio, TK_RADIO_JOINING, JOIN_LIMIT_S);
    take_news(radio, radio->driver->join(&radio->modem));
}

static void send(tk_radio *radio, tk_uplink_job job, uint32_t now_s)
{
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    uint16_t cost_ms =
        airtime_ms(radio->state->saved.network.spreading, (int)tk_uplink_encode(&job.uplink, bytes));
    if (!affords(radio, job.rank, cost_ms))
        return;
    switch (job.uplink.kind) {
    case TK_UPLINK_ALERT: tk_alerts_sending(&radio->alerts, &job, now_s); break;
    case TK_UPLINK_STATUS: tk_status_sending(&radio->reporter, &job, now_s); break;
    default: break;
    case TK_UPLINK_RECEIPT: radio->state->saved.receipt_due = false; break;
    case TK_UPLINK_LINK_TEST:
        radio->link_test_due = false;
        radio->link_tests++;
        break;
    }
    radio->job = job;
    pay(radio, (tk_spending){cost_ms, job.confirmed, job.is_copy});
    enter(radio, TK_RADIO_SENDING, ANSWER_LIMIT_S);
    size_t size = tk_uplink_encode(&job.uplink, bytes);
    take_news(radio, radio->driver->send(&radio->modem, bytes, size, job.confirmed));
}

static bool is_free(const tk_radio *radio, uint32_t now_s)
{
    const tk_lorawan_settings *network = &radio->state->saved.network;
    return network->has_keys && network->has_region && !awaits_modem(radio) && now_s >= radio->wait_until_s;
}

void tk_radio_serve_urgent(tk_radio *radio)
{
    hear(radio);
    uint32_t now_s = tk_state_now(radio->state);
    tk_uplink_job job;
    if (radio->phase == TK_RADIO_IDLE && is_free(radio, now_s) &&
        tk_alerts_next(&radio->alerts, now_s, &job) && job.rank == TK_RANK_ELEPHANT)
        send(radio, job, now_s);
}

bool tk_radio_serve(tk_radio *radio)
{
    tk_radio_serve_urgent(radio);
    if (radio->phase == TK_RADIO_STOPPED && is_free(radio, tk_state_now(radio->state))) {
        if (radio->driver->start(&radio->modem))
            enter(radio, TK_RADIO_UNJOINED, 0);
        else
            break_down(radio);
    }
    uint32_t now_s = tk_state_now(radio->state);
    bool listening = tk_board_now(radio->state->board) < radio->listen_until_us;
    if (radio->phase != TK_RADIO_STOPPED && is_free(radio, now_s)) {
        tk_uplink_job job = choose(radio, now_s);
        if (radio->phase == TK_RADIO_UNJOINED)
            join(radio, job.rank);
        else if (job.rank && !listening)
            send(radio, job, now_s);
    }
    if (!awaits_modem(radio) && !listening)
        radio->driver->rest(&radio->modem);
    bool stirred = radio->stirred;
    radio->stirred = false;
    return stirred;
}

uint32_t tk_radio_wake_time(const tk_radio *radio)
{
    uint32_t now_s = tk_state_now(radio->state);
    if (tk_board_now(radio->state->board) < radio->listen_until_us)
        return now_s + 1;
    return radio->wait_until_s > now_s ? radio->wait_until_s : tk_alerts_wake_time(&radio->alerts, now_s);
}

void tk_radio_hurry(tk_radio *radio)
{
    if (!awaits_modem(radio))
        radio->wait_until_s = 0;
}
