/* Between the files of the nRF52840's port. */
#pragma once

#include "node/board.h"
#include "node/boards/cortex-m/cortex_m.h"
#include "node/boards/nrf52840/registers.h"

#define P0(number) (number)
#define P1(number) (32 + (number))

enum {
    PIN_LED = P0(13),
    PIN_BUTTON = P0(11),
    PIN_CONSOLE_TX = P0(6),
    PIN_CONSOLE_RX = P0(8),
    PIN_PIR = P1(3),
    PIN_PEER_RX = P1(1), /* from the STM32 or the RAK3172 */
    PIN_PEER_TX = P1(2),
    PIN_PROCESSOR_RESET = P1(10),
    PIN_CAMERA_POWER = P1(7),
    PIN_CAMERA_SELECT = P0(28),
    PIN_CAMERA_SCK = P1(11),
    PIN_CAMERA_MISO = P1(12),
    PIN_CAMERA_SDA = P0(26),
    PIN_CAMERA_SCL = P0(27),
    PIN_MODEM_RESET = P0(3),
    PIN_MODEM_BUSY = P1(4),
    PIN_MODEM_EVENT = P1(6),
    PIN_MODEM_SELECT = P1(8),
    PIN_MODEM_MOSI = P1(13),
    PIN_MODEM_MISO = P1(14),
    PIN_MODEM_SCK = P1(15),
};

#define PIN_INPUT 0u
#define PIN_UNUSED BIT(P0_PIN_CNF_INPUT)
#define PIN_OUTPUT BIT(P0_PIN_CNF_DIR)
#define PIN_PULL_UP (P0_PIN_CNF_PULL_PULLUP << P0_PIN_CNF_PULL_BIT)
#define PIN_PULL_DOWN (P0_PIN_CNF_PULL_PULLDOWN << P0_PIN_CNF_PULL_BIT)
#define PIN_OPEN_DRAIN (P0_PIN_CNF_DRIVE_S0D1 << P0_PIN_CNF_DRIVE_BIT)
#define PIN_STRONG (P0_PIN_CNF_DRIVE_H0H1 << P0_PIN_CNF_DRIVE_BIT)
#define NO_PIN UINT32_MAX

extern volatile bool tk_nrf_woken;

void tk_nrf_configure(int pin, uint32_t mode);
void tk_nrf_output(int pin, bool level, uint32_t mode);

/* Clears the event, starts the task and waits for the event. */
bool tk_nrf_run_task(volatile uint32_t *task, volatile uint32_t *event);

void tk_nrf_pins_start(tk_board *board, bool has_camera);
void tk_nrf_pin_interrupt(void);

void tk_nrf_buses_start(tk_board *board);
void tk_nrf_connect_camera(bool connected);

void tk_nrf_serial_start(tk_board *board);
void tk_nrf_console_interrupt(void);
void tk_nrf_peer_interrupt(void);
