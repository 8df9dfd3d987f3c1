/* Between the files of the nRF52840's port. */
#pragma once

#include "node/boards/cortex-m/cortex_m.h"
#include "node/boards/nrf52840/registers.h"
#include "node/boards/wiring.h"

enum { CORE_MHZ = 64, TICKS_PER_S = 32768 };
enum { CONSOLE_TX = 6, CONSOLE_RX = 8 }; /* of port 0, to the DK's own USB bridge */

#define PIN_INPUT 0u
#define PIN_UNUSED BIT(P0_PIN_CNF_INPUT)
#define PIN_OUTPUT BIT(P0_PIN_CNF_DIR)
#define PIN_PULL_UP (P0_PIN_CNF_PULL_PULLUP << P0_PIN_CNF_PULL_BIT)
#define PIN_PULL_DOWN (P0_PIN_CNF_PULL_PULLDOWN << P0_PIN_CNF_PULL_BIT)
#define PIN_OPEN_DRAIN (P0_PIN_CNF_DRIVE_S0D1 << P0_PIN_CNF_DRIVE_BIT)
#define PIN_STRONG (P0_PIN_CNF_DRIVE_H0H1 << P0_PIN_CNF_DRIVE_BIT)
#define NO_PIN UINT32_MAX

extern volatile bool tk_nrf_woken;

/* From wiring.h; NO_PIN if this build has none. */
uint32_t tk_nrf_number(tk_pin pin);
uint32_t tk_nrf_former_number(tk_pin pin);

/* These take NO_PIN too. */
void tk_nrf_configure(uint32_t number, uint32_t mode);
void tk_nrf_output(uint32_t number, bool level, uint32_t mode);

/* Clears the event, starts the task and waits for the event. */
bool tk_nrf_run_task(volatile uint32_t *task, volatile uint32_t *event);

void tk_nrf_start_watchdog(void);

void tk_nrf_flash_start(tk_board *board);
void tk_nrf_flash_write(uint32_t address, const void *words, size_t bytes);

void tk_nrf_pins_start(tk_board *board, tk_build build);
void tk_nrf_pin_interrupt(void);

void tk_nrf_buses_start(tk_board *board);
void tk_nrf_connect_camera(bool connected);

void tk_nrf_serial_start(tk_board *board);
void tk_nrf_console_interrupt(void);
void tk_nrf_peer_interrupt(void);
