#include "cli/hardware.h"
#include "cli/rehearse.h"
#include "data/image.h"
#include "sim/episode.h"
#include "sim/publish.h"
#include "sim/summary.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

enum { UNSET = INT_MIN, DEFAULT_NODES = 6, MOST_NODES = 1000, MOST_NIGHTS = 3650, MOST_EVENTS = 5000 };

static int nodes = UNSET, nights = 1, strays = 20, herds = 1, as_json, list_verdicts, timeline;
static long long seed = 1;
static const char *build = "one-chip", *frames, *faults = "", *server, *start, *page, **commands;
static const char *site, *traced;
static tk_sinks sinks;

static const struct poptOption options[] = {
    {"site", 0, POPT_ARG_STRING, &site, 0, "rehearse this site, from animal to phone; nobody real is reached",
     "FOLDER"},
    {"nodes", 0, POPT_ARG_INT, &nodes, 0, "in the line (6)", "N"},
    {"nights", 0, POPT_ARG_INT, &nights, 0, "of twelve hours, with quiet days between (1)", "N"},
    {"events", 0, POPT_ARG_INT, &strays, 0, "other triggers for each node and night (20)", "N"},
    {"herds", 0, POPT_ARG_INT, &herds, 0, "that pass the line each night (1)", "N"},
    {"frames", 0, POPT_ARG_STRING, &frames, 0, "play these pictures instead of rendered scenes", "FOLDER"},
    {"faults", 0, POPT_ARG_STRING, &faults, 0,
     "all, or of camera, view, pir, power, modem, uart, coverage, flash; with --site also gateway, server, "
     "station, clock, service",
     "LIST"},
    {"type", 0, POPT_ARG_ARGV, &commands, 0, "type this at every node's console first", "COMMAND"},
    {"seed", 0, POPT_ARG_LONGLONG, &seed, 0, "of places, visitors and faults (1)", "N"},
    {"build", 0, POPT_ARG_STRING, &build, 0, "one-chip (default) or two-chip", "NAME"},
    {"uplinks", 0, POPT_ARG_STRING, &sinks.file, 0, "write the uplinks, one JSON message a line", "FILE"},
    {"webhook", 0, POPT_ARG_STRING, &sinks.webhook, 0, "post them, with $TUSKER_WEBHOOK_SECRET", "URL"},
    {"mqtt", 0, POPT_ARG_STRING, &sinks.broker, 0,
     "publish them, as $TUSKER_MQTT_USER with $TUSKER_MQTT_PASSWORD", "HOST:PORT"},
    {"server", 0, POPT_ARG_STRING, &server, 0,
     "their form: tts or chirpstack (tts; for a site that names none, chirpstack)", "NAME"},
    {"start", 0, POPT_ARG_STRING, &start, 0, "stamp them in simulated time, from 2026-03-09T18:00:00+05:30",
     "TIME"},
    {"play", 0, POPT_ARG_DOUBLE, &sinks.play_s, 0, "spread them over this much real time", "SECONDS"},
    {"report", 0, POPT_ARG_STRING, &page, 0, "write a page: current against time, or who a site would miss",
     "FILE"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "report as JSON", NULL},
    {"verdicts", 0, POPT_ARG_NONE, &list_verdicts, 0, "report as JSON, with the verdict of every look", NULL},
    {"timeline", 0, POPT_ARG_NONE, &timeline, 0,
     "with --site: list herds, faults and messages as they happen", NULL},
    {"trace", 0, POPT_ARG_STRING, &traced, 0, "the same, with this node's looks and frames", "NODE"},
    TK_OPTIONS_FROM(tk_hardware_options, "Hardware:"),
    POPT_TABLEEND,
};

static bool parse_start(void)
{
    struct tm parts = {0};
    const char *end = strptime(start, "%Y-%m-%dT%H:%M:%S%z", &parts);
    long offset_s = parts.tm_gmtoff;
    sinks.start_us = (timegm(&parts) - offset_s) * 1000000ll;
    return end && !*end && sinks.start_us > 0;
}

