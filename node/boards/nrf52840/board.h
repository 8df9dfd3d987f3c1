/* The nRF52840 DK. docs/node.md has the wiring. */
#pragma once

#include "node/board.h"

/* Starts the clocks and the watchdog. Without the camera, a second chip has it. */
const tk_board *tk_nrf52840_start(bool has_camera);
