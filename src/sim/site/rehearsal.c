/* Time moves to the earliest of: a frame's end, a message for the station, a service's answer, a gateway's
 * statistics, the edge of a fault, and the station's own next work. It never goes back. `station` is NULL
 * exactly while the station is down. */
#include "sim/site/rehearsal.h"

#include "base/numbers.h"
#include "base/progress.h"

#include <stdlib.h>
#include <string.h>

#define STATS_US TK_SECONDS(300)

typedef struct {
    tk_pool *pool;
    const tk_rehearsal_plan *plan;
    const tk_site *site;
    tk_rehearsal *rehearsal;
    tk_site_server *server;
    tk_services services;
    uint64_t now_us, edge_us, stats_us;

    tk_virtual_station *station;
    tk_virtual_world world;
    tk_clock clock;
    uint64_t boot_us, wake_us;
    int64_t station_epoch_us;
    bool linked; /* the station can reach the network server */
} site_run;

static tk_sim_setup make_setup(tk_pool *pool, const tk_rehearsal_plan *plan, int node)
{
    const tk_schedule *schedule = plan->schedule;
    tk_sim_setup setup = plan->hardware;
    setup.seed = plan->seed;
    setup.dev_eui = plan->site->nodes[node].dev_eui;
    tk_sim_set_view(pool, plan->model, tk_sim_place(&setup), &setup);
    setup.triggers = schedule->nodes[node].triggers;
    setup.trigger_count = schedule->nodes[node].trigger_count;
    tk_episode *episodes = NULL;
    setup.episode_count = 0;
    for (const tk_episode *e = schedule->episodes; e < schedule->episodes + schedule->episode_count; e++) {
        if (e->fault < TK_SIM_FAULT_GATEWAY && e->target == node)
            *TK_APPEND(pool, episodes, setup.episode_count) = *e;
        else if (tk_episode_is(e, TK_SIM_FAULT_SERVER, TK_SERVER_FORGETS))
            *TK_APPEND(pool, episodes, setup.episode_count) = (tk_episode){
                e->start_us, e->start_us, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_SESSION_FORGOTTEN, node};
    }
    setup.episodes = episodes;
    return setup;
}

/* The installer tells the node its height and tilt, which are known only of rendered places. */
static const char *const *make_commands(tk_pool *pool, const tk_rehearsal_plan *plan,
                                        const tk_sim_setup *setup)
{
    const char **commands = NULL;
    int count = 0;
    tk_mount mount = tk_scene_mount(tk_sim_place(setup));
    if (!plan->schedule->shows_pictures)
        *TK_APPEND(pool, commands, count) =
            tk_pool_printf(pool, "MOUNT %ld %ld", lroundf(100 * mount.height_m), lroundf(mount.tilt_degrees));
    for (const char *const *command = plan->commands; command && *command; command++)
        *TK_APPEND(pool, commands, count) = *command;
    *TK_APPEND(pool, commands, count) = NULL;
    return commands;
}

static void take_request(void *context, const tk_virtual_request *request)
{
    site_run *run = context;
    if (tk_services_request(&run->services, request, run->now_us))
        tk_virtual_answer(run->station, request->ticket, 200, 0);
}

static bool take_downlink(void *context, const char *eui, const uint8_t *bytes, size_t size)
{
    site_run *run = context;
    int node = tk_site_find_node(run->site, eui);
    return run->linked && node >= 0 && tk_site_server_queue_downlink(run->server, node, bytes, size);
}

static bool take_heartbeat(void *context)
{
    site_run *run = context;
    *TK_APPEND(run->pool, run->rehearsal->heartbeats_us, run->rehearsal->heartbeat_count) = run->now_us;
    return true;
}

static void set_time(site_run *run, uint64_t us)
{
    run->now_us = TK_MAX(run->now_us, us);
    run->clock = (tk_clock){(run->station_epoch_us + (int64_t)run->now_us) / 1000,
                            (int64_t)(run->now_us - run->boot_us) / 1000};
}

