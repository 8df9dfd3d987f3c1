/* A flat-field correction, and how much it changed. */
#pragma once

#include "node/drivers/lepton.h"

/* Replaces the uncorrected frame in `lepton` with a corrected one. `*pattern` is as in a tk_look: the median
 * change, so that neither an offset of the whole frame nor an animal that moves meanwhile counts. */
tk_lepton_result tk_shutter_correct(tk_lepton *lepton, uint8_t *pattern);
