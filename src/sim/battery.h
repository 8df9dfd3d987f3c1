/* Battery life: the cells' energy over the day's mean power, in months of 30 days. Without the losses, this
 * is Sagadin's formula. */
#pragma once

#include "common/cells.h"
#include "sim/view.h"

#define TK_DAY_S 86400.0

enum { TK_BUDGET_EVENTS = 600, TK_BUDGET_VISITS = 6 };

typedef struct {
    double cells, cell_mah, cell_volts, rail_volts;
    double events_per_day, event_ma, event_s;
    double status_ma, status_s; /* all that a day brings without a trigger */
    double sleep_ua, pir_ua;    /* the rest of the time */
    double usable, efficiency;  /* per cent of the cells' charge, and of the energy through the regulator */
    double self_discharge;      /* per cent of a full charge, each month */
    double solar_mwh;           /* that reach the cells, each day */
} tk_budget;

/* His measurements, at 600 events a day. No cells yet. */
tk_budget tk_budget_sagadin(void);

/* The usual pack of that chemistry. An ideal one gives all of its rated charge, with no loss. */
void tk_budget_set_cells(tk_budget *budget, tk_chemistry chemistry, bool ideal);

/* A day of TK_BUDGET_EVENTS triggers, whose elephants come in TK_BUDGET_VISITS visits. */
typedef struct {
    tk_sim_setup setup;
    const tk_sim_model *model; /* NULL if the setup has its own scenes and model */
    int places;                /* each gets a day, and the mean is taken */
    double elephant_share, frame_loss;
    const char *const *commands; /* typed at the console; ends with NULL */
} tk_busy_day;

/* What it took. */
typedef struct {
    double millicoulombs[TK_LOAD_COUNT];
    double waking_s; /* of the camera and the transmitter */
    double looks, frames, corrections, uplinks, picture_packets;
} tk_day_spent;

/* Sets the currents of the budget from the simulator: a day without a trigger, and what the busy day adds. */
bool tk_budget_simulate(const tk_busy_day *day, tk_budget *budget, tk_day_spent *spent, tk_error *error);

/* At the rail. */
double tk_budget_milliwatts(const tk_budget *budget);
/* What the sun must put into the cells each day to keep them full. */
double tk_budget_daily_mwh(const tk_budget *budget);
/* Infinite if it does. */
double tk_budget_months(const tk_budget *budget);

/* Months against events, for several numbers of cells. */
bool tk_budget_write_page(const tk_budget *budget, const char *name, const char *path, tk_error *error);
