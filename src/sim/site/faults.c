/* When each part of a site fails, and for how long. */
#include "base/numbers.h"
#include "sim/site/schedule.h"

#define MENDED_US \
    TK_HOURS(2) /* all is whole this long before the end, so that every deadline can be judged */
#define AIMED_CHANCE 0.5f
#define LONG_CHANCE 0.1f

/* The mean time between episodes of one fault at one target. */
enum { NODE_NIGHTS = 15, SITE_NIGHTS = 8 };

typedef struct {
    tk_pool *pool;
    const tk_site *site;
    tk_schedule *schedule;
    tk_random random;
} planner;

static int target_count(const tk_site *site, tk_sim_fault fault)
{
    if (fault < TK_SIM_FAULT_GATEWAY)
        return site->node_count;
    if (fault == TK_SIM_FAULT_GATEWAY)
        return site->gateway_count;
    return fault == TK_SIM_FAULT_SERVICE ? site->config.channel_count : 1;
}

static bool is_used_service(const tk_site *site, int channel)
{
    bool used = false;
    for (int i = 0; i < site->person_count; i++)
        used |= site->people[i].channel == channel || site->people[i].fallback_channel == channel;
    return used && tk_site_is_service(site, channel);
}

static uint64_t draw_length(planner *p, const tk_episode *episode)
{
    if (tk_episode_is_instant(episode))
        return 0;
    if (tk_episode_is(episode, TK_SIM_FAULT_STATION, TK_STATION_RESTARTS))
        return tk_random_time(&p->random, TK_SECONDS(5), TK_SECONDS(90));
    if (tk_random_chance(&p->random, LONG_CHANCE))
        return tk_random_time(&p->random, TK_HOURS(12), TK_HOURS(60));
    /* From a minute to six hours, each doubling as likely as the next. */
    return (uint64_t)(60e6 * powf(360, tk_random_between(&p->random, 0, 1)));
}

/* From ten minutes before elephants come to a node, until a minute after. */
static uint64_t aim(planner *p)
{
    const tk_presence *visit = &p->schedule->visits[tk_random_below(&p->random, p->schedule->visit_count)];
    return tk_random_time(&p->random, TK_MAX(visit->start_us - TK_SECONDS(600), TK_SETTLING_US),
                          visit->start_us + TK_SECONDS(60));
}

/* Unless it overlaps one of the episodes from `first` on. */
static void add_episode(planner *p, int first, tk_episode episode)
{
    tk_schedule *schedule = p->schedule;
    episode.end_us = TK_MIN(episode.end_us, schedule->length_us - MENDED_US);
    for (int i = first; i < schedule->episode_count; i++)
        if (schedule->episodes[i].start_us <= episode.end_us &&
            episode.start_us <= schedule->episodes[i].end_us)
            return;
    *TK_APPEND(p->pool, schedule->episodes, schedule->episode_count) = episode;
}

static void add_episodes(planner *p, tk_sim_fault fault, int target, int nights)
{
    bool of_node = fault < TK_SIM_FAULT_GATEWAY;
    float expected = (float)nights / (of_node ? NODE_NIGHTS : SITE_NIGHTS);
    int first = p->schedule->episode_count, count = (int)(expected + tk_random_between(&p->random, 0, 1));
    /* Even a short rehearsal has one plain outage of each kind beyond the nodes, long enough to be told. */
    int plain = !of_node && (target == 0 || fault == TK_SIM_FAULT_SERVICE);
    for (int i = 0; i < TK_MAX(count, plain); i++) {
        tk_episode episode = {.fault = fault,
                              .variety = i < plain ? 0 : tk_sim_fault_draw(fault, &p->random),
                              .target = target};
        bool aimed =
            !of_node && p->schedule->visit_count && (i < plain || tk_random_chance(&p->random, AIMED_CHANCE));
        episode.start_us =
            aimed ? aim(p) : tk_random_time(&p->random, TK_SETTLING_US, p->schedule->length_us - MENDED_US);
        episode.end_us =
            episode.start_us + (i < plain ? tk_random_time(&p->random, TK_SECONDS(3900), TK_HOURS(2))
                                          : draw_length(p, &episode));
        add_episode(p, first, episode);
    }
}

void tk_schedule_faults(tk_pool *pool, const tk_site *site, const tk_scenario *scenario, unsigned faults,
                        tk_schedule *schedule)
{
    planner p = {pool, site, schedule};
    for (int fault = 0; fault < TK_SIM_FAULT_COUNT; fault++) {
        p.random = tk_random_stream(~scenario->seed, (uint64_t)fault);
        for (int target = 0; faults >> fault & 1 && target < target_count(site, fault); target++)
            if (fault != TK_SIM_FAULT_SERVICE || is_used_service(site, target))
                add_episodes(&p, fault, target, scenario->nights);
    }
    TK_SORT_BY_TIME(schedule->episodes, schedule->episode_count);
}