static bool check_options(tk_nodes_plan *plan, tk_error *error)
{
    if (site && (sinks.webhook || sinks.broker || sinks.play_s))
        return tk_bad_usage(error,
                            "a rehearsal sends nothing out, so --site takes no --webhook, --mqtt or --play");
    if (site && (nodes != UNSET || list_verdicts))
        return tk_bad_usage(error, "--site takes no --nodes or --verdicts; its nodes are those of nodes.csv");
    if (!site && (timeline || traced))
        return tk_bad_usage(error, "--timeline and --trace need --site");
    if (nodes == UNSET)
        nodes = DEFAULT_NODES;
    if (!server)
        server = site ? "chirpstack" : "tts";
    if (nodes < 1 || nodes > MOST_NODES || nights < 1 || nights > MOST_NIGHTS)
        return tk_bad_usage(error, "--nodes goes from 1 to %d and --nights from 1 to %d", MOST_NODES,
                            MOST_NIGHTS);
    if (strays < 0 || strays > MOST_EVENTS || herds < 0 || herds > MOST_EVENTS)
        return tk_bad_usage(error, "--events and --herds go from 0 to %d", MOST_EVENTS);
    if (!tk_text_same(build, "one-chip") && !tk_text_same(build, "two-chip"))
        return tk_bad_usage(error, "--build is one-chip or two-chip");
    if (!tk_text_same(server, "tts") && !tk_text_same(server, "chirpstack"))
        return tk_bad_usage(error, "--server is tts or chirpstack");
    if (start && !parse_start())
        return tk_bad_usage(error,
                            "--start is a time like 2026-03-09T18:00:00+05:30 or 2026-03-09T12:30:00Z");
    if (!(sinks.play_s >= 0 && sinks.play_s < 1e9))
        return tk_bad_usage(error, "--play is a number of seconds");
    sinks.server = tk_text_same(server, "tts") ? TK_SERVER_TTS : TK_SERVER_CHIRPSTACK;
    sinks.webhook_secret = getenv("TUSKER_WEBHOOK_SECRET");
    sinks.broker_user = getenv("TUSKER_MQTT_USER");
    sinks.broker_password = getenv("TUSKER_MQTT_PASSWORD");
    *plan = (tk_nodes_plan){.scenario = {nodes, nights, strays, herds, (uint64_t)seed}, .commands = commands};
    bool usable =
        tk_scenario_check_size(&plan->scenario, error) &&
        tk_sim_faults_parse(faults, TK_NODE_FAULTS | (site ? TK_SITE_FAULTS : 0), &plan->faults, error);
    return usable || tk_blame_usage();
}

/* Names the damaged ones and plays the rest. */
static bool find_pictures(tk_pool *pool, tk_nodes_plan *plan, bool *all_usable, tk_error *error)
{
    tk_paths found = {0};
    if (!tk_image_find(pool, frames, &found, error))
        return false;
    for (int i = 0; i < found.count; i++) {
        tk_pool scratch = {0};
        tk_frame frame;
        if (tk_image_read(&scratch, found.paths[i], &frame, error))
            found.paths[plan->picture_count++] = found.paths[i];
        else
            fprintf(stderr, "tusker simulate: %s\n", error->message);
        tk_pool_free(&scratch);
    }
    plan->pictures = found.paths;
    *all_usable = plan->picture_count == found.count;
    return plan->picture_count || tk_fail(error, "%s holds no usable picture", frames);
}

static bool simulate_line(tk_pool *pool, const tk_nodes_plan *plan, tk_error *error)
{
    tk_nodes_run run;
    if (!tk_nodes_simulate(pool, plan, &run, error))
        return false;
    bool is_live = sinks.webhook || sinks.broker;
    if (!start && !is_live)
        sinks.start_us = tk_wall_clock_us() - (int64_t)run.length_us;
    if (((is_live || sinks.file) && !tk_publish(&run, &sinks, error)) ||
        (page && !tk_summary_write_page(&run, page, error)))
        return false;
    if (as_json || list_verdicts)
        tk_print_json(tk_summary_json(&run, list_verdicts));
    else
        tk_summary_print(&run, stdout);
    return true;
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    tk_nodes_plan plan;
    tk_sim_model model;
    if (!check_options(&plan, error) || !tk_sim_model_open(pool, arguments[0], &model, error) ||
        !tk_hardware_setup(tk_text_same(build, "two-chip"), &model, &plan.hardware, error))
        return false;
    plan.model = &model;
    bool all_usable = true;
    if (frames && !find_pictures(pool, &plan, &all_usable, error))
        return false;
    tk_rehearse_options of_site = {site, sinks.server, sinks.start_us, sinks.file,
                                   page, traced,       as_json,        timeline};
    return (site ? tk_rehearse_site(pool, &plan, &of_site, error) : simulate_line(pool, &plan, error)) &&
           (all_usable || tk_fail(error, "some pictures were left out"));
}

const tk_command tk_command_simulate = {"simulate",
                                        "Run field nodes, or rehearse a whole site, in virtual time",
                                        "MODEL",
                                        "tusker simulate models/elephant.tflite --site examples/valley "
                                        "--nights 30 --faults all --report site.html",
                                        1,
                                        1,
                                        options,
                                        run};
