#pragma once

#include <math.h>
#include <stdbool.h>

/* Degrees; NAN when unknown. */
typedef struct {
    double latitude, longitude;
} tk_place;

#define TK_NOWHERE ((tk_place){NAN, NAN})

static inline bool tk_place_valid(tk_place place)
{
    return fabs(place.latitude) <= 90 && fabs(place.longitude) <= 180;
}

/* NAN if either place is unknown. */
double tk_place_distance_km(tk_place from, tk_place to);

/* To the nearest of `places`; infinite if there are none. */
double tk_place_nearest_km(tk_place place, const tk_place *places, int count);
/* 0 is north, 1 north-east, and so on to 7. */
int tk_place_direction(tk_place from, tk_place to);
