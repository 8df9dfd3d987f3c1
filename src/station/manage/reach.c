#include "station/manage/reach.h"

static const double least_km_a_degree = 110.5; /* of latitude */

double tk_nearest_km(tk_place place, const tk_place *places, int count, double enough_km)
{
    double nearest = INFINITY;
    for (int i = 0; i < count && nearest > enough_km; i++)
        if (fabs(place.latitude - places[i].latitude) * least_km_a_degree < nearest)
            nearest = fmin(nearest, tk_place_distance_km(place, places[i]));
    return nearest;
}
