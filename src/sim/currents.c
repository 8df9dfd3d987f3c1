#include "sim/currents.h"

/* Measured by Sagadin: a detection of one frame and of five. */
#define ONE_FRAME_MA 114.0
#define ONE_FRAME_S 1.48
#define FIVE_FRAMES_MA 131.0
#define FIVE_FRAMES_S 2.96
#define FRAME_S ((FIVE_FRAMES_S - ONE_FRAME_S) / 4)

#define CAMERA_MW 160.0
#define SHUTTER_MW 650.0

void tk_currents_set_shutter(tk_currents *currents, double millicoulombs)
{
    currents->milliamps[TK_LOAD_SHUTTER] = millicoulombs / (TK_SHUTTER_US / 1e6);
}

double tk_datasheet_shutter_millicoulombs(void)
{
    return (SHUTTER_MW - CAMERA_MW) / TK_RAIL_VOLTS;
}

void tk_meter_add_sagadin_detection(tk_meter *meter, int frames)
{
    static const tk_load throughout[] = {TK_LOAD_SLEEP, TK_LOAD_PIR, TK_LOAD_CAMERA, TK_LOAD_SERIAL};
    uint64_t wait_us = (uint64_t)((ONE_FRAME_S - FRAME_S) * 1e6),
             work_us = (uint64_t)(frames * FRAME_S * 1e6);
    for (unsigned i = 0; i < sizeof throughout / sizeof *throughout; i++)
        tk_meter_add(meter, throughout[i], 0, wait_us + work_us);
    tk_meter_add(meter, TK_LOAD_SHUTTER, 0, TK_SHUTTER_US);
    tk_meter_add(meter, TK_LOAD_STM32_RESET, 0, wait_us);
    tk_meter_add(meter, TK_LOAD_STM32, wait_us, work_us);
}

static double sagadin_millicoulombs(const tk_currents *currents, int frames)
{
    tk_meter meter = {*currents};
    tk_meter_add_sagadin_detection(&meter, frames);
    return tk_meter_total(&meter);
}

tk_currents tk_currents_calibrated(void)
{
    tk_currents currents = {{[TK_LOAD_SLEEP] = 0.0768,
                             [TK_LOAD_PIR] = 0.130,
                             [TK_LOAD_CAMERA] = CAMERA_MW / TK_RAIL_VOLTS,
                             [TK_LOAD_NRF] = 3.3,
                             [TK_LOAD_SERIAL] = 0.7,
                             [TK_LOAD_STM32_RESET] = 5,
                             [TK_LOAD_TRANSMIT] = 80,
                             [TK_LOAD_RECEIVE] = 6}};
    /* The four further frames give the STM32's current, and then the first gives the shutter's charge. */
    double measured = FIVE_FRAMES_MA * FIVE_FRAMES_S - ONE_FRAME_MA * ONE_FRAME_S;
    double explained = sagadin_millicoulombs(&currents, 5) - sagadin_millicoulombs(&currents, 1);
    currents.milliamps[TK_LOAD_STM32] = (measured - explained) / (4 * FRAME_S);
    tk_currents_set_shutter(&currents, ONE_FRAME_MA * ONE_FRAME_S - sagadin_millicoulombs(&currents, 1));
    return currents;
}
