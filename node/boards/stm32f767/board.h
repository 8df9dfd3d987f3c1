/* The Nucleo-F767ZI, with Sagadin's pins. docs/node.md has the wiring. */
#pragma once

#include "node/board.h"

/* Runs it at 216 MHz with both caches on. */
const tk_board *tk_stm32f767_start(void);
