#include "cli/hardware.h"

#include "sim/currents.h"

#include <stdlib.h>
#include <string.h>

static const char *camera = "2.5", *modem, *region = "IN865", *shutter;
static int spreading = TK_DEFAULT_SPREADING, shutter_at_start, pattern;
static double camera_ready_s = 1.2, inference_ms = NAN;

const struct poptOption tk_hardware_options[] = {
    {"camera", 0, POPT_ARG_STRING, &camera, 0, "the Lepton: 2.5 (default) or 3.5", "MODEL"},
    {"camera-ready", 0, POPT_ARG_DOUBLE, &camera_ready_s, 0, "from power to its first picture (1.2)",
     "SECONDS"},
    {"shutter", 0, POPT_ARG_STRING, &shutter, 0, "charge of a correction (\"datasheet\": 194)", "MC"},
    {"shutter-at-start", 0, POPT_ARG_NONE, &shutter_at_start, 0,
     "the worst case: the camera corrects itself at every start", NULL},
    {"pattern", 0, POPT_ARG_INT, &pattern, 0,
     "how far its pixels stray without a correction, in hundredths of a kelvin (0)", "N"},
    {"modem", 0, POPT_ARG_STRING, &modem, 0, "rak3172 (default with one chip) or lr1110", "NAME"},
    {"region", 0, POPT_ARG_STRING, &region, 0, "IN865 (default), EU868, US915, AU915, AS923-1 to -3", "NAME"},
    {"spreading", 0, POPT_ARG_INT, &spreading, 0, "LoRa spreading factor (10)", "N"},
    {"inference-ms", 0, POPT_ARG_DOUBLE, &inference_ms, 0, "instead of asking the cycle model", "MS"},
    POPT_TABLEEND,
};

static bool choose_shutter(tk_currents *currents)
{
    if (tk_text_same(shutter, "datasheet"))
        return true;
    char *end;
    double millicoulombs = strtod(shutter, &end);
    tk_currents_set_shutter(currents, millicoulombs);
    return *shutter && !*end && millicoulombs >= 0 && millicoulombs <= 10000;
}

static bool choose_parts(tk_sim_setup *setup, tk_error *error)
{
    if (strcmp(camera, "2.5") != 0 && strcmp(camera, "3.5") != 0)
        return tk_bad_usage(error, "--camera is 2.5 or 3.5");
    setup->camera_width = camera[0] == '2' ? 80 : 160;
    if (!(camera_ready_s >= 0.95 && camera_ready_s <= 7))
        return tk_bad_usage(error, "--camera-ready goes from 0.95 to 7 seconds");
    setup->camera_ready_us = (uint32_t)lround(camera_ready_s * 1e6);
    if (pattern < 0 || pattern > 1000)
        return tk_bad_usage(error, "--pattern goes from 0 to 1000");
    setup->camera_pattern_centikelvin = pattern;
    setup->camera_corrects_at_start = shutter_at_start;
    setup->rak3172 = modem ? tk_text_same(modem, "rak3172") : !setup->two_chip;
    if (modem && !setup->rak3172 && !tk_text_same(modem, "lr1110"))
        return tk_bad_usage(error, "--modem is lr1110 or rak3172");
    setup->currents = tk_currents_of_parts(setup->rak3172);
    if (shutter && !choose_shutter(&setup->currents))
        return tk_bad_usage(error, "--shutter is \"datasheet\", or 0 to 10000 millicoulombs");
    if (setup->rak3172 && setup->two_chip)
        return tk_bad_usage(error, "the two-chip node has no serial port left for a RAK3172");
    if (!tk_region_parse(region, &setup->region))
        return tk_bad_usage(error, "--region is IN865, EU868, US915, AU915, AS923-1, AS923-2 or AS923-3");
    if (spreading < TK_FASTEST_SPREADING || spreading > tk_regions[setup->region].slowest_spreading)
        return tk_bad_usage(error, "--spreading goes from 7 to %d in %s",
                            tk_regions[setup->region].slowest_spreading, region);
    setup->spreading = spreading;
    if (inference_ms < 0 || inference_ms > 4000)
        return tk_bad_usage(error, "--inference-ms goes from 0 to 4000");
    return true;
}

bool tk_hardware_setup(bool two_chip, const tk_sim_model *model, tk_sim_setup *setup, tk_error *error)
{
    *setup = tk_sim_default_setup();
    setup->two_chip = two_chip;
    if (!choose_parts(setup, error))
        return false;
    setup->inference_cycles = tk_sim_budget_cycles(two_chip);
    if (!isnan(inference_ms))
        setup->inference_cycles = (uint64_t)(inference_ms * 1000 * tk_sim_megahertz(two_chip));
    else if (model && !tk_sim_model_cycles(model, two_chip, &setup->inference_cycles, error))
        return tk_fail_within(error, "cannot time the model (--inference-ms does without)");
    return true;
}
