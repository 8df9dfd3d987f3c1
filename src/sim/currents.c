#include "sim/currents.h"

tk_currents tk_currents_of_parts(bool rak3172)
{
    const int microamps[TK_LOAD_COUNT] = {
        [TK_LOAD_SLEEP] = rak3172 ? TK_SLEEP_UA : TK_SHIELD_SLEEP_UA,
        [TK_LOAD_PIR] = TK_PIR_UA,
        [TK_LOAD_CAMERA] = TK_CAMERA_UA,
        [TK_LOAD_SHUTTER] = TK_SHUTTER_UA,
        [TK_LOAD_NRF] = TK_PROCESSOR_UA,
        [TK_LOAD_SERIAL] = TK_SERIAL_UA,
        [TK_LOAD_STM32] = TK_SECOND_CHIP_UA,
        [TK_LOAD_STM32_RESET] = TK_SECOND_CHIP_RESET_UA,
        [TK_LOAD_TRANSMIT] = TK_TRANSMIT_UA,
        [TK_LOAD_RECEIVE] = TK_RECEIVE_UA,
    };
    tk_currents currents;
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        currents.milliamps[load] = microamps[load] / 1000.0;
    return currents;
}

void tk_currents_set_shutter(tk_currents *currents, double millicoulombs)
{
    currents->milliamps[TK_LOAD_SHUTTER] = millicoulombs / (TK_SHUTTER_US / 1e6);
}
