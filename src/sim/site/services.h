/* The alert services behind a site's channels, and what they bring to people's phones. */
#pragma once

#include "sim/episode.h"
#include "sim/site/site.h"
#include "station/virtual/virtual.h"

/* What a message means to whoever reads it. */
typedef enum {
    TK_NEWS_ELEPHANT,
    TK_NEWS_ALL_CLEAR,
    TK_NEWS_FALSE_ALARM,
    TK_NEWS_NODE_FAILS,
    TK_NEWS_GATEWAY_FAILS,
    TK_NEWS_SERVER_FAILS,
    TK_NEWS_SERVICE_FAILS,
    TK_NEWS_OTHER,
} tk_news;

typedef struct {
    uint64_t us;
    int person;
    tk_news news;
    int subject; /* the node, gateway or channel that it names, or -1 */
    const char *text;
} tk_phone_message;

typedef struct {
    uint64_t us;
    int64_t ticket;
    int status, retry_after_s;
} tk_service_answer;

typedef struct {
    tk_pool *pool;
    const tk_site *site;
    tk_random random;
    struct tk_service_state {
        const tk_episode *fault; /* under way, or NULL */
        uint64_t throttled_until_us;
    } * states; /* for each channel */
    tk_phone_message *arrivals;
    tk_service_answer *answers;
    int arrival_count, answer_count, answered;
} tk_services;

tk_services tk_services_make(tk_pool *pool, const tk_site *site, uint64_t seed);

/* Takes a request from the station. True if it has been served at once; or else its answer, if there is to be
 * one, joins the answers. */
bool tk_services_request(tk_services *services, const tk_virtual_request *request, uint64_t now_us);

static inline uint64_t tk_services_due_us(const tk_services *services)
{
    return services->answered < services->answer_count ? services->answers[services->answered].us : TK_NEVER;
}