/* A clock that was never set starts in 1970, or in 1980 if it is a GPS's. */
static int64_t wrong_epoch_us(const site_run *run, const tk_episode *episode)
{
    static const int errors_h[] = {-24 * 30, -24, -2, 2, 24, 24 * 3650};
    const int64_t gps_epoch_us = (int64_t)TK_SECONDS(315964800);
    tk_random random = {episode->start_us};
    int choice = tk_random_below(&random, TK_COUNT(errors_h) + 2);
    if (choice >= TK_COUNT(errors_h))
        return (choice % 2 ? gps_epoch_us : (int64_t)TK_HOURS(1)) - (int64_t)episode->start_us;
    return TK_MAX(run->site->start_us + errors_h[choice] * (int64_t)TK_HOURS(1), 0);
}

typedef struct {
    bool station_down, station_reboots, server_out_of_reach;
} site_state;

static void apply_episode(site_run *run, const tk_episode *episode, site_state *state)
{
    tk_site_server *server = run->server;
    bool cuts = tk_episode_cuts(episode, &run->plan->hardware);
    switch (episode->fault) {
    case TK_SIM_FAULT_GATEWAY:
        server->gateways.radios[episode->target].dead = cuts;
        server->gateway_epochs_us[episode->target] = wrong_epoch_us(run, episode);
        break;
    case TK_SIM_FAULT_SERVER:
        server->down = episode->variety == TK_SERVER_DOWN;
        state->server_out_of_reach = cuts;
        if (episode->variety == TK_SERVER_WRONG_CLOCK)
            server->epoch_us = wrong_epoch_us(run, episode);
        break;
    case TK_SIM_FAULT_STATION: state->station_down = true; break;
    case TK_SIM_FAULT_CLOCK:
        run->station_epoch_us = wrong_epoch_us(run, episode);
        state->station_reboots =
            episode->variety == TK_CLOCK_WRONG_AT_START && episode->start_us == run->now_us;
        break;
    case TK_SIM_FAULT_SERVICE: run->services.states[episode->target].fault = episode; break;
    default: break;
    }
}

/* Mends everything, breaks what is broken now, and finds the next edge. */
static site_state apply_faults(site_run *run)
{
    tk_site_server *server = run->server;
    server->down = false;
    run->station_epoch_us = server->epoch_us = run->site->start_us;
    for (int i = 0; i < run->site->gateway_count; i++) {
        server->gateways.radios[i].dead = false;
        server->gateway_epochs_us[i] = run->site->start_us;
    }
    for (int i = 0; i < run->site->config.channel_count; i++)
        run->services.states[i].fault = NULL;
    site_state state = {0};
    const tk_schedule *schedule = run->plan->schedule;
    run->edge_us = TK_NEVER;
    for (const tk_episode *e = schedule->episodes; e < schedule->episodes + schedule->episode_count; e++) {
        if (e->fault < TK_SIM_FAULT_GATEWAY || e->end_us <= run->now_us)
            continue;
        run->edge_us = TK_MIN(run->edge_us, e->start_us > run->now_us ? e->start_us : e->end_us);
        if (e->start_us > run->now_us)
            break;
        apply_episode(run, e, &state);
    }
    return state;
}

static void stop_station(site_run *run)
{
    tk_virtual_close(run->station);
    run->station = NULL;
    run->services.answered = run->services.answer_count;
}

static bool cross_edge(site_run *run, tk_error *error)
{
    site_state state = apply_faults(run);
    if (state.station_down || state.station_reboots)
        stop_station(run);
    bool starts = !run->station && !state.station_down, was_linked = starts || run->linked;
    if (starts)
        run->boot_us = run->now_us;
    set_time(run, run->now_us);
    if (starts && !(run->station = tk_virtual_open(&run->site->config, &run->world, error)))
        return tk_fail_within(error, "the station did not start");
    run->linked = run->station && !state.server_out_of_reach;
    if (run->station && run->linked != was_linked)
        tk_virtual_link(run->station, run->linked);
    return true;
}

static uint64_t message_due_us(const site_run *run)
{
    bool kept = !run->linked && tk_site_has_own_broker(run->site);
    return kept ? TK_NEVER : tk_site_server_due_us(run->server);
}

static void hand_over(site_run *run, tk_server_message message)
{
    if (run->linked && message.payload)
        tk_virtual_receive(run->station, run->site->by_webhook ? NULL : message.topic, message.payload,
                           strlen(message.payload));
    free(message.payload);
}

