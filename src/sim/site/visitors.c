/* Herds that walk from node to node, bulls that stand at one, and whoever else sets a PIR off. */
#include "sim/site/schedule.h"

#include <stdlib.h>

#define MINUTES(count) TK_SECONDS(60 * (count))
#define FEEDING_CHANCE 0.3f /* at each node */
#define RETURN_CHANCE 0.25f /* the way it came */
#define BULL_CHANCE 0.2f    /* for each herd */
#define MOST_STEP_KM 2.0
#define UNKNOWN_STEP_KM 0.4

enum { MOST_STOPS = 5, LEAST_MOVE_S = 20, MOST_MOVE_S = 90 };

typedef struct {
    tk_pool *pool;
    const tk_site *site;
    tk_schedule *schedule;
    tk_random random;
    int first_tonight; /* of the visits */
} planner;

static double step_km(const tk_site *site, int from, int to)
{
    double km = tk_place_distance_km(site->nodes[from].place, site->nodes[to].place);
    return isnan(km) ? UNKNOWN_STEP_KM * abs(from - to) : km;
}

/* The nearest that is not on the route yet, with some chance in it; or -1. */
static int next_stop(planner *p, const int *route, int stops)
{
    int best = -1;
    double best_km = INFINITY;
    for (int node = 0; node < p->site->node_count; node++) {
        double km = step_km(p->site, route[stops - 1], node);
        bool allowed = km <= MOST_STEP_KM;
        for (int i = 0; i < stops; i++)
            allowed &= route[i] != node;
        if (allowed && (km *= tk_random_between(&p->random, 1, 1.5f)) < best_km) {
            best = node;
            best_km = km;
        }
    }
    return best;
}

static bool is_taken(const planner *p, int node, uint64_t start_us, uint64_t end_us)
{
    for (int i = p->first_tonight; i < p->schedule->visit_count; i++) {
        const tk_presence *visit = &p->schedule->visits[i];
        if (visit->node == node && visit->start_us <= end_us && start_us <= visit->end_us)
            return true;
    }
    return false;
}

void tk_schedule_add_visit(tk_pool *pool, tk_schedule *schedule, tk_presence visit, bool still,
                           tk_random *random)
{
    *TK_APPEND(pool, schedule->visits, schedule->visit_count) = visit;
    struct tk_node_schedule *own = &schedule->nodes[visit.node];
    for (uint64_t us = visit.start_us, move_us; us < visit.end_us; us += move_us) {
        move_us = tk_random_time(random, TK_SECONDS(LEAST_MOVE_S), TK_SECONDS(MOST_MOVE_S));
        if (still || us + move_us + TK_SECONDS(LEAST_MOVE_S) > visit.end_us)
            move_us = visit.end_us - us;
        *TK_APPEND(pool, own->triggers, own->trigger_count) =
            (tk_trigger){us, TK_SUBJECT_ELEPHANT, tk_random_bits(random), .stay_us = move_us, .still = still};
    }
}

/* Gives the time at which they leave. */
static uint64_t add_visit(planner *p, int node, uint64_t start_us, uint64_t stay_us, bool still)
{
    tk_presence visit = {start_us, start_us + stay_us, node, p->schedule->herd_count};
    if (!is_taken(p, node, visit.start_us, visit.end_us))
        tk_schedule_add_visit(p->pool, p->schedule, visit, still, &p->random);
    return visit.end_us;
}

static uint64_t walk(planner *p, const int *route, int stops, int direction, uint64_t us)
{
    double metres_a_second = tk_random_between(&p->random, 0.8f, 1.6f);
    for (int i = 0; i < stops && us < p->schedule->length_us - TK_HOURS(4); i++, route += direction) {
        if (i)
            us += (uint64_t)(1e9 * step_km(p->site, route[-direction], *route) / metres_a_second);
        uint64_t stay_us = tk_random_chance(&p->random, FEEDING_CHANCE)
                               ? tk_random_time(&p->random, MINUTES(5), MINUTES(30))
                               : tk_random_time(&p->random, TK_IN_VIEW_US, MINUTES(3));
        us = add_visit(p, *route, us, stay_us, false);
    }
    return us;
}

