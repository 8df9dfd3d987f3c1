/* The currents of a simulated node, from common/cells.h. */
#pragma once

#include "common/cells.h"
#include "sim/devices/meter.h"

/* Of the parts that the builder's manual names. The modem decides the current asleep. */
tk_currents tk_currents_of_parts(bool rak3172);

/* The charge of one flat-field correction, beyond the camera's running current. */
void tk_currents_set_shutter(tk_currents *currents, double millicoulombs);

/* What that many full cells of the usual size give at the rail. */
static inline double tk_battery_millicoulombs(tk_chemistry chemistry, int cells)
{
    return (double)tk_pack_millicoulombs(chemistry, (uint32_t)cells * tk_cells[chemistry].usable_mah);
}
