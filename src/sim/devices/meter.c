#include "sim/devices/meter.h"

#include "base/numbers.h"

#include <string.h>

const char *tk_load_name(tk_load load)
{
    static const char *const names[TK_LOAD_COUNT] = {"sleep",    "pir",    "camera", "shutter",
                                                     "nrf52840", "serial", "stm32",  "stm32_in_reset",
                                                     "transmit", "receive"};
    return names[load];
}

void tk_meter_add(tk_meter *meter, tk_load load, uint64_t start_us, uint64_t us)
{
    if (!meter)
        return;
    meter->us[load] += us;
    uint64_t origin = meter->trace_start_us, from = TK_MAX(start_us, origin);
    uint64_t end = TK_MIN(start_us + us, origin + (uint64_t)TK_TRACE_STEPS * TK_TRACE_STEP_US);
    while (from < end) {
        uint64_t step = (from - origin) / TK_TRACE_STEP_US,
                 to = TK_MIN(end, origin + (step + 1) * TK_TRACE_STEP_US);
        meter->trace_milliamps[step] +=
            meter->currents.milliamps[load] * (double)(to - from) / TK_TRACE_STEP_US;
        from = to;
    }
}

void tk_meter_restart_trace(tk_meter *meter, uint64_t start_us)
{
    meter->trace_start_us = start_us;
    memset(meter->trace_milliamps, 0, sizeof meter->trace_milliamps);
}

double tk_meter_millicoulombs(const tk_meter *meter, tk_load load)
{
    return meter->currents.milliamps[load] * (double)meter->us[load] / 1e6;
}

double tk_meter_total(const tk_meter *meter)
{
    double total = 0;
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        total += tk_meter_millicoulombs(meter, load);
    return total;
}
