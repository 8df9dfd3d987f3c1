#include "fuzzed_board.h"

#include "common/crc.h"

#include <string.h>

enum { PAUSE = 0xff }; /* on a serial port; in a Modem-E reply it stands for the right CRC */

uint8_t fuzzed_byte(fuzzed_board *fuzzed)
{
    if (!fuzzed->size)
        return 0;
    fuzzed->size--;
    return *fuzzed->data++;
}

static uint64_t now_us(void *context)
{
    return ((fuzzed_board *)context)->now_us;
}

static void sleep_until(void *context, uint64_t us)
{
    fuzzed_board *fuzzed = context;
    fuzzed->now_us = us > fuzzed->now_us ? us : fuzzed->now_us;
}

static void set_pin(void *context, tk_pin pin, bool level)
{
    (void)pin, (void)level;
    ((fuzzed_board *)context)->reply_crc = TK_CRC8_START;
}

static bool get_pin(void *context, tk_pin pin)
{
    fuzzed_board *fuzzed = context;
    if (pin == TK_PIN_MODEM_BUSY)
        return fuzzed->busy = fuzzed->size && !fuzzed->busy;
    return pin == TK_PIN_MODEM_EVENT && fuzzed_byte(fuzzed) & 1;
}

static void spi(void *context, tk_spi bus, const uint8_t *out, uint8_t *in, size_t size)
{
    (void)bus, (void)out;
    fuzzed_board *fuzzed = context;
    fuzzed->now_us += size;
    for (size_t i = 0; in && i < size; i++) {
        uint8_t byte = fuzzed_byte(fuzzed);
        in[i] = byte == PAUSE && size == 1 ? fuzzed->reply_crc : byte;
        fuzzed->reply_crc = tk_crc8(fuzzed->reply_crc, &in[i], 1);
    }
}

static bool i2c_write(void *context, uint8_t address, const uint8_t *bytes, size_t size)
{
    (void)address, (void)bytes;
    fuzzed_board *fuzzed = context;
    fuzzed->now_us += fuzzed->size ? 100 * size : TK_MS(500);
    return fuzzed->size;
}

static bool i2c_read(void *context, uint8_t address, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = fuzzed_byte(context);
    return i2c_write(context, address, bytes, size);
}

static void serial_open(void *context, tk_serial port, bool open)
{
    (void)context, (void)port, (void)open;
}

static void serial_write(void *context, tk_serial port, const char *text, size_t size)
{
    (void)port;
    assert(strlen(text) >= size);
    ((fuzzed_board *)context)->now_us += 87 * size;
}

static int serial_read(void *context, tk_serial port)
{
    (void)port;
    fuzzed_board *fuzzed = context;
    int byte = fuzzed->size ? fuzzed_byte(fuzzed) : PAUSE;
    return byte == PAUSE ? -1 : byte;
}

static void flash_write(void *context, uint32_t offset, const void *words, size_t bytes)
{
    memcpy(((fuzzed_board *)context)->flash + offset, words, bytes);
}

static void flash_erase(void *context, uint32_t offset, size_t bytes)
{
    memset(((fuzzed_board *)context)->flash + offset, 0xff, bytes);
}

static uint16_t battery_mv(void *context)
{
    (void)context;
    return 3900;
}

static int8_t temperature_c(void *context)
{
    (void)context;
    return -3;
}

static void feed_watchdog(void *context)
{
    fuzzed_board *fuzzed = context;
    assert(fuzzed->now_us - fuzzed->fed_us < TK_SECONDS(TK_WATCHDOG_S));
    fuzzed->fed_us = fuzzed->now_us += 50;
}

void fuzzed_board_open(fuzzed_board *fuzzed, const uint8_t *data, size_t size)
{
    *fuzzed = (fuzzed_board){{fuzzed,
                              now_us,
                              sleep_until,
                              set_pin,
                              get_pin,
                              get_pin,
                              spi,
                              i2c_write,
                              i2c_read,
                              serial_open,
                              serial_write,
                              serial_read,
                              fuzzed->flash,
                              {{0, 0x800, 2}, {0x1000, 0x1000, 2}, {0x3000, 0x1800, 2}, {0x6000, 0x1800, 2}},
                              flash_write,
                              flash_erase,
                              battery_mv,
                              temperature_c,
                              feed_watchdog},
                             data,
                             size};
    flash_erase(fuzzed, 0, sizeof fuzzed->flash);
}
