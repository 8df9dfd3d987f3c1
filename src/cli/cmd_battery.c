#include "base/embedded.h"
#include "cli/hardware.h"
#include "sim/battery.h"
#include "sim/standin.h"

#include <stdio.h>

enum { PLACES = 8 };

extern const tk_embedded tk_shipped_model[];

static const char *preset = "one-chip", *chemistry_name = "Li-ion", *model_path, *page, **commands;
static int frames, places = PLACES, ideal, as_json;
static double elephant_share = 0.1, frame_loss = 0.1, panel_watts, sun_hours = 2;
static tk_budget given = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};

/* Of a panel's rated power, after dust, heat, its angle and a linear charger. Assumed. */
#define PANEL_YIELD 0.4

#define FIGURE(name, field, help, unit)                       \
    {                                                         \
        name, 0, POPT_ARG_DOUBLE, &given.field, 0, help, unit \
    }

static const struct poptOption figures[] = {
    FIGURE("cells", cells, "in the pack (6, or 2 of Li-SOCl2)", "N"),
    FIGURE("events-per-day", events_per_day, "PIR triggers (600)", "N"),
    FIGURE("cell-mah", cell_mah, "rated, of one cell", "MAH"),
    FIGURE("cell-volts", cell_volts, "of one cell", "V"),
    FIGURE("rail-volts", rail_volts, "at which the currents flow (3.3)", "V"),
    FIGURE("event-ma", event_ma, "mean current during an event", "MA"),
    FIGURE("event-seconds", event_s, "length of an event", "S"),
    FIGURE("status-ma", status_ma, "mean current of what a day brings without a trigger", "MA"),
    FIGURE("status-seconds", status_s, "its length", "S"),
    FIGURE("sleep-ua", sleep_ua, "asleep, without the PIR", "UA"),
    FIGURE("pir-ua", pir_ua, "of the PIR", "UA"),
    FIGURE("usable", usable, "of a cell's rated charge", "PERCENT"),
    FIGURE("efficiency", efficiency, "of the regulator (90)", "PERCENT"),
    FIGURE("self-discharge", self_discharge, "of a full charge, each month", "PERCENT"),
    FIGURE("solar-mwh", solar_mwh, "that reach the cells each day (0)", "MWH"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    {"preset", 0, POPT_ARG_STRING, &preset, 0, "one-chip (default), two-chip or sagadin-2020", "NAME"},
    {"ideal", 0, POPT_ARG_NONE, &ideal, 0, "no loss in the regulator or the cells, as in Sagadin's formula",
     NULL},
    {"chemistry", 0, POPT_ARG_STRING, &chemistry_name, 0, "Li-ion (default), LiFePO4 or Li-SOCl2 (D cells)",
     "NAME"},
    {"panel-watts", 0, POPT_ARG_DOUBLE, &panel_watts, 0, "rated power of a solar panel (none)", "W"},
    {"sun-hours", 0, POPT_ARG_DOUBLE, &sun_hours, 0, "of full sun on it each day, in the worst month (2)",
     "H"},
    {"model", 0, POPT_ARG_STRING, &model_path, 0, "simulate this model instead of the shipped one", "FILE"},
    {"places", 0, POPT_ARG_INT, &places, 0, "rendered places, each simulated for a day (8)", "N"},
    {"frames", 0, POPT_ARG_INT, &frames, 0, "instead of a model, every vote takes this many frames", "N"},
    {"elephant-share", 0, POPT_ARG_DOUBLE, &elephant_share, 0, "of the events, in six visits a day (0.1)",
     "SHARE"},
    {"frame-loss", 0, POPT_ARG_DOUBLE, &frame_loss, 0, "on the air, each way, which brings retries (0.1)",
     "SHARE"},
    {"type", 0, POPT_ARG_ARGV, &commands, 0, "a line for the node's console, such as 'SET FRAMES 3'", "LINE"},
    {"chart", 0, POPT_ARG_STRING, &page, 0, "write a page of months against cells and events", "FILE"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "report as JSON", NULL},
    TK_OPTIONS_FROM(figures, "Figures that replace the preset's:"),
    TK_OPTIONS_FROM(tk_hardware_options, "Hardware of the simulated presets:"),
    POPT_TABLEEND,
};

/* The field of a budget that an option stands for. */
static double *figure_of(tk_budget *budget, const struct poptOption *option)
{
    return (double *)((char *)budget + ((char *)option->arg - (char *)&given));
}

static bool open_model(tk_pool *pool, tk_sim_model *model, tk_error *error)
{
    if (model_path)
        return tk_sim_model_open(pool, model_path, model, error);
    tk_graph *graph = tk_graph_new(pool);
    return tk_graph_parse(tk_shipped_model->data, tk_shipped_model->size, &(tk_onnx_reading){TK_PORTS_NHWC},
                          graph, error) &&
           (model->runner = tk_model_from_graph(pool, graph, 0, error)) &&
           tk_sim_model_adopt(pool, model, error);
}

static bool simulate_preset(tk_pool *pool, bool two_chip, tk_budget *budget, tk_day_spent *spent,
                            tk_error *error)
{
    if (frames < 0 || frames > TK_MAX_FRAMES || places < 1 || places > 1000)
        return tk_bad_usage(error, "--frames goes from 1 to %d and --places from 1 to 1000", TK_MAX_FRAMES);
    if (!(elephant_share >= 0 && elephant_share <= 1 && frame_loss >= 0 && frame_loss <= 1))
        return tk_bad_usage(error, "--elephant-share and --frame-loss go from 0 to 1");
    tk_sim_model model = {0};
    tk_standin standin = {frames};
    bool stands_in = frames && !model_path;
    const char **lines = NULL;
    int line_count = 0;
    if (stands_in)
        *TK_APPEND(pool, lines, line_count) = tk_standin_command(&standin);
    for (int i = 0; commands && commands[i]; i++)
        *TK_APPEND(pool, lines, line_count) = commands[i];
    *TK_APPEND(pool, lines, line_count) = NULL;

    tk_busy_day day = {.model = stands_in ? NULL : &model, places, elephant_share, frame_loss, lines};
    if (!stands_in && !open_model(pool, &model, error))
        return false;
    if (!tk_hardware_setup(two_chip, day.model, &day.setup, error)) {
        if (tk_usage_is_bad || model_path)
            return false;
        fprintf(stderr, "%s\nThe shipped model is taken to be as slow as it may be.\n", error->message);
    }
    if (stands_in)
        tk_standin_attach(&standin, &day.setup);
    return tk_budget_simulate(&day, budget, spent, error);
}

static bool check_figures(tk_chemistry *chemistry, tk_error *error)
{
    for (const struct poptOption *option = figures; option->longName; option++)
        if (*(double *)option->arg < 0 || *(double *)option->arg > 1e6)
            return tk_bad_usage(error, "--%s goes from 0 to a million", option->longName);
    if (given.usable == 0 || given.usable > 100 || given.efficiency == 0 || given.efficiency > 100)
        return tk_bad_usage(error, "--usable and --efficiency are above 0 and at most 100");
    if (given.cells == 0 || given.cell_mah == 0 || given.cell_volts == 0 || given.rail_volts == 0)
        return tk_bad_usage(error, "the cells, their charge and both voltages must be above 0");
    if (!(panel_watts >= 0 && panel_watts <= 1000 && sun_hours >= 0 && sun_hours <= 24))
        return tk_bad_usage(error, "--panel-watts goes from 0 to 1000 and --sun-hours from 0 to 24");
    if (!tk_chemistry_parse(chemistry_name, chemistry))
        return tk_bad_usage(error, "--chemistry is Li-ion, LiFePO4 or Li-SOCl2");
    if (!tk_cells[*chemistry].rechargeable && (panel_watts > 0 || given.solar_mwh > 0))
        return tk_bad_usage(error, "%s cells must never be charged, so they take no solar panel",
                            tk_chemistry_name(*chemistry));
    return true;
}

static bool make_budget(tk_pool *pool, tk_chemistry chemistry, tk_budget *budget, tk_day_spent *spent,
                        tk_error *error)
{
    *budget = tk_budget_sagadin();
    tk_budget_set_cells(budget, chemistry, ideal);
    budget->solar_mwh = panel_watts * 1000 * sun_hours * PANEL_YIELD;
    if (tk_text_same(preset, "one-chip") || tk_text_same(preset, "two-chip")) {
        if (!simulate_preset(pool, tk_text_same(preset, "two-chip"), budget, spent, error))
            return false;
    } else if (!tk_text_same(preset, "sagadin-2020")) {
        return tk_bad_usage(error, "--preset is one-chip, two-chip or sagadin-2020");
    }
    for (const struct poptOption *option = figures; option->longName; option++)
        if (!isnan(*(double *)option->arg))
            *figure_of(budget, option) = *(double *)option->arg;
    if (budget->events_per_day * budget->event_s + budget->status_s > TK_DAY_S)
        return tk_bad_usage(error, "%g events of %g s do not fit in a day", budget->events_per_day,
                            budget->event_s);
    return true;
}

static double months_without_sun(tk_budget budget)
{
    budget.solar_mwh = 0;
    return tk_budget_months(&budget);
}

static json_t *day_json(const tk_day_spent *spent)
{
    if (!spent->looks)
        return NULL;
    json_t *loads = json_object();
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        json_object_set_new(loads, tk_load_name(load), json_real(spent->millicoulombs[load]));
    return json_pack("{sf sf sf sf sf so}", "looks", spent->looks, "frames", spent->frames, "corrections",
                     spent->corrections, "uplinks", spent->uplinks, "picture_packets", spent->picture_packets,
                     "mc", loads);
}

static void print_json(tk_budget *budget, tk_chemistry chemistry, const tk_day_spent *spent)
{
    json_t *used = json_object();
    for (const struct poptOption *option = figures; option->longName; option++)
        json_object_set_new(used, option->longName, json_real(*figure_of(budget, option)));
    tk_print_json(
        json_pack("{so? so? ss ss sb sf sf sf so so*}", "months", json_real(tk_budget_months(budget)),
                  "months_without_sun", json_real(months_without_sun(*budget)), "preset", preset, "chemistry",
                  tk_chemistry_name(chemistry), "ideal", ideal, "mean_mw", tk_budget_milliwatts(budget),
                  "daily_mwh", tk_budget_daily_mwh(budget), "event_mc", budget->event_ma * budget->event_s,
                  "figures", used, "simulated_day", day_json(spent)));
}

static void print_day(const tk_day_spent *spent)
{
    printf("\nA simulated day of %d events has %.0f looks with %.0f frames, %.0f closings of the shutter and "
           "%.0f uplinks,\n"
           "of which %.0f carry pictures. Its charge goes to:\n",
           TK_BUDGET_EVENTS, spent->looks, spent->frames, spent->corrections, spent->uplinks,
           spent->picture_packets);
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        if (spent->millicoulombs[load] > 0)
            printf("  %-15s %6.2f C\n", tk_load_name(load), spent->millicoulombs[load] / 1000);
}

static void print_text(const tk_budget *b, tk_chemistry chemistry)
{
    if (isinf(tk_budget_months(b)))
        printf("The cells do not run down");
    else
        printf("%.1f months", tk_budget_months(b));
    printf(" with %g %s cells at %g events a day (%s, modelled, %s)\n", b->cells,
           tk_chemistry_name(chemistry), b->events_per_day, preset, ideal ? "ideal" : "with losses");
    printf("each event    %.1f mA for %.2f s, or %.0f mC\n", b->event_ma, b->event_s,
           b->event_ma * b->event_s);
    printf("daily duties  %.1f mA for %.2f s\n", b->status_ma, b->status_s);
    printf("asleep        %.1f uA, and %.1f for the PIR\n", b->sleep_ua, b->pir_ua);
    printf("mean power    %.2f mW\n", tk_budget_milliwatts(b));
    printf("losses        %.0f%% of the charge usable, regulator %.0f%%, self-discharge %g%% a month\n",
           b->usable, b->efficiency, b->self_discharge);
    if (b->solar_mwh > 0)
        printf("sun           %.0f mWh a day of the %.0f needed; %.1f months without it\n", b->solar_mwh,
               tk_budget_daily_mwh(b), months_without_sun(*b));
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    (void)arguments;
    tk_budget budget;
    tk_chemistry chemistry;
    tk_day_spent spent = {0};
    if (!check_figures(&chemistry, error) || !make_budget(pool, chemistry, &budget, &spent, error) ||
        (page && !tk_budget_write_page(&budget, preset, page, error)))
        return false;
    if (as_json) {
        print_json(&budget, chemistry, &spent);
        return true;
    }
    print_text(&budget, chemistry);
    if (spent.looks)
        print_day(&spent);
    return true;
}

const tk_command tk_command_battery = {
    "battery", "Work out how long a node's battery lasts",
    "",        "tusker battery --chemistry Li-SOCl2 --cells 2 --events-per-day 100",
    0,         0,
    options,   run};