static void send_stats(site_run *run)
{
    for (int i = 0; run->linked && i < run->site->gateway_count; i++)
        if (run->site->gateways[i].has_messages && !run->server->gateways.radios[i].dead)
            hand_over(run, tk_server_stats_message(run->plan->hardware.region, run->site->gateways[i].id,
                                                   run->server->gateway_epochs_us[i] + (int64_t)run->now_us));
    run->stats_us += STATS_US;
}

static void serve_station(site_run *run)
{
    while (message_due_us(run) <= run->now_us) {
        tk_server_message message = tk_site_server_take(run->server);
        if (run->plan->uplinks && message.payload)
            fprintf(run->plan->uplinks, "%s\n", message.payload);
        hand_over(run, message);
    }
    if (run->stats_us <= run->now_us)
        send_stats(run);
    while (tk_services_due_us(&run->services) <= run->now_us) {
        const tk_service_answer *answer = &run->services.answers[run->services.answered++];
        tk_virtual_answer(run->station, answer->ticket, answer->status, answer->retry_after_s * TK_SECOND);
    }
    run->wake_us = TK_NEVER;
    if (run->station) {
        tk_time wait = TK_CLAMP(tk_virtual_run(run->station) - run->clock.monotonic, 1, TK_DAY);
        run->wake_us = run->now_us + TK_MS(wait);
    }
}

static uint64_t next_work_us(const site_run *run)
{
    uint64_t times_us[] = {run->edge_us, run->stats_us, run->wake_us, message_due_us(run),
                           tk_services_due_us(&run->services)},
             earliest_us = run->plan->schedule->length_us;
    for (int i = 0; i < TK_COUNT(times_us); i++)
        earliest_us = TK_MIN(earliest_us, times_us[i]);
    return earliest_us;
}

static bool play(site_run *run, tk_error *error)
{
    tk_fleet *fleet = run->rehearsal->fleet;
    uint64_t length_us = run->plan->schedule->length_us;
    tk_radio_frame *rivals = TK_NEW(run->pool, tk_radio_frame, 2 * run->site->node_count);
    tk_progress progress = tk_progress_start("rehearsing", 0, (double)length_us);
    bool going = true;
    while (going && run->now_us < length_us && !tk_fleet_has_failed(fleet)) {
        int rival_count;
        uint64_t work_us = next_work_us(run);
        const tk_radio_frame *frame = tk_fleet_next(fleet, work_us, rivals, &rival_count);
        set_time(run, frame ? tk_radio_frame_end_us(frame) : work_us);
        if (frame) {
            tk_air_reply reply = tk_site_server_carry(run->server, frame, rivals, rival_count);
            tk_fleet_answer(fleet, frame->node, &reply);
        } else if ((going = run->now_us < run->edge_us || cross_edge(run, error))) {
            serve_station(run);
            tk_progress_update(&progress, (double)run->now_us, "");
        }
    }
    tk_progress_clear(&progress);
    return going;
}

bool tk_rehearse(tk_pool *pool, const tk_rehearsal_plan *plan, tk_rehearsal *rehearsal, tk_error *error)
{
    const tk_site *site = plan->site;
    tk_fleet_order *orders = TK_NEW(pool, tk_fleet_order, site->node_count);
    for (int node = 0; node < site->node_count; node++) {
        orders[node].setup = make_setup(pool, plan, node);
        orders[node].commands = make_commands(pool, plan, &orders[node].setup);
    }
    site_run run = {pool,
                    plan,
                    site,
                    rehearsal,
                    tk_site_server_make(pool, site, plan->hardware.region, plan->seed),
                    tk_services_make(pool, site, plan->seed)};
    run.world = (tk_virtual_world){&run, &run.clock, take_request, take_downlink, take_heartbeat};
    *rehearsal =
        (tk_rehearsal){plan, tk_fleet_start(pool, orders, site->node_count, plan->schedule->length_us, error),
                       &run.server->gateways};
    if (!rehearsal->fleet)
        return false;
    bool played = play(&run, error);
    stop_station(&run);
    while (run.server->count)
        free(tk_site_server_take(run.server).payload);
    int failed_node;
    if (!tk_fleet_stop(rehearsal->fleet, &failed_node, error))
        return tk_fail_within(error, "%s", site->nodes[failed_node].name);
    rehearsal->arrivals = run.services.arrivals;
    rehearsal->arrival_count = run.services.arrival_count;
    TK_SORT_BY_TIME(rehearsal->arrivals, rehearsal->arrival_count);
    return played;
}
