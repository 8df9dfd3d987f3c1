#include "sim/battery.h"

#include "base/numbers.h"
#include "base/report/report.h"
#include "sim/currents.h"
#include "sim/outcome.h"
#include "sim/scenario.h"

enum { EVENTS = 600, MONTH_HOURS = 30 * 24 };

tk_budget tk_budget_sagadin(void)
{
    return (tk_budget){6,
                       TK_CELL_MAH,
                       TK_CELL_VOLTS,
                       TK_RAIL_VOLTS,
                       EVENTS,
                       .event_ma = 51.9,
                       .event_s = 8,
                       .status_ma = 80,
                       .status_s = 0.23,
                       .sleep_ua = 76.8,
                       .pir_ua = 130};
}

/* Leaves in *day what one day adds, after an hour in which the node is installed and joins. */
static bool measure_day(tk_sim_setup setup, int events, double elephant_share, const char *command,
                        tk_meter *day, tk_error *error)
{
    tk_pool pool = {0};
    tk_scenario_even_day(&pool, TK_HOURS(1), events, elephant_share, &setup);
    tk_sim *sim = tk_sim_install(&pool, &setup);
    if (command)
        tk_sim_type(sim, command);
    tk_sim_run(sim, TK_HOURS(1));
    tk_meter before = sim->meter;
    tk_sim_run(sim, TK_HOURS(25));
    *day = sim->meter;
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        day->us[load] -= before.us[load];
    tk_outcome outcome = {0};
    tk_outcome_add(&pool, &outcome, sim);
    tk_pool_free(&pool);
    return outcome.looks - outcome.failed_looks == events ||
           tk_fail(error, "the simulated node classified only %d of %d events",
                   outcome.looks - outcome.failed_looks, events);
}

static double waking_millicoulombs(const tk_meter *day)
{
    return tk_meter_total(day) - tk_meter_millicoulombs(day, TK_LOAD_SLEEP) -
           tk_meter_millicoulombs(day, TK_LOAD_PIR);
}

bool tk_budget_simulate(tk_sim_setup setup, double elephant_share, const char *command, tk_budget *budget,
                        tk_error *error)
{
    tk_meter quiet, busy;
    if (!measure_day(setup, 0, 0, command, &quiet, error) ||
        !measure_day(setup, EVENTS, elephant_share, command, &busy, error))
        return false;
    *budget = tk_budget_sagadin();
    /* The formula's currents are totals, so they take in what flows all the time. */
    double resting_ma = setup.currents.milliamps[TK_LOAD_SLEEP] + setup.currents.milliamps[TK_LOAD_PIR];
    budget->status_s = (double)(quiet.us[TK_LOAD_CAMERA] + quiet.us[TK_LOAD_TRANSMIT]) / 1e6;
    budget->status_ma = waking_millicoulombs(&quiet) / budget->status_s + resting_ma;
    budget->event_s =
        ((double)(busy.us[TK_LOAD_CAMERA] + busy.us[TK_LOAD_TRANSMIT]) / 1e6 - budget->status_s) / EVENTS;
    budget->event_ma =
        (waking_millicoulombs(&busy) - waking_millicoulombs(&quiet)) / EVENTS / budget->event_s + resting_ma;
    return true;
}

double tk_budget_milliwatts(const tk_budget *b)
{
    double events_s = b->events_per_day * b->event_s, resting_s = TK_DAY_S - events_s - b->status_s;
    double millicoulombs =
        events_s * b->event_ma + b->status_s * b->status_ma + resting_s * (b->sleep_ua + b->pir_ua) / 1000;
    return b->rail_volts * millicoulombs / TK_DAY_S;
}

double tk_budget_months(const tk_budget *b)
{
    double full_mwh = b->cells * b->cell_mah * b->cell_volts;
    double monthly_mwh =
        (tk_budget_milliwatts(b) - b->solar_mwh / 24) * MONTH_HOURS + full_mwh * b->self_discharge / 100;
    return monthly_mwh > 0 ? full_mwh / monthly_mwh : INFINITY;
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
