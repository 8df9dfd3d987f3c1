/* Positions as GPS units, phones and GIS programs write them. All are taken as WGS 84. */
#pragma once

#include "station/core/place.h"

typedef enum { TK_LATITUDE, TK_LONGITUDE } tk_axis;

/* Decimal degrees, or degrees and minutes with or without seconds; a sign, or N, S, E or W at either end. */
bool tk_degrees_parse(const char *text, tk_axis axis, double *degrees);

/* Both in one text: two such numbers, a map's link, a geo: address, a survey form's point, WKT or UTM. False
 * too for a text that can be read in two ways. */
bool tk_position_parse(const char *text, tk_place *place);
