/* The nRF52840 DK. wiring.h has its pins. */
#pragma once

#include "node/boards/wiring.h"

/* Starts the clocks and the watchdog. */
const tk_board *tk_nrf52840_start(tk_build build);
