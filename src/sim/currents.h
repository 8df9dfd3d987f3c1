/* The currents of a node, in milliamps at 3.3 V. docs/simulator.md gives each one's source. */
#pragma once

#include "sim/devices/meter.h"

#define TK_RAIL_VOLTS 3.3
#define TK_CELL_VOLTS 3.6
#define TK_CELL_MAH 3350.0

/* Calibrated on Sagadin's measurements; the shutter gets what his one-frame detection leaves for it. */
tk_currents tk_currents_calibrated(void);

/* The charge of one flat-field correction, beyond the camera's running current. */
void tk_currents_set_shutter(tk_currents *currents, double millicoulombs);
/* From the datasheet's 650 mW for a second. */
double tk_datasheet_shutter_millicoulombs(void);

/* Enters one detection of Sagadin's firmware. */
void tk_meter_add_sagadin_detection(tk_meter *meter, int frames);

/* What full cells give at the rail's voltage. */
static inline double tk_battery_millicoulombs(double cells)
{
    return cells * TK_CELL_MAH * 3600 * TK_CELL_VOLTS / TK_RAIL_VOLTS;
}
