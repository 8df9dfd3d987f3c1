/* Between the files of the STM32F767's port. */
#pragma once

#include "node/board.h"
#include "node/boards/cortex-m/cortex_m.h"
#include "node/boards/stm32f767/registers.h"

enum { CORE_HZ = 216000000, APB1_HZ = CORE_HZ / 4, CACHE_LINE = 32 };

extern volatile bool tk_stm_woken;

/* A peripheral is not usable until its clock's enabling has been read back. */
static inline void tk_stm_enable_clocks(volatile uint32_t *enables, uint32_t bits)
{
    *enables |= bits;
    (void)*enables;
}

void tk_stm_flash_start(tk_board *board);
void tk_stm_buses_start(tk_board *board);
void tk_stm_link_interrupt(void);
void tk_stm_console_interrupt(void);
