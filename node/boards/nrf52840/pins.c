/* Pins wake the chip through the PORT event, which draws 15 uA less than a GPIOTE channel. */
#include "node/boards/nrf52840/parts.h"
#include "node/boards/nrf52840/wiring.h"

#define GPIO(number, offset) REGISTER(((number) < 32 ? P0_BASE : P1_BASE) + (offset))
#define SETTINGS(number) GPIO(number, P0_PIN_CNF + 4 * ((number) % 32))

/* A low-power PIR cannot drive the chip's own pull-down. */
static const struct {
    tk_pin pin;
    uint32_t mode;
} wakers[] = {{TK_PIN_PIR, PIN_INPUT}, {TK_PIN_MODEM_EVENT, PIN_PULL_DOWN}, {TK_PIN_BUTTON, PIN_PULL_UP}};

static tk_build own_build;
static const tk_wiring_row *rows[TK_PIN_COUNT];
static bool was_active[TK_PIN_COUNT];
static volatile bool rose[TK_PIN_COUNT];

uint32_t tk_nrf_number(tk_pin pin)
{
    return rows[pin] ? rows[pin]->number : NO_PIN;
}

uint32_t tk_nrf_former_number(tk_pin pin)
{
    return rows[pin] && rows[pin]->former ? rows[pin]->former : NO_PIN;
}

void tk_nrf_configure(uint32_t number, uint32_t mode)
{
    if (number != NO_PIN)
        SETTINGS(number) = mode;
}

static void write_pin(uint32_t number, bool level)
{
    if (number != NO_PIN)
        GPIO(number, level ? P0_OUTSET : P0_OUTCLR) = 1u << number % 32;
}

static bool read_pin(uint32_t number)
{
    return number != NO_PIN && GPIO(number, P0_IN) >> number % 32 & 1;
}

void tk_nrf_output(uint32_t number, bool level, uint32_t mode)
{
    write_pin(number, level);
    tk_nrf_configure(number, PIN_OUTPUT | PIN_UNUSED | mode);
}

static bool get_pin(void *context, tk_pin pin)
{
    (void)context;
    return read_pin(tk_nrf_number(pin)) != (pin == TK_PIN_BUTTON);
}

static void drive(tk_pin pin, bool level)
{
    write_pin(tk_nrf_number(pin), level != (pin == TK_PIN_LED));
    write_pin(tk_nrf_former_number(pin), level);
}

static void switch_camera(bool on)
{
    bool has_camera = own_build != TK_BUILD_TWO_CHIP;
    if (!on && has_camera)
        tk_nrf_connect_camera(false);
    drive(TK_PIN_CAMERA_POWER, on);
    if (on && has_camera)
        tk_nrf_connect_camera(true);
    if (!on) /* so that the STM32 can run from its own USB port */
        drive(TK_PIN_PROCESSOR_RESET, true);
}

static void set_pin(void *context, tk_pin pin, bool level)
{
    (void)context;
    if (pin == TK_PIN_CAMERA_POWER)
        switch_camera(level);
    else
        drive(pin, level);
}

static bool take_pulse(void *context, tk_pin pin)
{
    (void)context;
    return __atomic_exchange_n(&rose[pin], false, __ATOMIC_RELAXED);
}

static bool floats(void *context, tk_pin pin)
{
    (void)context;
    uint32_t number = tk_nrf_number(pin);
    if (number == NO_PIN)
        return false;
    REG(SPIM3, ENABLE) = 0; /* or it would keep its pins; the next transfer enables it again */
    __asm__ volatile("cpsid i" ::: "memory");
    uint32_t settings = SETTINGS(number);
    bool keeps = true;
    for (int level = 0; level < 2; level++) {
        SETTINGS(number) = level ? PIN_PULL_UP : PIN_PULL_DOWN;
        tk_spin(TK_PROBE_CHARGE_US * CORE_MHZ);
        SETTINGS(number) = PIN_INPUT;
        tk_spin(TK_PROBE_HOLD_US * CORE_MHZ);
        keeps &= read_pin(number) == level;
    }
    SETTINGS(number) = settings;
    __asm__ volatile("cpsie i" ::: "memory");
    return keeps;
}

static void name_pin(void *context, tk_pin pin, tk_line *line)
{
    (void)context;
    tk_nrf52840_name_wire(own_build, pin, line);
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
            tk_nrf_configure(tk_nrf_number(pin), wakers[i].mode | sense << P0_PIN_CNF_SENSE_BIT);
            if (active && !was_active[pin])
                rose[pin] = tk_nrf_woken = true;
            settled &= active == was_active[pin];
            was_active[pin] = active;
        }
    }
}

void tk_nrf_pins_start(tk_board *board, tk_build build)
{
    own_build = build;
    for (int pin = 0; pin < TK_PIN_COUNT; pin++)
        rows[pin] = tk_wiring_find(tk_nrf52840_wiring, build, pin);
    tk_nrf_output(tk_nrf_number(TK_PIN_LED), true, 0);
    tk_nrf_output(tk_nrf_number(TK_PIN_CAMERA_POWER), false, 0);
    tk_nrf_output(tk_nrf_number(TK_PIN_SIREN), false, 0);
    tk_nrf_output(tk_nrf_number(TK_PIN_PROCESSOR_RESET), true, PIN_OPEN_DRAIN);
    tk_nrf_output(tk_nrf_former_number(TK_PIN_PROCESSOR_RESET), true, PIN_OPEN_DRAIN);
    tk_nrf_output(tk_nrf_number(TK_PIN_MODEM_SELECT), true, 0);
    tk_nrf_output(tk_nrf_number(TK_PIN_MODEM_RESET), true, 0);
    /* Held low through a reset, it starts the modem's boot loader. */
    tk_nrf_configure(tk_nrf_number(TK_PIN_MODEM_BUSY), PIN_PULL_UP);
    for (size_t i = 0; i < sizeof wakers / sizeof *wakers; i++)
        tk_nrf_configure(tk_nrf_number(wakers[i].pin), wakers[i].mode);
    tk_board_wait(board, 200); /* for the pulls */
    tk_nrf_pin_interrupt();
    REG(GPIOTE, INTENSET) = BIT(GPIOTE_INTENSET_PORT);
    tk_enable_interrupt(GPIOTE_IRQ);
    board->set_pin = set_pin;
    board->get_pin = get_pin;
    board->take_pulse = take_pulse;
    board->floats = floats;
    board->name_pin = name_pin;
}