static uint64_t arrival_time(planner *p, int night)
{
    return TK_HOURS(24) * (uint64_t)night +
           tk_random_time(&p->random, TK_SETTLING_US, TK_NIGHT_US - TK_HOURS(2));
}

static void add_herd(planner *p, int night)
{
    int route[MOST_STOPS] = {tk_random_below(&p->random, p->site->node_count)}, stops = 1;
    int wanted = 2 + tk_random_below(&p->random, MOST_STOPS - 1);
    while (stops < wanted && (route[stops] = next_stop(p, route, stops)) >= 0)
        stops++;
    uint64_t us = walk(p, route, stops, 1, arrival_time(p, night));
    if (tk_random_chance(&p->random, RETURN_CHANCE))
        walk(p, route + stops - 1, stops, -1, us + tk_random_time(&p->random, MINUTES(10), TK_HOURS(3)));
    p->schedule->herd_count++;
}

static void add_bull(planner *p, int night)
{
    int node = tk_random_below(&p->random, p->site->node_count);
    uint64_t us = arrival_time(p, night);
    add_visit(p, node, us, tk_random_time(&p->random, MINUTES(20), TK_HOURS(2)), true);
    p->schedule->herd_count++;
}

static void add_strays(planner *p, const tk_scenario *scenario, int node)
{
    tk_scenario strays = *scenario;
    tk_sim_setup setup;
    strays.herds = 0;
    tk_scenario_nights(p->pool, &strays, node, &setup);
    struct tk_node_schedule *own = &p->schedule->nodes[node];
    for (int i = 0; i < setup.trigger_count; i++)
        *TK_APPEND(p->pool, own->triggers, own->trigger_count) = setup.triggers[i];
    for (int i = 0; i < own->trigger_count; i++)
        own->triggers[i].unfamiliar = true;
    TK_SORT_BY_TIME(own->triggers, own->trigger_count);
}

/* A subject without pictures of its own gives way to an empty view. */
static void show_pictures(const tk_site *site, const tk_picture_list *pictures, tk_schedule *schedule)
{
    int shown[TK_SUBJECT_COUNT] = {0};
    schedule->shows_pictures = true;
    for (int node = 0; node < site->node_count; node++) {
        for (int i = 0; i < schedule->nodes[node].trigger_count; i++) {
            tk_trigger *trigger = &schedule->nodes[node].triggers[i];
            if (!pictures[trigger->subject].count)
                trigger->subject = TK_SUBJECT_NONE;
            const tk_picture_list *list = &pictures[trigger->subject];
            trigger->path = list->count ? list->paths[shown[trigger->subject]++ % list->count] : NULL;
        }
    }
}

void tk_schedule_visitors(tk_pool *pool, const tk_site *site, const tk_scenario *scenario,
                          const tk_picture_list *pictures, tk_schedule *schedule)
{
    *schedule = (tk_schedule){TK_HOURS(24) * (uint64_t)scenario->nights,
                              .nodes = TK_NEW(pool, struct tk_node_schedule, site->node_count)};
    planner p = {pool, site, schedule, tk_random_stream(scenario->seed, 0)};
    int herds = pictures && !pictures[TK_SUBJECT_ELEPHANT].count ? 0 : scenario->herds;
    for (int night = 0; night < scenario->nights; night++) {
        p.first_tonight = schedule->visit_count;
        for (int i = 0; i < herds; i++) {
            add_herd(&p, night);
            if (tk_random_chance(&p.random, BULL_CHANCE))
                add_bull(&p, night);
        }
    }
    TK_SORT_BY_TIME(schedule->visits, schedule->visit_count);
    for (int node = 0; node < site->node_count; node++)
        add_strays(&p, scenario, node);
    if (pictures)
        show_pictures(site, pictures, schedule);
}
