#include "station/core/place.h"

static const double km_per_degree = 111.195;

/* A flat map is close enough over the distances that a warning covers. */
static double degrees_east(tk_place from, tk_place to)
{
    return remainder(to.longitude - from.longitude, 360) * cos((from.latitude + to.latitude) * M_PI / 360);
}

double tk_place_distance_km(tk_place from, tk_place to)
{
    return km_per_degree * hypot(degrees_east(from, to), to.latitude - from.latitude);
}

int tk_place_direction(tk_place from, tk_place to)
{
    return (int)(lround(atan2(degrees_east(from, to), to.latitude - from.latitude) * 4 / M_PI) + 8) % 8;
}
