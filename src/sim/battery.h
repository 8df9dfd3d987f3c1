/* Battery life, by Sagadin's formula: the cells' energy over the day's mean power, in months of 30 days. */
#pragma once

#include "sim/sim.h"

#define TK_DAY_S 86400.0

typedef struct {
    double cells, cell_mah, cell_volts, rail_volts;
    double events_per_day, event_ma, event_s;
    double status_ma, status_s; /* once a day */
    double sleep_ua, pir_ua;    /* the rest of the time */
    double self_discharge;      /* per cent of a full charge, each month */
    double solar_mwh;           /* that reach the cells, each day */
} tk_budget;

/* His measurements, at six cells and 600 events a day. */
tk_budget tk_budget_sagadin(void);

/* The same with the event and the status measured on the simulator: a day of 600 evenly spaced events, less a
 * day of none. The setup has its scenes and model; `command`, if not NULL, is typed at its console. */
bool tk_budget_simulate(tk_sim_setup setup, double elephant_share, const char *command, tk_budget *budget,
                        tk_error *error);

double tk_budget_milliwatts(const tk_budget *budget);
/* Infinite if the sun makes up for it all. */
double tk_budget_months(const tk_budget *budget);

/* Months against events, for several numbers of cells. */
bool tk_budget_write_page(const tk_budget *budget, const char *name, const char *path, tk_error *error);
