#include "node/core/battery.h"

#include "common/cells.h"

enum {
    UNWIRED_MV = 2000, /* no cell that runs the node reads less, so the divider is at fault */
    LOW_PERCENT = 15,  /* by count, which may be a tenth out */
    DAY_S = 24 * 3600,
    MONTH_S = 2629800,
};

void tk_battery_init(tk_battery *battery, tk_state *state, uint32_t asleep_microamps)
{
    *battery = (tk_battery){state, asleep_microamps, state->start_s};
}

void tk_battery_fit(tk_battery *battery, tk_chemistry chemistry, uint32_t usable_mah, bool has_panel)
{
    battery->counted_s = tk_state_now(battery->state);
    battery->state->saved.pack = (tk_pack){chemistry, has_panel, {0}, usable_mah, battery->counted_s};
    battery->state->saved.faults &= ~TK_FAULT_BATTERY;
}

void tk_battery_draw(tk_battery *battery, uint32_t microamps, uint32_t ms)
{
    uint64_t microcoulombs = battery->microcoulombs + (uint64_t)microamps * ms / 1000;
    battery->state->saved.pack.used_millicoulombs += (uint32_t)(microcoulombs / 1000);
    battery->microcoulombs = microcoulombs % 1000;
}

void tk_battery_report(const tk_battery *battery, tk_condition *condition)
{
    const tk_pack *pack = &battery->state->saved.pack;
    condition->chemistry = pack->chemistry;
    condition->charge_percent = TK_CHARGE_UNKNOWN;
    condition->days_left = TK_DAYS_UNKNOWN;
    if (!pack->usable_mah || pack->has_panel)
        return;
    uint32_t age_s = battery->counted_s - pack->fitted_s;
    float full = (float)tk_pack_millicoulombs(pack->chemistry, pack->usable_mah);
    float used = (float)pack->used_millicoulombs / full +
                 tk_cells[pack->chemistry].self_discharge / 10000.0f * ((float)age_s / MONTH_S);
    float left = used < 1 ? 1 - used : 0;
    condition->charge_percent = (uint8_t)(left * 100 + 0.5f);
    if (age_s >= 2 * DAY_S) { /* the first hours are the installer's */
        float days = left / used * ((float)age_s / DAY_S);
        condition->days_left = days < TK_DAYS_UNKNOWN - 1 ? (uint16_t)days : TK_DAYS_UNKNOWN - 1;
    }
}

void tk_battery_check(tk_battery *battery)
{
    tk_state *state = battery->state;
    uint32_t now_s = tk_state_now(state);
    tk_battery_draw(battery, battery->asleep_microamps, (now_s - battery->counted_s) * 1000);
    battery->counted_s = now_s;

    const tk_cell *cell = &tk_cells[state->saved.pack.chemistry];
    uint16_t millivolts = state->board->battery_mv(state->board->context);
    tk_condition counted;
    tk_battery_report(battery, &counted);
    battery->low = millivolts < cell->low_mv;
    battery->flat = millivolts < cell->flat_mv && millivolts > UNWIRED_MV;
    /* The count may be wrong, so it warns but never stops the camera. */
    if (battery->low || (cell->flat_curve && counted.charge_percent < LOW_PERCENT))
        tk_state_fault(state, TK_FAULT_BATTERY);
    if (battery->flat)
        tk_state_fault(state, TK_FAULT_CAMERA);
}
