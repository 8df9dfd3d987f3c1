/* The installer's page: who would be missed, and why. */
#include "base/numbers.h"
#include "base/report/report.h"
#include "sim/site/account.h"
#include "sim/site/wording.h"

#include <stdlib.h>

#define KM_PER_DEGREE 111.2
#define CHART_ASPECT 0.55 /* of the plot's height to its width */

enum { MOST_PEOPLE = 50, MOST_LAPSES = 25 };

typedef struct {
    tk_pool pool;
    tk_report report;
    const tk_rehearsal_plan *plan;
    const tk_site *site;
    const tk_score *score;
} page;

enum { WARNED, OUT_OF_RANGE, NODES, GATEWAYS, SOMETIMES_LATE, LAYERS };

typedef struct {
    double *x, *y;
    const char **tips;
    int count;
} layer;

typedef struct {
    tk_place origin;
    layer layers[LAYERS];
    double west, east, south, north;
} site_map;

static void mark(site_map *map, int kind, tk_place place, const char *name)
{
    if (!tk_place_valid(place))
        return;
    if (!tk_place_valid(map->origin))
        map->origin = place;
    layer *l = &map->layers[kind];
    double x = remainder(place.longitude - map->origin.longitude, 360) * KM_PER_DEGREE *
               cos(map->origin.latitude * M_PI / 180),
           y = (place.latitude - map->origin.latitude) * KM_PER_DEGREE;
    l->x[l->count] = x;
    l->y[l->count] = y;
    l->tips[l->count++] = name;
    map->west = fmin(map->west, x), map->east = fmax(map->east, x);
    map->south = fmin(map->south, y), map->north = fmax(map->north, y);
}

static int layer_of(const page *p, int person)
{
    if (tk_site_is_out_of_range(p->site, person))
        return OUT_OF_RANGE;
    return p->score->people[person].in_time < p->score->people[person].due ? SOMETIMES_LATE : WARNED;
}

static void write_map(page *p)
{
    static const char *const names[LAYERS] = {"in time", "out of range", "node", "gateway", "late at times"};
    const tk_site *site = p->site;
    site_map map = {TK_NOWHERE};
    int most = site->person_count + site->node_count + site->gateway_count;
    for (int i = 0; i < LAYERS; i++)
        map.layers[i] = (layer){TK_NEW(&p->pool, double, most), TK_NEW(&p->pool, double, most),
                                TK_NEW(&p->pool, const char *, most)};
    for (int i = 0; i < site->node_count; i++)
        mark(&map, NODES, site->nodes[i].place, site->nodes[i].name);
    for (int i = 0; i < site->gateway_count; i++)
        mark(&map, GATEWAYS, site->gateways[i].place, site->gateways[i].name);
    for (int i = 0; i < site->person_count; i++)
        mark(&map, layer_of(p, i), site->people[i].place, site->people[i].name);
    if (!tk_place_valid(map.origin))
        return;
    tk_series series[LAYERS];
    for (int i = 0; i < LAYERS; i++)
        series[i] = (tk_series){names[i],        TK_CHART_POINTS, map.layers[i].count,
                                map.layers[i].x, map.layers[i].y, map.layers[i].tips};
    double half = 0.55 * fmax(fmax(map.east - map.west, (map.north - map.south) / CHART_ASPECT), 1);
    double x = (map.west + map.east) / 2, y = (map.south + map.north) / 2;
    tk_report_chart(&p->report, &(tk_chart){"The site and its people",
                                            {"km east", x - half, x + half},
                                            {"km north", y - half * CHART_ASPECT, y + half * CHART_ASPECT},
                                            series,
                                            LAYERS});
}

static void write_delays(page *p)
{
    enum { POINTS = 121 };
    double seconds[POINTS], shares[POINTS];
    const tk_score *score = p->score;
    for (int i = 0, arrived = 0; score->delay_count && i < POINTS; i++) {
        while (arrived < score->delay_count && score->delays_s[arrived] <= i)
            arrived++;
        seconds[i] = i;
        shares[i] = 100.0 * arrived / score->delay_count;
    }
    tk_series curve = {"warnings", TK_CHART_LINE, POINTS, seconds, shares};
    if (score->delay_count)
        tk_report_chart(&p->report, &(tk_chart){"New warnings that have arrived, cuts included",
                                                {"seconds from the sighting"},
                                                {"%", 0, 100},
                                                &curve,
                                                1});
}

typedef struct {
    int person;
    double missed; /* the share of the visits in their range */
} ranked;

static int worst_first(const void *a, const void *b)
{
    const ranked *first = a, *second = b;
    return first->missed != second->missed ? (first->missed < second->missed) * 2 - 1
                                           : first->person - second->person;
}

static void write_people(page *p)
{
    static const char *const headings[] = {"Who, and the latest cause", "Visits in range", "Not seen",
                                           "Warned late or never", "Warned in time"};
    ranked *list = TK_NEW(&p->pool, ranked, p->site->person_count);
    int count = 0;
    for (int i = 0; i < p->site->person_count; i++) {
        const tk_person_score *own = &p->score->people[i];
        if (tk_site_is_out_of_range(p->site, i))
            list[count++] = (ranked){i, 2};
        else if (own->cause)
            list[count++] = (ranked){i, 1 - (double)own->in_time / (own->due + own->unseen)};
    }
    tk_report_heading(&p->report, "Who would be missed");
    if (!count) {
        tk_report_text(&p->report, "Nobody. Everyone was warned in time of every visit in their range.");
        return;
    }
    qsort(list, (size_t)count, sizeof *list, worst_first);
    tk_report_text(&p->report,
                   "%d of %d people were not warned in time of every visit. The worst off come first%s.",
                   count, p->site->person_count, count > MOST_PEOPLE ? ", and only they are listed" : "");
    tk_report_table(&p->report, headings, TK_COUNT(headings));
    for (int i = 0; i < TK_MIN(count, MOST_PEOPLE); i++) {
        const tk_person_score *own = &p->score->people[list[i].person];
        tk_report_cell(&p->report, "%s: %s", p->site->people[list[i].person].name,
                       own->cause ? own->cause : "no node is in range");
        tk_report_cell(&p->report, "%d", own->due + own->unseen);
        tk_report_cell(&p->report, "%d", own->unseen);
        tk_report_cell(&p->report, "%d", own->due - own->in_time);
        tk_report_shaded_cell(&p->report, -fmin(2 * list[i].missed, 1), "%s",
                              own->cause ? tk_phrase_share(own->in_time, own->due + own->unseen).text
                                         : "never");
    }
}

