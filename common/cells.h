/* The cells that feed a node, and the currents that empty them. docs/battery.md gives each figure's source.
 */
#pragma once

#include "common/message.h"

enum { TK_CHEMISTRY_COUNT = TK_CHEMISTRY_OTHER };

typedef struct {
    uint16_t nominal_mv;
    uint16_t rated_mah, usable_mah; /* of the usual size: an 18650, a 26650 and a D cell */
    uint16_t self_discharge;        /* ten-thousandths of a full charge, each month */
    /* At rest. Below `low` it is time to change it; below `flat` the camera's load could reset the node. */
    uint16_t low_mv, flat_mv;
    bool rechargeable;
    bool flat_curve; /* its voltage gives too little warning, so only counted charge tells what is left */
    uint8_t usual_count;
} tk_cell;

extern const tk_cell tk_cells[TK_CHEMISTRY_COUNT];

/* As tk_chemistry_name() gives them, in any letter case. */
bool tk_chemistry_parse(const char *name, tk_chemistry *chemistry);

/* A cell's voltage at rest with that many thousandths of its usable charge left. */
uint16_t tk_cell_millivolts(tk_chemistry chemistry, int permille);

enum {
    TK_RAIL_MV = 3300,
    TK_REGULATOR_PERCENT = 90,
    /* Microamps on that rail. The first three flow all the time. */
    TK_SLEEP_UA = 15,        /* the nRF52840 DK, a RAK3172, the regulators and the divider */
    TK_SHIELD_SLEEP_UA = 77, /* instead, with an LR1110 shield */
    TK_PIR_UA = 6,
    TK_CAMERA_UA = 48500,
    TK_SHUTTER_UA = 194000, /* beside the camera's, for a second */
    TK_PROCESSOR_UA = 3300,
    TK_SERIAL_UA = 700,
    TK_SECOND_CHIP_UA = 98600,
    TK_SECOND_CHIP_RESET_UA = 9000,
    TK_TRANSMIT_UA = 87000,
    TK_RECEIVE_UA = 6000,
};

/* The millicoulombs that reach the rail from full cells in parallel, after the regulator's loss. */
uint64_t tk_pack_millicoulombs(tk_chemistry chemistry, uint32_t usable_mah);
