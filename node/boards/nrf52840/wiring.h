/* Every wire of the nRF52840 DK. The port takes its pins from this table, and `tusker node wiring` its
 * diagram. */
#pragma once

#include "node/boards/wiring.h"

#define TK_P0(number) (number)
#define TK_P1(number) (32 + (number))

/* An LR1110 shield may have an accelerometer on D8, D14 and D15, so its builds keep off them. */
static const tk_wiring_row tk_nrf52840_wiring[] = {
    {TK_PIN_CAMERA_POWER, TK_ALL_BUILDS, TK_P1(7), "D6", "Camera regulator", "EN", 1000},
    {TK_PIN_CAMERA_SELECT, TK_ONE_CHIP_BUILDS, TK_P0(28), "A2", "Lepton breakout", "CS", 1000},
    {TK_PIN_CAMERA_SCK, TK_ONE_CHIP_BUILDS, TK_P1(11), "D9", "Lepton breakout", "CLK", 1000},
    {TK_PIN_CAMERA_MISO, TK_ONE_CHIP_BUILDS, TK_P1(12), "D10", "Lepton breakout", "MISO", 1000},
    {TK_PIN_CAMERA_SDA, TK_BUILD_RAK3172, TK_P0(26), "D14", "Lepton breakout", "SDA"},
    {TK_PIN_CAMERA_SCL, TK_BUILD_RAK3172, TK_P0(27), "D15", "Lepton breakout", "SCL"},
    {TK_PIN_CAMERA_SDA, TK_BUILD_SHIELD, TK_P1(1), "D0", "Lepton breakout", "SDA", .former = TK_P0(26)},
    {TK_PIN_CAMERA_SCL, TK_BUILD_SHIELD, TK_P1(2), "D1", "Lepton breakout", "SCL", .former = TK_P0(27)},
    {TK_PIN_LINK_RX, TK_BUILD_TWO_CHIP, TK_P1(1), "D0", "Nucleo-F767ZI", "PD5"},
    {TK_PIN_LINK_TX, TK_BUILD_TWO_CHIP, TK_P1(2), "D1", "Nucleo-F767ZI", "PD6"},
    {TK_PIN_PROCESSOR_RESET, TK_BUILD_TWO_CHIP, TK_P1(11), "D9", "Nucleo-F767ZI", "NRST",
     .former = TK_P1(10)},
    {TK_PIN_MODEM_RX, TK_BUILD_RAK3172, TK_P1(1), "D0", "RAK3172", "UART2_TX"},
    {TK_PIN_MODEM_TX, TK_BUILD_RAK3172, TK_P1(2), "D1", "RAK3172", "UART2_RX"},
    {TK_PIN_MODEM_RESET, TK_BUILD_RAK3172, TK_P0(3), "A0", "RAK3172", "RST"},
    {TK_PIN_MODEM_RESET, TK_SHIELD_BUILDS, TK_P0(3), "A0", "LR1110 shield", "NRESET"},
    {TK_PIN_MODEM_BUSY, TK_SHIELD_BUILDS, TK_P1(4), "D3", "LR1110 shield", "BUSY"},
    {TK_PIN_MODEM_EVENT, TK_SHIELD_BUILDS, TK_P1(6), "D5", "LR1110 shield", "EVENT"},
    {TK_PIN_MODEM_SELECT, TK_SHIELD_BUILDS, TK_P1(8), "D7", "LR1110 shield", "NSS"},
    {TK_PIN_MODEM_MOSI, TK_SHIELD_BUILDS, TK_P1(13), "D11", "LR1110 shield", "MOSI"},
    {TK_PIN_MODEM_MISO, TK_SHIELD_BUILDS, TK_P1(14), "D12", "LR1110 shield", "MISO"},
    {TK_PIN_MODEM_SCK, TK_SHIELD_BUILDS, TK_P1(15), "D13", "LR1110 shield", "SCK"},
    {TK_PIN_PIR, TK_ALL_BUILDS, TK_P1(3), "D2", "PIR", "OUT", 1000},
    {TK_PIN_BATTERY, TK_ALL_BUILDS, TK_P0(4), "A1", "Battery divider", "middle"},
    {TK_PIN_SIREN, TK_ALL_BUILDS, TK_P0(2), "AREF", "Siren's MOSFET", "gate", 100},
    {TK_PIN_LED, TK_ALL_BUILDS, TK_P0(13), "LED 1"},
    {TK_PIN_BUTTON, TK_ALL_BUILDS, TK_P0(11), "Button 1"},
    {0},
};

/* "P1.03 (D2)" */
static inline void tk_nrf52840_name_pin(const tk_wiring_row *row, tk_line *line)
{
    int port = (int)row->number / 32, number = (int)row->number % 32;
    tk_line_add(line, "P%d.%d%d (%s)", port, number / 10, number % 10, row->label);
}

static inline void tk_nrf52840_name_wire(tk_build build, tk_pin pin, tk_line *line)
{
    tk_wiring_name_wire(tk_wiring_find(tk_nrf52840_wiring, build, pin), tk_nrf52840_name_pin, line);
}
