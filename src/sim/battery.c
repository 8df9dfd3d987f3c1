#include "sim/battery.h"

#include "base/numbers.h"
#include "base/report/report.h"

enum { MONTH_DAYS = 30, SIGHTING_GAP_S = 60 };

tk_budget tk_budget_sagadin(void)
{
    return (tk_budget){.rail_volts = TK_RAIL_MV / 1000.0,
                       .events_per_day = TK_BUDGET_EVENTS,
                       .event_ma = 51.9,
                       .event_s = 8,
                       .status_ma = 80,
                       .status_s = 0.23,
                       .sleep_ua = 76.8,
                       .pir_ua = 130};
}

void tk_budget_set_cells(tk_budget *budget, tk_chemistry chemistry, bool ideal)
{
    const tk_cell *cell = &tk_cells[chemistry];
    budget->cells = cell->usual_count;
    budget->cell_mah = cell->rated_mah;
    budget->cell_volts = cell->nominal_mv / 1000.0;
    budget->usable = ideal ? 100 : 100.0 * cell->usable_mah / cell->rated_mah;
    budget->efficiency = ideal ? 100 : TK_REGULATOR_PERCENT;
    budget->self_discharge = ideal ? 0 : cell->self_discharge / 100.0;
}

/* Each part of the day opens with a visit, and has its other triggers evenly after it. */
static void plan_triggers(tk_pool *pool, double elephant_share, uint64_t start_us, tk_sim_setup *setup)
{
    enum { IN_PART = TK_BUDGET_EVENTS / TK_BUDGET_VISITS, PART_S = 86400 / TK_BUDGET_VISITS };
    int elephants = (int)lround(elephant_share * IN_PART), visit_s = elephants * SIGHTING_GAP_S;
    tk_trigger *triggers = TK_NEW(pool, tk_trigger, TK_BUDGET_EVENTS);
    tk_random random = {setup->seed};
    for (int i = 0; i < TK_BUDGET_EVENTS; i++) {
        int turn = i % IN_PART, at_s = turn * SIGHTING_GAP_S;
        tk_subject subject = TK_SUBJECT_ELEPHANT;
        if (turn >= elephants) {
            at_s = visit_s + (turn - elephants) * (PART_S - visit_s) / (IN_PART - elephants);
            subject = TK_SUBJECT_ELEPHANT + 1 + i % (TK_SUBJECT_COUNT - 1);
        }
        triggers[i] = (tk_trigger){start_us + TK_SECONDS(i / IN_PART * PART_S + at_s), subject,
                                   tk_random_bits(&random)};
    }
    setup->triggers = triggers;
    setup->trigger_count = TK_BUDGET_EVENTS;
}

static void add_spending(const tk_sim *sim, double weight, tk_day_spent *spent)
{
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        spent->millicoulombs[load] += weight * tk_meter_millicoulombs(&sim->meter, load);
    spent->waking_s +=
        weight * (double)(sim->meter.us[TK_LOAD_CAMERA] + sim->meter.us[TK_LOAD_TRANSMIT]) / 1e6;
    spent->looks += weight * sim->look_count;
    for (int i = 0; i < sim->look_count; i++)
        spent->frames += weight * sim->looks[i].report.look.frames;
    spent->corrections += weight * sim->lepton.corrections;
    spent->uplinks += weight * sim->transmission_count;
    for (int i = 0; i < sim->transmission_count; i++)
        if (sim->transmissions[i].uplink.kind == TK_UPLINK_PICTURE)
            spent->picture_packets += weight;
}

static int triggers_seen(const tk_sim *sim)
{
    const tk_trigger *last = NULL;
    int seen = 0;
    for (const tk_sim_look *look = sim->looks; look < sim->looks + sim->look_count; look++) {
        if (look->trigger && look->trigger != last && !look->report.failed) {
            last = look->trigger;
            seen++;
        }
    }
    return seen;
}

/* Adds its share of the day that follows an hour in which the node is installed and joins. A node that left
 * triggers out would seem to last longer, so that is an error. */
static bool measure_day(const tk_busy_day *day, int place, bool busy, tk_day_spent *spent, tk_error *error)
{
    tk_pool pool = {0};
    tk_sim_setup setup = day->setup;
    setup.seed = (uint64_t)place;
    if (day->model)
        tk_sim_set_view(&pool, day->model, setup.seed, &setup);
    if (busy)
        plan_triggers(&pool, day->elephant_share, TK_HOURS(1) + TK_SECONDS(1), &setup);
    tk_sim *sim = tk_sim_install(&pool, &setup);
    bool done = tk_sim_type_all(sim, day->commands, error);
    if (done) {
        tk_sim_run(sim, TK_HOURS(1));
        add_spending(sim, -1.0 / day->places, spent);
        sim->air.loss = (float)day->frame_loss;
        tk_sim_run(sim, TK_HOURS(25));
        add_spending(sim, 1.0 / day->places, spent);
        if (triggers_seen(sim) < setup.trigger_count * 99 / 100)
            done = tk_fail(error, "the simulated node looked at only %d of %d triggers", triggers_seen(sim),
                           setup.trigger_count);
    }
    tk_pool_free(&pool);
    return done;
}

