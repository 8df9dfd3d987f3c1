#include "sim/site/services.h"

#include "base/numbers.h"

#include <string.h>

#define SERVICE_US TK_SECONDS(1)       /* for each message, however many come at once */
#define THROTTLED_GAP_US TK_SECONDS(1) /* the rate of a Twilio long code */

enum { MOST_RETRY_AFTER_S = 5 };

tk_services tk_services_make(tk_pool *pool, const tk_site *site, uint64_t seed)
{
    return (tk_services){
        pool, site, {seed}, TK_NEW(pool, struct tk_service_state, site->config.channel_count)};
}

static tk_news news_of(const char *kind)
{
    static const struct {
        const char *kind;
        tk_news news;
    } kinds[] = {{"warning", TK_NEWS_ELEPHANT},
                 {"update", TK_NEWS_ELEPHANT},
                 {"ask", TK_NEWS_ELEPHANT},
                 {"clear", TK_NEWS_ALL_CLEAR},
                 {"false_alarm", TK_NEWS_FALSE_ALARM},
                 {"silent", TK_NEWS_NODE_FAILS},
                 {"camera", TK_NEWS_NODE_FAILS},
                 {"fault", TK_NEWS_NODE_FAILS},
                 {"battery", TK_NEWS_NODE_FAILS},
                 {"gateway", TK_NEWS_GATEWAY_FAILS},
                 {"link", TK_NEWS_SERVER_FAILS},
                 {"channel", TK_NEWS_SERVICE_FAILS}};
    for (int i = 0; i < TK_COUNT(kinds); i++)
        if (strcmp(kind, kinds[i].kind) == 0)
            return kinds[i].news;
    return TK_NEWS_OTHER;
}

static int subject_of(const tk_site *site, const tk_outgoing *message, tk_news news)
{
    if (news == TK_NEWS_GATEWAY_FAILS)
        return tk_site_find_gateway(site, message->subject);
    if (news == TK_NEWS_SERVICE_FAILS)
        return tk_site_find_channel(site, message->subject);
    return tk_site_find_node(site, message->eui);
}

static void add_arrival(tk_services *services, int person, const tk_outgoing *message, uint64_t us)
{
    tk_news news = news_of(message->kind);
    *TK_APPEND(services->pool, services->arrivals, services->arrival_count) =
        (tk_phone_message){us, person, news, subject_of(services->site, message, news),
                           tk_pool_printf(services->pool, "%s", message->text)};
}

/* To whoever has the address, and to those who fall back on it while their own channel fails. */
static void deliver(tk_services *services, int channel, const tk_outgoing *message, uint64_t us)
{
    const tk_site *site = services->site;
    int owner = tk_site_find_person(site, channel, message->address);
    if (owner >= 0)
        add_arrival(services, owner, message, us);
    for (int i = 0; i < site->person_count; i++) {
        const tk_person *person = &site->people[i];
        if (person->fallback_channel == channel && i != owner &&
            (owner < 0 || services->states[person->channel].fault) &&
            strcmp(person->fallback_address, message->address) == 0)
            add_arrival(services, i, message, us);
    }
}

static tk_service_answer judge(tk_services *services, struct tk_service_state *state, uint64_t now_us)
{
    if (tk_episode_is(state->fault, TK_SIM_FAULT_SERVICE, TK_SERVICE_UNAVAILABLE))
        return (tk_service_answer){.status = 503};
    if (tk_episode_is(state->fault, TK_SIM_FAULT_SERVICE, TK_SERVICE_REFUSES))
        return (tk_service_answer){.status = 401};
    if (tk_episode_is(state->fault, TK_SIM_FAULT_SERVICE, TK_SERVICE_THROTTLES)) {
        if (now_us < state->throttled_until_us)
            return (tk_service_answer){
                .status = 429, .retry_after_s = tk_random_below(&services->random, MOST_RETRY_AFTER_S + 1)};
        state->throttled_until_us = now_us + THROTTLED_GAP_US;
    }
    return (tk_service_answer){.status = 200};
}

bool tk_services_request(tk_services *services, const tk_virtual_request *request, uint64_t now_us)
{
    int channel = tk_site_find_channel(services->site, request->channel);
    if (channel < 0)
        return true;
    if (!tk_site_is_service(services->site, channel)) {
        deliver(services, channel, request->message, now_us);
        return true;
    }
    struct tk_service_state *state = &services->states[channel];
    if (tk_episode_is(state->fault, TK_SIM_FAULT_SERVICE, TK_SERVICE_HANGS))
        return false;
    tk_service_answer answer = judge(services, state, now_us);
    answer.us = now_us + SERVICE_US;
    answer.ticket = request->ticket;
    *TK_APPEND(services->pool, services->answers, services->answer_count) = answer;
    if (answer.status == 200)
        deliver(services, channel, request->message, answer.us);
    return false;
}
