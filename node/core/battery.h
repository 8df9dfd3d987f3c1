/* What is left in the cells: by their voltage, and by counting all that the node does at its parts' currents.
 */
#pragma once

#include "node/core/state.h"

typedef struct {
    tk_state *state;
    uint32_t asleep_microamps;
    uint32_t counted_s;     /* the sleeping current is counted up to here */
    uint32_t microcoulombs; /* not yet in the saved count */
    bool low, flat;         /* as of the last check; a flat one must not feed the camera */
} tk_battery;

void tk_battery_init(tk_battery *battery, tk_state *state, uint32_t asleep_microamps);
/* Full cells have been fitted. */
void tk_battery_fit(tk_battery *battery, tk_chemistry chemistry, uint32_t usable_mah, bool has_panel);

void tk_battery_draw(tk_battery *battery, uint32_t microamps, uint32_t ms);
/* Measures, and raises the faults. */
void tk_battery_check(tk_battery *battery);

/* Fills in the chemistry, the charge and the days left. */
void tk_battery_report(const tk_battery *battery, tk_condition *condition);
