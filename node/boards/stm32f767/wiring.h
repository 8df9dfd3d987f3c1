/* Every wire of the Nucleo-F767ZI. The port takes its pins from this table, and `tusker node wiring` its
 * diagram. */
#pragma once

#include "node/boards/wiring.h"

#define TK_PA(number) (number)
#define TK_PB(number) (16 + (number))
#define TK_PD(number) (48 + (number))

static const tk_wiring_row tk_stm32f767_wiring[] = {
    {TK_PIN_CAMERA_SELECT, TK_BUILD_TWO_CHIP, TK_PB(4), "", "Lepton breakout", "CS", 1000},
    {TK_PIN_CAMERA_SCK, TK_BUILD_TWO_CHIP, TK_PA(5), "D13", "Lepton breakout", "CLK", 1000},
    {TK_PIN_CAMERA_MISO, TK_BUILD_TWO_CHIP, TK_PA(6), "D12", "Lepton breakout", "MISO", 1000},
    {TK_PIN_CAMERA_SDA, TK_BUILD_TWO_CHIP, TK_PB(9), "D14", "Lepton breakout", "SDA"},
    {TK_PIN_CAMERA_SCL, TK_BUILD_TWO_CHIP, TK_PB(8), "D15", "Lepton breakout", "SCL"},
    {TK_PIN_LINK_TX, TK_BUILD_TWO_CHIP, TK_PD(5), ""},
    {TK_PIN_LINK_RX, TK_BUILD_TWO_CHIP, TK_PD(6), ""},
    {TK_PIN_LED, TK_BUILD_TWO_CHIP, TK_PB(0), "LD1"},
    {0},
};

/* "PA5 (D13)" */
static inline void tk_stm32f767_name_pin(const tk_wiring_row *row, tk_line *line)
{
    tk_line_add(line, "P%s%d", (char[]){(char)('A' + row->number / 16), 0}, (int)row->number % 16);
    if (*row->label)
        tk_line_add(line, " (%s)", row->label);
}

static inline void tk_stm32f767_name_wire(tk_pin pin, tk_line *line)
{
    tk_wiring_name_wire(tk_wiring_find(tk_stm32f767_wiring, TK_BUILD_TWO_CHIP, pin), tk_stm32f767_name_pin,
                        line);
}
