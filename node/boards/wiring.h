/* A board's wires, as a table that ends with a zeroed row. */
#pragma once

#include "node/board.h"

typedef enum {
    TK_BUILD_RAK3172 = 1, /* one chip and a RAK3172 */
    TK_BUILD_SHIELD = 2,  /* one chip and an LR1110 shield */
    TK_BUILD_TWO_CHIP = 4,
    TK_ONE_CHIP_BUILDS = TK_BUILD_RAK3172 | TK_BUILD_SHIELD,
    TK_SHIELD_BUILDS = TK_BUILD_SHIELD | TK_BUILD_TWO_CHIP,
    TK_ALL_BUILDS = TK_BUILD_RAK3172 | TK_SHIELD_BUILDS,
} tk_build;

typedef struct {
    uint16_t pin;                /* a tk_pin */
    uint16_t builds;             /* tk_build bits */
    uint32_t number;             /* in the chip's own counting */
    const char *label;           /* on the board's header */
    const char *part, *terminal; /* at the far end; NULL if there is no wire to draw */
    uint16_t pull_down_kohm;     /* there, if not 0; it also tells the self-test that the wire is whole */
    uint8_t former;              /* if not 0, where the first release had it; nodes wired so still work */
} tk_wiring_row;

/* To see whether a wire is whole, a port charges its pin through the chip's own pull, lets go and reads it. A
 * bare pin keeps its level for milliseconds; 1 MOhm takes it away in microseconds. */
enum { TK_PROBE_CHARGE_US = 50, TK_PROBE_HOLD_US = 300 };

/* NULL if the build does not use the pin. */
static inline const tk_wiring_row *tk_wiring_find(const tk_wiring_row *rows, tk_build build, tk_pin pin)
{
    for (; rows->builds; rows++)
        if (rows->pin == pin && rows->builds & build)
            return rows;
    return NULL;
}

typedef void (*tk_pin_namer)(const tk_wiring_row *row, tk_line *line);

/* "P0.28 (A2) to Lepton breakout CS" */
static inline void tk_wiring_name_wire(const tk_wiring_row *row, tk_pin_namer name_pin, tk_line *line)
{
    if (row)
        name_pin(row, line);
    if (row && row->part)
        tk_line_add(line, " to %s %s", row->part, row->terminal);
}
