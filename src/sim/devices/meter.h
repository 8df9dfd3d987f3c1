/* Charge drawn from the 3.3 V rail, by what draws it. */
#pragma once

#include <stdint.h>

typedef enum {
    TK_LOAD_SLEEP, /* all the time */
    TK_LOAD_PIR,
    TK_LOAD_CAMERA,
    TK_LOAD_SHUTTER,
    TK_LOAD_NRF,
    TK_LOAD_SERIAL,
    TK_LOAD_STM32,
    TK_LOAD_STM32_RESET,
    TK_LOAD_TRANSMIT,
    TK_LOAD_RECEIVE,
    TK_LOAD_COUNT
} tk_load;

enum { TK_TRACE_STEPS = 700, TK_TRACE_STEP_US = 10000, TK_SHUTTER_US = 1000000 };

typedef struct {
    double milliamps[TK_LOAD_COUNT];
} tk_currents;

typedef struct {
    tk_currents currents;
    uint64_t us[TK_LOAD_COUNT];
    uint64_t trace_start_us;
    double trace_milliamps[TK_TRACE_STEPS];
} tk_meter;

const char *tk_load_name(tk_load load);

/* `meter` may be NULL. */
void tk_meter_add(tk_meter *meter, tk_load load, uint64_t start_us, uint64_t us);
void tk_meter_restart_trace(tk_meter *meter, uint64_t start_us);

double tk_meter_millicoulombs(const tk_meter *meter, tk_load load);
double tk_meter_total(const tk_meter *meter);
