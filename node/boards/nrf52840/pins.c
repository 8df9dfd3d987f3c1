/* Pins wake the chip through the PORT event, which draws 15 uA less than a GPIOTE channel. */
#include "node/boards/nrf52840/parts.h"

#define GPIO(pin, offset) REGISTER(((pin) < 32 ? P0_BASE : P1_BASE) + (offset))

static const uint8_t numbers[TK_PIN_COUNT] = {
    [TK_PIN_LED] = PIN_LED,
    [TK_PIN_CAMERA_POWER] = PIN_CAMERA_POWER,
    [TK_PIN_CAMERA_SELECT] = PIN_CAMERA_SELECT,
    [TK_PIN_PROCESSOR_RESET] = PIN_PROCESSOR_RESET,
    [TK_PIN_MODEM_SELECT] = PIN_MODEM_SELECT,
    [TK_PIN_MODEM_RESET] = PIN_MODEM_RESET,
    [TK_PIN_MODEM_BUSY] = PIN_MODEM_BUSY,
    [TK_PIN_MODEM_EVENT] = PIN_MODEM_EVENT,
    [TK_PIN_PIR] = PIN_PIR,
    [TK_PIN_BUTTON] = PIN_BUTTON,
};

/* A low-power PIR cannot drive the chip's own pull-down. */
static const struct {
    tk_pin pin;
    uint32_t mode;
} wakers[] = {{TK_PIN_PIR, PIN_INPUT}, {TK_PIN_MODEM_EVENT, PIN_PULL_DOWN}, {TK_PIN_BUTTON, PIN_PULL_UP}};

static bool has_own_camera, was_active[TK_PIN_COUNT];
static volatile bool rose[TK_PIN_COUNT];

void tk_nrf_configure(int pin, uint32_t mode)
{
    GPIO(pin, P0_PIN_CNF + 4 * (pin % 32)) = mode;
}

static void write_pin(int pin, bool level)
{
    GPIO(pin, level ? P0_OUTSET : P0_OUTCLR) = 1u << pin % 32;
}

static bool read_pin(int pin)
{
    return GPIO(pin, P0_IN) >> pin % 32 & 1;
}

void tk_nrf_output(int pin, bool level, uint32_t mode)
{
    write_pin(pin, level);
    tk_nrf_configure(pin, PIN_OUTPUT | PIN_UNUSED | mode);
}

static bool get_pin(void *context, tk_pin pin)
{
    (void)context;
    return read_pin(numbers[pin]) != (pin == TK_PIN_BUTTON);
}

static void switch_camera(bool on)
{
    if (!on && has_own_camera)
        tk_nrf_connect_camera(false);
    write_pin(PIN_CAMERA_POWER, on);
    if (on && has_own_camera)
        tk_nrf_connect_camera(true);
    if (!on) /* so that the STM32 can run from its own USB port */
        write_pin(PIN_PROCESSOR_RESET, true);
}

static void set_pin(void *context, tk_pin pin, bool level)
{
    (void)context;
    if (pin == TK_PIN_CAMERA_POWER)
        switch_camera(level);
    else
        write_pin(numbers[pin], level != (pin == TK_PIN_LED));
}

static bool take_pulse(void *context, tk_pin pin)
{
    (void)context;
    return __atomic_exchange_n(&rose[pin], false, __ATOMIC_RELAXED);
}

/* The event comes only when no pin was sensed before, so each must be left waiting for its other level. */
void tk_nrf_pin_interrupt(void)
{
    REG(GPIOTE, EVENTS_PORT) = 0;
    bool settled = false;
    for (int rounds = 0; !settled && rounds < 100; rounds++) {
        settled = true;
        for (size_t i = 0; i < sizeof wakers / sizeof *wakers; i++) {
            tk_pin pin = wakers[i].pin;
            bool active = get_pin(NULL, pin), high = active != (pin == TK_PIN_BUTTON);
            uint32_t sense = high ? P0_PIN_CNF_SENSE_LOW : P0_PIN_CNF_SENSE_HIGH;
            tk_nrf_configure(numbers[pin], wakers[i].mode | sense << P0_PIN_CNF_SENSE_BIT);
            if (active && !was_active[pin])
                rose[pin] = tk_nrf_woken = true;
            settled &= active == was_active[pin];
            was_active[pin] = active;
        }
    }
}

void tk_nrf_pins_start(tk_board *board, bool has_camera)
{
    has_own_camera = has_camera;
    tk_nrf_output(PIN_LED, true, 0);
    tk_nrf_output(PIN_CAMERA_POWER, false, 0);
    tk_nrf_output(PIN_PROCESSOR_RESET, true, PIN_OPEN_DRAIN);
    tk_nrf_output(PIN_MODEM_SELECT, true, 0);
    tk_nrf_output(PIN_MODEM_RESET, true, 0);
    tk_nrf_configure(PIN_MODEM_BUSY, PIN_PULL_UP); /* held low through a reset, it starts the bootloader */
    for (size_t i = 0; i < sizeof wakers / sizeof *wakers; i++)
        tk_nrf_configure(numbers[wakers[i].pin], wakers[i].mode);
    tk_board_wait(board, 200); /* for the pulls */
    tk_nrf_pin_interrupt();
    REG(GPIOTE, INTENSET) = BIT(GPIOTE_INTENSET_PORT);
    tk_enable_interrupt(GPIOTE_IRQ);
    board->set_pin = set_pin;
    board->get_pin = get_pin;
    board->take_pulse = take_pulse;
}
