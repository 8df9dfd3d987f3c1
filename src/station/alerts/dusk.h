#pragma once

#include "station/station.h"

/* Once each evening, tells staff what is ready for the night and what is not. Runs inside a write
 * transaction. */
void tk_dusk_advance(tk_station *station);
