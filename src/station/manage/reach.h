#pragma once

#include "station/core/place.h"

/* The distance to the nearest of `places`; infinite if there are none. */
double tk_nearest_km(tk_place place, const tk_place *places, int count);
