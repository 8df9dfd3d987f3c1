/* The program of the second chip: the vision commands, on the link to the first chip and on its own console,
 * which also takes updates.
 */
#pragma once

#include "node/core/update.h"
#include "node/core/vision.h"

#define TK_SECOND_CHIP_GREETING "READY"

typedef struct {
    tk_terminal link, console;
    tk_update update;
    tk_vision vision;
} tk_second_chip;

void tk_second_chip_start(tk_second_chip *chip, const tk_board *board, const tk_node_model *model);

/* False if there was nothing to do. */
bool tk_second_chip_serve(tk_second_chip *chip);
