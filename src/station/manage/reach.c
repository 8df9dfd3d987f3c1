#include "station/manage/reach.h"

#include <stddef.h>

/* Over a site the earth is flat enough to tell which is nearest, and that is many times quicker. */
double tk_nearest_km(tk_place place, const tk_place *places, int count)
{
    const double narrowing = cos(place.latitude * M_PI / 180);
    const tk_place *nearest = NULL;
    double least = INFINITY;
    for (const tk_place *other = places; count--; other++) {
        const double north = other->latitude - place.latitude,
                     apart = fabs(other->longitude - place.longitude);
        const double east = (apart > 180 ? 360 - apart : apart) * narrowing;
        if (north * north + east * east < least)
            least = north * north + east * east, nearest = other;
    }
    return nearest ? tk_place_distance_km(place, *nearest) : INFINITY;
}
