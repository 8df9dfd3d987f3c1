#include "cli/hardware.h"
#include "sim/battery.h"
#include "sim/standin.h"

#include <stdio.h>

static const char *preset = "one-chip", *model_path, *page;
static int frames = 3, as_json;
static double elephant_share = 0.1;
static tk_budget given = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};

#define FIGURE(name, field, help, unit)                       \
    {                                                         \
        name, 0, POPT_ARG_DOUBLE, &given.field, 0, help, unit \
    }

static const struct poptOption figures[] = {
    FIGURE("cells", cells, "in the pack (6)", "N"),
    FIGURE("events-per-day", events_per_day, "PIR triggers (600)", "N"),
    FIGURE("cell-mah", cell_mah, "of one cell (3350)", "MAH"),
    FIGURE("cell-volts", cell_volts, "of one cell (3.6)", "V"),
    FIGURE("rail-volts", rail_volts, "at which the currents flow (3.3)", "V"),
    FIGURE("event-ma", event_ma, "mean current during an event", "MA"),
    FIGURE("event-seconds", event_s, "length of an event", "S"),
    FIGURE("status-ma", status_ma, "mean current during the daily status", "MA"),
    FIGURE("status-seconds", status_s, "length of the daily status", "S"),
    FIGURE("sleep-ua", sleep_ua, "asleep, without the PIR (76.8)", "UA"),
    FIGURE("pir-ua", pir_ua, "of the PIR (130; a Panasonic EKMB draws 1 to 6)", "UA"),
    FIGURE("self-discharge", self_discharge, "of a full charge, each month (0)", "PERCENT"),
    FIGURE("solar-mwh", solar_mwh, "that reach the cells each day (0)", "MWH"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    {"preset", 0, POPT_ARG_STRING, &preset, 0, "one-chip (default), two-chip or sagadin-2020", "NAME"},
    {"model", 0, POPT_ARG_STRING, &model_path, 0, "simulate this model on rendered scenes", "FILE"},
    {"frames", 0, POPT_ARG_INT, &frames, 0, "without a model, the frames that each vote takes (3)", "N"},
    {"elephant-share", 0, POPT_ARG_DOUBLE, &elephant_share, 0, "of the events (0.1)", "SHARE"},
    {"chart", 0, POPT_ARG_STRING, &page, 0, "write a page of months against cells and events", "FILE"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "report as JSON", NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)figures, 0, "Figures that replace the preset's:", NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)tk_hardware_options, 0,
     "Hardware of the simulated presets:", NULL},
    POPT_TABLEEND,
};

/* The field of a budget that an option stands for. */
static double *figure_of(tk_budget *budget, const struct poptOption *option)
{
    return (double *)((char *)budget + ((char *)option->arg - (char *)&given));
}

static tk_exit simulate_preset(bool two_chip, tk_budget *budget, tk_error *error)
{
    if (frames < 1 || frames > TK_MAX_FRAMES || !(elephant_share >= 0 && elephant_share <= 1))
        return tk_bad_usage(error, "--frames goes from 1 to %d and --elephant-share from 0 to 1",
                            TK_MAX_FRAMES);
    tk_pool pool = {0};
    tk_sim_model model = {0};
    tk_standin standin = {frames};
    tk_sim_setup setup;
    tk_exit status = TK_EXIT_FAILED;
    if (!model_path || tk_sim_model_open(&pool, model_path, &model, error))
        status = tk_hardware_setup(two_chip, model_path ? &model : NULL, &setup, error);
    if (status == TK_EXIT_DONE) {
        if (model_path)
            tk_sim_set_view(&pool, &model, 1, &setup);
        else
            tk_standin_attach(&standin, &setup);
        if (!tk_budget_simulate(setup, elephant_share, model_path ? NULL : tk_standin_command(&standin),
                                budget, error))
            status = TK_EXIT_FAILED;
    }
    if (model.runner)
        tk_runner_close(model.runner);
    tk_pool_free(&pool);
    return status;
}

static tk_exit make_budget(tk_budget *budget, tk_error *error)
{
    for (const struct poptOption *option = figures; option->longName; option++)
        if (*(double *)option->arg < 0 || *(double *)option->arg > 1e6)
            return tk_bad_usage(error, "--%s goes from 0 to a million", option->longName);
    tk_exit status = TK_EXIT_DONE;
    if (tk_text_same(preset, "sagadin-2020"))
        *budget = tk_budget_sagadin();
    else if (tk_text_same(preset, "one-chip") || tk_text_same(preset, "two-chip"))
        status = simulate_preset(tk_text_same(preset, "two-chip"), budget, error);
    else
        return tk_bad_usage(error, "--preset is one-chip, two-chip or sagadin-2020");
    if (status != TK_EXIT_DONE)
        return status;
    for (const struct poptOption *option = figures; option->longName; option++)
        if (!isnan(*(double *)option->arg))
            *figure_of(budget, option) = *(double *)option->arg;
    if (budget->cells * budget->cell_mah * budget->cell_volts * budget->rail_volts == 0)
        return tk_bad_usage(error, "the cells, their charge and both voltages must be above 0");
    if (budget->events_per_day * budget->event_s + budget->status_s > TK_DAY_S)
        return tk_bad_usage(error, "%g events of %g s do not fit in a day", budget->events_per_day,
                            budget->event_s);
    return TK_EXIT_DONE;
}

static void print_json(tk_budget *budget)
{
    json_t *used = json_object();
    for (const struct poptOption *option = figures; option->longName; option++)
        json_object_set_new(used, option->longName, json_real(*figure_of(budget, option)));
    tk_print_json(json_pack("{so? ss sf sf so}", "months", json_real(tk_budget_months(budget)), "preset",
                            preset, "mean_mw", tk_budget_milliwatts(budget), "event_mc",
                            budget->event_ma * budget->event_s, "figures", used));
}

static void print_text(const tk_budget *b)
{
    if (isinf(tk_budget_months(b)))
        printf("The cells do not run down");
    else
        printf("%.1f months", tk_budget_months(b));
    printf(" with %g cells at %g events a day (%s, modelled)\n", b->cells, b->events_per_day, preset);
    printf("each event    %.1f mA for %.2f s, or %.0f mC\n", b->event_ma, b->event_s,
           b->event_ma * b->event_s);
    printf("daily status  %.1f mA for %.2f s\n", b->status_ma, b->status_s);
    printf("asleep        %.1f uA, and %.1f for the PIR\n", b->sleep_ua, b->pir_ua);
    printf("mean power    %.2f mW\n", tk_budget_milliwatts(b));
}

static tk_exit run(int count, const char *const *arguments, tk_error *error)
{
    (void)count, (void)arguments;
    tk_budget budget;
    tk_exit status = make_budget(&budget, error);
    if (status != TK_EXIT_DONE)
        return status;
    if (page && !tk_budget_write_page(&budget, preset, page, error))
        return TK_EXIT_FAILED;
    if (as_json)
        print_json(&budget);
    else
        print_text(&budget);
    return TK_EXIT_DONE;
}

const tk_command tk_command_battery = {
    "battery", "Work out how long a node's battery lasts",
    "",        "tusker battery --preset one-chip --cells 4 --events-per-day 100",
    0,         0,
    options,   run};
