#include "node/core/shutter.h"

#include "node/core/sketch.h"

#include <stdlib.h>

enum { SAMPLES = 301 }; /* evenly spaced, they fall in every column and row */

static uint16_t sample(const tk_lepton *lepton, int i)
{
    return lepton->pixels[i * lepton->width * lepton->height / SAMPLES];
}

tk_lepton_result tk_shutter_correct(tk_lepton *lepton, uint8_t *pattern)
{
    uint16_t changes[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        changes[i] = sample(lepton, i);
    tk_lepton_result result = tk_lepton_correct(lepton);
    if (result != TK_LEPTON_OK || (result = tk_lepton_capture(lepton)) != TK_LEPTON_OK)
        return result;
    for (int i = 0; i < SAMPLES; i++)
        changes[i] = (uint16_t)(0x8000 + changes[i] - sample(lepton, i));
    int offset = tk_median(changes, SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        changes[i] = (uint16_t)abs(changes[i] - offset);
    int typical = tk_median(changes, SAMPLES);
    *pattern = typical < UINT8_MAX ? typical + 1 : UINT8_MAX;
    return TK_LEPTON_OK;
}
