/* The port interface: all that the node's core and drivers ask of a board. docs/building.md explains how to
 * write one. Every function returns within a bounded time and is called from one thread. */
#pragma once

#include "common/message.h"
#include "common/text.h"

/* Levels are electrical: true is high. */
typedef enum {
    TK_PIN_LED,             /* out: high lights it; the port inverts this if need be */
    TK_PIN_CAMERA_POWER,    /* out: high feeds the camera and the second chip; low also frees their signals */
    TK_PIN_CAMERA_SELECT,   /* out: the Lepton's /CS */
    TK_PIN_PROCESSOR_RESET, /* out: low holds the second chip in reset */
    TK_PIN_MODEM_SELECT,    /* out: the LR1110's NSS */
    TK_PIN_MODEM_RESET,     /* out: low resets either modem */
    TK_PIN_MODEM_BUSY,      /* in */
    TK_PIN_MODEM_EVENT,     /* in; rising, it ends a sleep */
    TK_PIN_PIR,             /* in; rising, it ends a sleep */
    TK_PIN_BUTTON,          /* in: high while pressed; rising, it ends a sleep */
    TK_PIN_SIREN,           /* out: high drives a light or a siren */
    /* The rest belong to the buses and the converter. Only the self-test names them. */
    TK_PIN_CAMERA_SCK,
    TK_PIN_CAMERA_MISO,
    TK_PIN_CAMERA_SDA,
    TK_PIN_CAMERA_SCL,
    TK_PIN_MODEM_SCK,
    TK_PIN_MODEM_MOSI,
    TK_PIN_MODEM_MISO,
    TK_PIN_MODEM_RX, /* from the RAK3172 */
    TK_PIN_MODEM_TX,
    TK_PIN_LINK_RX, /* from the other chip */
    TK_PIN_LINK_TX,
    TK_PIN_BATTERY,
    TK_PIN_COUNT
} tk_pin;

/* A set of pins. */
typedef uint32_t tk_pins;
#define TK_PINS(name) (1u << TK_PIN_##name)

typedef enum {
    TK_SPI_CAMERA, /* mode 3, 9 to 20 MHz */
    TK_SPI_MODEM,  /* mode 0, at most 4 MHz */
} tk_spi;

/* All are 115200 8N1. */
typedef enum {
    TK_SERIAL_CONSOLE,
    TK_SERIAL_LINK, /* between the two chips */
    TK_SERIAL_MODEM,
    TK_SERIAL_COUNT
} tk_serial;

/* A stretch of flash. A block is one or more of the flash's erase units; an area has at least two. */
typedef struct {
    uint32_t offset, block_bytes, blocks;
} tk_area;

typedef enum { TK_AREA_STATE, TK_AREA_SCENERY, TK_AREA_LATEST, TK_AREA_ALERTING, TK_AREA_COUNT } tk_area_name;

enum { TK_WATCHDOG_S = 240, TK_LONGEST_SLEEP_S = 120 };

typedef struct {
    void *context;

    /* Since the start. May step by up to a tenth of a millisecond. */
    uint64_t (*now_us)(void *context);
    /* Returns at that time, or earlier if a waking pin has risen or a byte has arrived since the last call.
     */
    void (*sleep_until)(void *context, uint64_t us);

    void (*set_pin)(void *context, tk_pin pin, bool level);
    bool (*get_pin)(void *context, tk_pin pin);
    /* Whether the pin has risen since the last call. For the PIR and the button. */
    bool (*take_pulse)(void *context, tk_pin pin);

    /* `out` NULL sends zeros; `in` may be NULL. Both are in RAM. Leaves the select pin alone. */
    void (*spi)(void *context, tk_spi bus, const uint8_t *out, uint8_t *in, size_t size);
    /* One whole transaction each, of at most 34 bytes, at 100 to 400 kHz. False if it is not acknowledged. */
    bool (*i2c_write)(void *context, uint8_t address, const uint8_t *bytes, size_t size);
    bool (*i2c_read)(void *context, uint8_t address, uint8_t *bytes, size_t size);

    /* A closed port draws no current and hears nothing. An open one buffers at least 512 bytes. */
    void (*serial_open)(void *context, tk_serial port, bool open);
    void (*serial_write)(void *context, tk_serial port, const char *text, size_t size);
    int (*serial_read)(void *context, tk_serial port); /* -1 if nothing waits */

    /* Storage is read in place. Erased bytes are 0xff; words are aligned and written once between erasures.
     */
    const uint8_t *flash;
    tk_area areas[TK_AREA_COUNT];
    void (*flash_write)(void *context, uint32_t offset, const void *words, size_t bytes);
    void (*flash_erase)(void *context, uint32_t offset, size_t bytes);

    /* The second chip needs none of these. */
    uint16_t (*battery_mv)(void *context);
    int8_t (*temperature_c)(void *context);
    void (*feed_watchdog)(void *context); /* which runs from the start and bites after TK_WATCHDOG_S */
    tk_reset_reason reset_reason;

    /* For the self-test and for updates. A port may leave any of them NULL. */
    uint32_t (*count_cycles)(void *context, void (*work)(void *argument), void *argument);
    /* Whether nothing at the far end drives or pulls the pin. Asking may upset what is there. */
    bool (*floats)(void *context, tk_pin pin);
    /* Appends its place on the board and where it leads. */
    void (*name_pin)(void *context, tk_pin pin, tk_line *line);
    void (*restart)(void *context);
    const struct tk_slots *slots; /* see boot/slots.h */
} tk_board;

#define TK_MS(count) ((uint64_t)(count)*1000)
#define TK_SECONDS(count) ((uint64_t)(count)*1000000)

static inline uint64_t tk_board_now(const tk_board *board)
{
    return board->now_us(board->context);
}

static inline void tk_board_wait_until(const tk_board *board, uint64_t us)
{
    while (tk_board_now(board) < us)
        board->sleep_until(board->context, us);
}

static inline void tk_board_wait(const tk_board *board, uint64_t us)
{
    tk_board_wait_until(board, tk_board_now(board) + us);
}

static inline void tk_board_set(const tk_board *board, tk_pin pin, bool level)
{
    board->set_pin(board->context, pin, level);
}

static inline bool tk_board_get(const tk_board *board, tk_pin pin)
{
    return board->get_pin(board->context, pin);
}

static inline void tk_board_blink(const tk_board *board, int times)
{
    for (int i = 0; i < 2 * times; i++) {
        tk_board_set(board, TK_PIN_LED, i % 2 == 0);
        tk_board_wait(board, TK_MS(120));
    }
}
