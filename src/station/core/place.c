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

/* Over a site the earth is flat enough to tell which is nearest, and that is many times quicker. */
double tk_place_nearest_km(tk_place place, const tk_place *places, int count)
{
    const double narrowing = cos(place.latitude * M_PI / 180);
    const tk_place *nearest = places;
    double least = INFINITY;
    for (const tk_place *other = places; other - places < count; other++) {
        const double north = other->latitude - place.latitude,
                     apart = fabs(other->longitude - place.longitude);
        const double east = (apart > 180 ? 360 - apart : apart) * narrowing;
        if (north * north + east * east < least)
            least = north * north + east * east, nearest = other;
    }
    return least < INFINITY ? tk_place_distance_km(place, *nearest) : INFINITY;
}

int tk_place_direction(tk_place from, tk_place to)
{
    return (int)(lround(atan2(degrees_east(from, to), to.latitude - from.latitude) * 4 / M_PI) + 8) % 8;
}