static double waking_millicoulombs(const tk_day_spent *spent)
{
    double total = 0;
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        if (load != TK_LOAD_SLEEP && load != TK_LOAD_PIR)
            total += spent->millicoulombs[load];
    return total;
}

bool tk_budget_simulate(const tk_busy_day *day, tk_budget *budget, tk_day_spent *spent, tk_error *error)
{
    tk_day_spent quiet = {0};
    *spent = quiet;
    for (int place = 1; place <= day->places; place++)
        if (!measure_day(day, place, false, &quiet, error) || !measure_day(day, place, true, spent, error))
            return false;
    const double *milliamps = day->setup.currents.milliamps;
    budget->sleep_ua = 1000 * milliamps[TK_LOAD_SLEEP];
    budget->pir_ua = 1000 * milliamps[TK_LOAD_PIR];
    /* The formula's currents are totals, so they take in what flows all the time. */
    double resting_ma = milliamps[TK_LOAD_SLEEP] + milliamps[TK_LOAD_PIR];
    budget->status_s = quiet.waking_s;
    budget->status_ma = waking_millicoulombs(&quiet) / quiet.waking_s + resting_ma;
    double added_s = spent->waking_s - quiet.waking_s;
    budget->event_s = added_s / TK_BUDGET_EVENTS;
    budget->event_ma = (waking_millicoulombs(spent) - waking_millicoulombs(&quiet)) / added_s + resting_ma;
    return true;
}

double tk_budget_milliwatts(const tk_budget *b)
{
    double events_s = b->events_per_day * b->event_s, resting_s = TK_DAY_S - events_s - b->status_s;
    double millicoulombs =
        events_s * b->event_ma + b->status_s * b->status_ma + resting_s * (b->sleep_ua + b->pir_ua) / 1000;
    return b->rail_volts * millicoulombs / TK_DAY_S;
}

static double full_mwh(const tk_budget *b)
{
    return b->cells * b->cell_mah * b->usable / 100 * b->cell_volts;
}

double tk_budget_daily_mwh(const tk_budget *b)
{
    return tk_budget_milliwatts(b) * 24 / (b->efficiency / 100) +
           full_mwh(b) * b->self_discharge / 100 / MONTH_DAYS;
}

double tk_budget_months(const tk_budget *b)
{
    double monthly_mwh = (tk_budget_daily_mwh(b) - b->solar_mwh) * MONTH_DAYS;
    return monthly_mwh > 0 ? full_mwh(b) / monthly_mwh : INFINITY;
}

bool tk_budget_write_page(const tk_budget *budget, const char *name, const char *path, tk_error *error)
{
    enum { POINTS = 41, CURVES = 5 };
    static const double shares[CURVES] = {1 / 6.0, 1 / 3.0, 2 / 3.0, 1, 5 / 3.0};
    double events[POINTS], months[CURVES][POINTS];
    char names[CURVES][32];
    tk_series series[CURVES];
    double most_cells = TK_MAX(budget->cells, 6), most_events = TK_MAX(budget->events_per_day, 800);
    for (int curve = 0; curve < CURVES; curve++) {
        tk_budget variant = *budget;
        variant.cells = round(shares[curve] * most_cells);
        for (int i = 0; i < POINTS; i++) {
            events[i] = variant.events_per_day = most_events * i / (POINTS - 1);
            months[curve][i] = tk_budget_months(&variant);
        }
        snprintf(names[curve], sizeof names[curve], "%g cell%s", variant.cells,
                 variant.cells == 1 ? "" : "s");
        series[curve] = (tk_series){names[curve], TK_CHART_LINE, POINTS, events, months[curve]};
    }
    tk_report report;
    if (!tk_report_open(&report, path, "Battery life", error))
        return false;
    tk_report_text(&report, "Preset %s. The figures are modelled, not measured on a node.", name);
    tk_report_figure(&report, "months", "%.1f", tk_budget_months(budget));
    tk_report_figure(&report, "cells", "%g", budget->cells);
    tk_report_figure(&report, "events a day", "%g", budget->events_per_day);
    tk_report_figure(&report, "each event", "%.0f mC", budget->event_ma * budget->event_s);
    tk_report_chart(
        &report,
        &(tk_chart){
            "Months on one charge", {"events a day"}, {"months", .logarithmic = true}, series, CURVES});
    return tk_report_close(&report, error);
}
