/* SPI and I2C. The camera needs SPIM3, the only one faster than 8 MHz; it only receives, which avoids erratum
 * 198. */
#include "node/boards/nrf52840/parts.h"

#include <string.h>

#define SPIM(name) REGISTER(base + SPIM3_##name)
#define ERRATUM_195 REGISTER(SPIM3_BASE + 4) /* a write ends the current that a disabled SPIM3 draws */

static void configure_spi(uint32_t base, uint32_t sck, uint32_t mosi, uint32_t miso, uint32_t frequency,
                          uint32_t mode)
{
    SPIM(PSEL_SCK) = sck;
    SPIM(PSEL_MOSI) = mosi;
    SPIM(PSEL_MISO) = miso;
    SPIM(FREQUENCY) = frequency;
    SPIM(CONFIG) = mode;
    SPIM(ORC) = 0;
}

static void spi(void *context, tk_spi bus, const uint8_t *out, uint8_t *in, size_t size)
{
    (void)context;
    uint32_t base = bus == TK_SPI_CAMERA ? SPIM3_BASE : SPIM2_BASE;
    SPIM(ENABLE) = SPIM3_ENABLE_ENABLE_ENABLED;
    SPIM(TXD_PTR) = (uintptr_t)(out ? out : in); /* it must point into RAM even for no bytes */
    SPIM(TXD_MAXCNT) = out ? size : 0;
    SPIM(RXD_PTR) = (uintptr_t)(in ? in : out);
    SPIM(RXD_MAXCNT) = in ? size : 0;
    if (!tk_nrf_run_task(&SPIM(TASKS_START), &SPIM(EVENTS_END))) {
        tk_nrf_run_task(&SPIM(TASKS_STOP), &SPIM(EVENTS_STOPPED));
        if (in)
            memset(in, 0, size);
    }
    if (bus == TK_SPI_MODEM)
        SPIM(ENABLE) = 0;
}

static bool on_former_i2c_pins;

static void connect_i2c(bool connected)
{
    uint32_t (*number)(tk_pin) = on_former_i2c_pins ? tk_nrf_former_number : tk_nrf_number;
    uint32_t mode = connected ? PIN_OPEN_DRAIN | PIN_PULL_UP : PIN_UNUSED;
    tk_nrf_configure(REG(TWI0, PSEL_SCL) = number(TK_PIN_CAMERA_SCL), mode);
    tk_nrf_configure(REG(TWI0, PSEL_SDA) = number(TK_PIN_CAMERA_SDA), mode);
}

/* A camera that does not answer may be wired as the first release had it. */
static void try_other_i2c_pins(void)
{
    if (tk_nrf_former_number(TK_PIN_CAMERA_SDA) == NO_PIN)
        return;
    connect_i2c(false);
    on_former_i2c_pins = !on_former_i2c_pins;
    connect_i2c(true);
}

void tk_nrf_connect_camera(bool connected)
{
    uint32_t select = tk_nrf_number(TK_PIN_CAMERA_SELECT), sck = tk_nrf_number(TK_PIN_CAMERA_SCK),
             miso = tk_nrf_number(TK_PIN_CAMERA_MISO);
    connect_i2c(connected);
    if (connected) {
        tk_nrf_output(select, true, 0);
        tk_nrf_output(sck, true, PIN_STRONG);
        tk_nrf_configure(sck, PIN_OUTPUT | PIN_STRONG); /* SPIM reads its own clock */
        tk_nrf_configure(miso, PIN_PULL_DOWN);
        return;
    }
    REG(SPIM3, ENABLE) = 0;
    ERRATUM_195 = 1;
    tk_nrf_configure(select, PIN_UNUSED);
    tk_nrf_configure(sck, PIN_UNUSED);
    tk_nrf_configure(miso, PIN_UNUSED);
}

static void begin_i2c(uint8_t address, uint32_t shortcuts)
{
    REG(TWI0, ENABLE) = TWI0_ENABLE_ENABLE_ENABLED;
    REG(TWI0, ADDRESS) = address;
    REG(TWI0, SHORTS) = shortcuts;
    REG(TWI0, EVENTS_ERROR) = REG(TWI0, EVENTS_STOPPED) = 0;
    REG(TWI0, EVENTS_TXDSENT) = REG(TWI0, EVENTS_RXDREADY) = 0;
}

static bool await_byte(volatile uint32_t *event)
{
    for (int polls = 0; polls < 100000 && !*event && !REG(TWI0, EVENTS_ERROR); polls++)
        continue;
    bool done = *event && !REG(TWI0, EVENTS_ERROR);
    *event = 0;
    return done;
}

static bool end_i2c(bool done, bool stops_by_itself)
{
    if (!done || !stops_by_itself)
        REG(TWI0, TASKS_STOP) = 1;
    done &= tk_await_bits(&REG(TWI0, EVENTS_STOPPED), 1) && !REG(TWI0, EVENTS_ERROR);
    REG(TWI0, ENABLE) = 0;
    if (!done)
        try_other_i2c_pins();
    return done;
}

static bool i2c_write(void *context, uint8_t address, const uint8_t *bytes, size_t size)
{
    (void)context;
    begin_i2c(address, 0);
    REG(TWI0, TASKS_STARTTX) = 1;
    bool done = true;
    for (size_t i = 0; done && i < size; i++) {
        REG(TWI0, TXD) = bytes[i];
        done = await_byte(&REG(TWI0, EVENTS_TXDSENT));
    }
    return end_i2c(done, false);
}

static bool i2c_read(void *context, uint8_t address, uint8_t *bytes, size_t size)
{
    (void)context;
    begin_i2c(address, size == 1 ? BIT(TWI0_SHORTS_BB_STOP) : BIT(TWI0_SHORTS_BB_SUSPEND));
    REG(TWI0, TASKS_STARTRX) = 1;
    for (size_t i = 0; i < size; i++) {
        if (!await_byte(&REG(TWI0, EVENTS_RXDREADY)))
            return end_i2c(false, true);
        bytes[i] = (uint8_t)REG(TWI0, RXD);
        if (i + 2 == size)
            REG(TWI0, SHORTS) = BIT(TWI0_SHORTS_BB_STOP);
        if (i + 1 < size)
            REG(TWI0, TASKS_RESUME) = 1;
    }
    return end_i2c(true, true);
}

void tk_nrf_buses_start(tk_board *board)
{
    uint32_t sck = tk_nrf_number(TK_PIN_MODEM_SCK), mosi = tk_nrf_number(TK_PIN_MODEM_MOSI),
             miso = tk_nrf_number(TK_PIN_MODEM_MISO);
    tk_nrf_configure(sck, PIN_OUTPUT);
    tk_nrf_output(mosi, false, 0);
    tk_nrf_configure(miso, PIN_PULL_DOWN);
    configure_spi(SPIM2_BASE, sck, mosi, miso, SPIM3_FREQUENCY_FREQUENCY_M4, 0);
    configure_spi(SPIM3_BASE, tk_nrf_number(TK_PIN_CAMERA_SCK), NO_PIN, tk_nrf_number(TK_PIN_CAMERA_MISO),
                  SPIM3_FREQUENCY_FREQUENCY_M16, BIT(SPIM3_CONFIG_CPOL) | BIT(SPIM3_CONFIG_CPHA));
    REG(TWI0, FREQUENCY) = TWI0_FREQUENCY_FREQUENCY_K100;
    board->spi = spi;
    board->i2c_write = i2c_write;
    board->i2c_read = i2c_read;
}
