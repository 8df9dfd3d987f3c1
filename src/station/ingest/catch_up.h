#pragma once

#include "station/station.h"

/* The Things Stack keeps nothing for an absent client, but its Storage Integration does. Starts the thread
 * that reads back from there what the station missed, if [network] has an application. */
void tk_catch_up_start(tk_station *station);
