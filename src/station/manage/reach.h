#pragma once

#include "station/core/place.h"

/* The distance to the nearest of `places`; infinite if there are none. Below `enough_km` it is that to any
 * one that is so near, which is quicker to find. */
double tk_nearest_km(tk_place place, const tk_place *places, int count, double enough_km);
