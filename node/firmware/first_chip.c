/* The nRF52840's program. The build sets WIRING to a tk_build, MODEM to a driver, and HAS_CAMERA to 1 for the
 * one-chip node. */
#include "node/boards/nrf52840/board.h"
#include "node/core/node.h"
#include "node/firmware/compiled_model.h"

int main(void)
{
    static tk_node node;
    tk_node_parts parts = {tk_nrf52840_start(WIRING), &MODEM};
#if HAS_CAMERA
    static tk_vision vision;
    tk_vision_init(&vision, parts.board, &tk_compiled_model);
    parts.vision = &vision;
#endif
    tk_node_start(&node, &parts);
    for (;;)
        tk_node_step(&node);
}