static void write_nodes(page *p)
{
    static const char *const headings[] = {"Node", "Radio margin, dB", "People in range", "Visits",
                                           "Seen", "Warnings in time"};
    tk_report_heading(&p->report, "Nodes");
    tk_report_text(&p->report, "The radio margin comes from distance alone. Hills and trees can take all of "
                               "it, so test each link on the spot.");
    tk_report_table(&p->report, headings, TK_COUNT(headings));
    for (int node = 0; node < p->site->node_count; node++) {
        const tk_node_score *own = &p->score->nodes[node];
        double margin_db = tk_best_margin_db(p->site, node, p->plan->hardware.spreading);
        int people = 0;
        for (int i = 0; i < p->site->person_count; i++)
            people += p->site->people[i].in_range[node];
        tk_report_cell(&p->report, "%s", p->site->nodes[node].name);
        tk_report_shaded_cell(&p->report, TK_CLAMP((margin_db / TK_FADING_DB - 1) / 2, -1, 0), "%.0f",
                              margin_db);
        tk_report_cell(&p->report, "%d", people);
        tk_report_cell(&p->report, "%d", own->visits);
        tk_report_cell(&p->report, "%d", own->seen);
        tk_report_shaded_cell(&p->report, own->due ? fmax(2.0 * (own->in_time - own->due) / own->due, -1) : 0,
                              "%s", tk_phrase_share(own->in_time, own->due).text);
    }
}

static void write_lapses(page *p, tk_lapse_kind kind)
{
    static const char *const headings[] = {"Where and why", "When", "People"};
    int cause_count, listed = 0;
    const tk_cause_count *causes = tk_count_causes(&p->pool, p->score, kind, &cause_count);
    if (!cause_count)
        return;
    tk_report_heading(&p->report, "%s", tk_lapse_words[kind].heading);
    for (int i = 0; i < cause_count; i++)
        tk_report_text(&p->report, "%d time%s, %s.", causes[i].times, causes[i].times == 1 ? "" : "s",
                       causes[i].cause);
    tk_report_table(&p->report, headings, TK_COUNT(headings));
    for (const tk_lapse *lapse = p->score->lapses; lapse < p->score->lapses + p->score->lapse_count;
         lapse++) {
        if (lapse->kind != kind || listed++ >= MOST_LAPSES)
            continue;
        tk_report_cell(&p->report, "%s: %s%s%s%s", lapse->where, lapse->cause, lapse->fault ? " (" : "",
                       lapse->fault ? tk_episode_text(lapse->fault) : "", lapse->fault ? ")" : "");
        tk_report_cell(&p->report, "%s", tk_phrase_time(p->plan, lapse->us).text);
        tk_report_cell(&p->report, lapse->people ? "%d" : "-", lapse->people);
    }
    if (listed > MOST_LAPSES)
        tk_report_text(&p->report, "These are the first %d of %d. --json lists them all.", MOST_LAPSES,
                       listed);
}

bool tk_account_write_page(const tk_rehearsal *rehearsal, const tk_score *score, const char *path,
                           tk_error *error)
{
    page p = {.plan = rehearsal->plan, .site = rehearsal->plan->site, .score = score};
    tk_report *report = &p.report;
    if (!tk_report_open(report, path, "Rehearsal of a site", error))
        return false;
    tk_report_text(report,
                   "Elephants came to a node %d times in %d hours, and %d things were made to "
                   "fail. " TK_REHEARSAL_IS_MODELLED,
                   score->visits, (int)(p.plan->schedule->length_us / TK_HOURS(1)),
                   p.plan->schedule->episode_count);
    tk_report_figure(report, "of visits seen", "%s", tk_phrase_share(score->visits_seen, score->visits).text);
    tk_report_figure(report, "of their warnings in time", "%s",
                     tk_phrase_share(score->warned_in_time, score->warnings_due).text);
    tk_report_figure(report, "false alarms", "%d", score->false_warnings);
    tk_report_figure(report, "of all-clears in time", "%s",
                     tk_phrase_share(score->all_clears_in_time, score->all_clears_due).text);
    tk_report_figure(report, "wrong all-clears", "%d", score->wrong_all_clears);
    tk_report_figure(report, "unreported outages", "%d", score->unreported_outages);
    write_map(&p);
    write_delays(&p);
    const char **remarks = tk_site_remarks(&p.pool, p.plan);
    if (*remarks)
        tk_report_heading(report, "Look at these first");
    for (; *remarks; remarks++)
        tk_report_text(report, "%s", *remarks);
    write_people(&p);
    write_nodes(&p);
    for (int kind = 0; kind < TK_LAPSE_COUNT; kind++)
        write_lapses(&p, kind);
    tk_pool_free(&p.pool);
    return tk_report_close(report, error);
}
