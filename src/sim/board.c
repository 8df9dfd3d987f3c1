/* The port interface on the device models. Only these calls take time.
 *
 * The second chip has no thread of its own: it runs while the first sleeps, which is all that the first does
 * while it waits for an answer. */
#include "sim/board.h"

#include "base/numbers.h"
#include "common/cells.h"
#include "node/boards/nrf52840/storage.h"
#include "node/boards/nrf52840/wiring.h"
#include "node/boards/stm32f767/storage.h"
#include "node/boards/stm32f767/wiring.h"
#include "sim/slots.h"

#include <string.h>

enum {
    STEP_CYCLES = 4000,   /* one pass of the main loop */
    PACKET_CYCLES = 2500, /* checking and storing a video packet */
    MODEM_SPI_KHZ = 4000,
    I2C_BYTE_US = 90,
    SECOND_BOOT_US = 3000,
    MOST_RESTLESS_STEPS = 10000,
    CAMERA_SAG_MV = 150,
};

static uint64_t now_us(void *context)
{
    const tk_sim_chip *chip = context;
    return chip->sim->now_us - chip->start_us;
}

static void run_second_chip(tk_sim *sim)
{
    if (!sim->pins[TK_PIN_CAMERA_POWER] || !sim->pins[TK_PIN_PROCESSOR_RESET] || !sim->setup.two_chip)
        return;
    if (!sim->second_running) {
        sim->second_running = true;
        sim->second.start_us = sim->now_us;
        tk_sim_pass(sim, SECOND_BOOT_US, &sim->second);
        tk_sim_boot(&sim->second);
        tk_second_chip_start(&sim->second_program, &sim->second.board, &sim->timed_model);
    }
    while (tk_second_chip_serve(&sim->second_program))
        continue;
}

static void sleep_first(void *context, uint64_t us)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    uint64_t start_us = sim->now_us, end_us = sim->first.start_us + us;
    if (start_us < sim->until_us)
        end_us = TK_MIN(end_us, sim->until_us);
    sim->restless_steps = 0;
    run_second_chip(sim);
    for (;;) {
        uint64_t next_us = tk_sim_next_change(sim);
        for (int port = 0; port < TK_SERIAL_COUNT; port++) {
            uint64_t byte_us = tk_wire_next(sim->first.in[port]);
            if (byte_us > start_us) /* an older one has had its chance to wake the chip */
                end_us = TK_MIN(end_us, byte_us);
        }
        if (sim->woken || sim->now_us >= end_us)
            break;
        tk_sim_pass(sim, TK_MIN(next_us, end_us) - sim->now_us, NULL);
    }
    sim->woken = false;
}

static void sleep_second(void *context, uint64_t us)
{
    tk_sim_chip *chip = context;
    if (us > now_us(chip))
        tk_sim_pass(chip->sim, us - now_us(chip), NULL);
}

static bool is_empty(const tk_sim *sim, int millivolts)
{
    return millivolts <= tk_cell_millivolts(sim->setup.chemistry, 0);
}

static void switch_camera(tk_sim *sim, bool on)
{
    if (on && !sim->has_alert_trace)
        tk_meter_restart_trace(&sim->meter, sim->now_us);
    if (!on && sim->link_up.open)
        tk_bench_violate(&sim->bench, sim->now_us, "the link was left open to a chip without power");
    tk_lepton_model_power(&sim->lepton, sim->now_us, on);
    sim->second_running = sim->link_down.open = false;
    if (on && is_empty(sim, tk_sim_battery_mv(sim) - CAMERA_SAG_MV))
        tk_sim_reset(sim, TK_RESET_POWER);
}

static void set_pin(void *context, tk_pin pin, bool level)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    if (tk_sim_is_cut(sim, pin)) /* the part is left at rest */
        level = pin != TK_PIN_CAMERA_POWER && pin != TK_PIN_SIREN;
    bool changed = sim->pins[pin] != level;
    sim->pins[pin] = level;
    if (pin == TK_PIN_CAMERA_POWER && changed)
        switch_camera(sim, level);
    else if (pin == TK_PIN_PROCESSOR_RESET && !level)
        sim->second_running = sim->link_down.open = false;
    else if (pin == TK_PIN_CAMERA_SELECT)
        tk_lepton_model_select(&sim->lepton, sim->now_us, !level);
    else if (pin == TK_PIN_MODEM_SELECT)
        tk_modem_e_model_select(&sim->modem_e, sim->now_us, !level);
    else if (pin == TK_PIN_MODEM_RESET && sim->setup.rak3172)
        tk_rak3172_model_reset(&sim->rak3172, sim->now_us, !level);
    else if (pin == TK_PIN_MODEM_RESET)
        tk_modem_e_model_reset(&sim->modem_e, sim->now_us, !level);
}

static bool get_pin(void *context, tk_pin pin)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    if (tk_sim_is_cut(sim, pin))
        return pin == TK_PIN_MODEM_BUSY; /* by its pull */
    if (pin == TK_PIN_MODEM_BUSY)
        return tk_modem_e_model_busy(&sim->modem_e, sim->now_us);
    if (pin == TK_PIN_MODEM_EVENT)
        return sim->modem_event = tk_modem_e_model_event(&sim->modem_e, sim->now_us);
    return pin == TK_PIN_PIR && tk_sim_pir(sim);
}

static bool take_pulse(void *context, tk_pin pin)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    bool rose = sim->pulses[pin];
    sim->pulses[pin] = false;
    return rose;
}

static void spi(void *context, tk_spi bus, const uint8_t *out, uint8_t *in, size_t size)
{
    tk_sim_chip *chip = context;
    tk_sim *sim = chip->sim;
    if (bus == TK_SPI_CAMERA) {
        if (sim->cut_wires & (TK_PINS(CAMERA_SCK) | TK_PINS(CAMERA_MISO)))
            memset(in, 0, size);
        else
            tk_lepton_model_read(&sim->lepton, sim->now_us, in, size);
        tk_sim_pass(sim, size * 8000 / chip->camera_spi_khz + PACKET_CYCLES / chip->megahertz, chip);
        return;
    }
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = out && !tk_sim_is_cut(sim, TK_PIN_MODEM_MOSI) ? out[i] : 0;
        byte = tk_sim_is_cut(sim, TK_PIN_MODEM_SCK) ? 0 : tk_modem_e_model_exchange(&sim->modem_e, byte);
        if (in)
            in[i] = tk_sim_is_cut(sim, TK_PIN_MODEM_MISO) ? 0 : byte;
    }
    tk_sim_pass(sim, size * 8000 / MODEM_SPI_KHZ, chip);
}

static bool reaches_camera(const tk_sim *sim, uint8_t address)
{
    return address == TK_CCI_ADDRESS && !(sim->cut_wires & (TK_PINS(CAMERA_SDA) | TK_PINS(CAMERA_SCL)));
}

static bool i2c_write(void *context, uint8_t address, const uint8_t *bytes, size_t size)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    bool taken =
        reaches_camera(sim, address) && tk_lepton_model_i2c_write(&sim->lepton, sim->now_us, bytes, size);
    tk_sim_pass(sim, (size + 1) * I2C_BYTE_US, context);
    return taken;
}

static bool i2c_read(void *context, uint8_t address, uint8_t *bytes, size_t size)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    bool given =
        reaches_camera(sim, address) && tk_lepton_model_i2c_read(&sim->lepton, sim->now_us, bytes, size);
    tk_sim_pass(sim, (size + 1) * I2C_BYTE_US, context);
    return given;
}

static void serial_open(void *context, tk_serial port, bool open)
{
    tk_sim_chip *chip = context;
    if (port == TK_SERIAL_MODEM)
        tk_rak3172_model_work(&chip->sim->rak3172, chip->sim->now_us);
    if (chip->in[port])
        tk_wire_open(chip->in[port], chip->sim->now_us, open);
}

static void serial_write(void *context, tk_serial port, const char *text, size_t size)
{
    tk_sim_chip *chip = context;
    tk_sim *sim = chip->sim;
    if (!chip->in[port])
        return;
    if (!chip->in[port]->open)
        tk_bench_violate(&sim->bench, sim->now_us, "a write to a closed serial port");
    tk_pin wire = chip == &sim->first ? TK_PIN_LINK_TX : TK_PIN_LINK_RX; /* as the first chip names it */
    bool cut = port != TK_SERIAL_CONSOLE &&
               (sim->link_cut || tk_sim_is_cut(sim, port == TK_SERIAL_MODEM ? TK_PIN_MODEM_TX : wire));
    if (chip->out[port] && !cut)
        tk_wire_send(chip->out[port], &sim->bench, sim->now_us, text, size);
    tk_sim_pass(sim, size * TK_WIRE_BYTE_US, chip);
    for (size_t i = 0; port == TK_SERIAL_MODEM && !cut && i < size; i++)
        tk_rak3172_model_receive(&sim->rak3172, sim->now_us, text[i]);
}

static int serial_read(void *context, tk_serial port)
{
    tk_sim_chip *chip = context;
    if (port == TK_SERIAL_MODEM)
        tk_rak3172_model_work(&chip->sim->rak3172, chip->sim->now_us);
    while (port == TK_SERIAL_MODEM && tk_sim_is_cut(chip->sim, TK_PIN_MODEM_RX) &&
           tk_wire_read(chip->in[port], chip->sim->now_us) >= 0)
        continue;
    return chip->in[port] ? tk_wire_read(chip->in[port], chip->sim->now_us) : -1;
}

static void flash_write(void *context, uint32_t offset, const void *words, size_t bytes)
{
    tk_sim_chip *chip = context;
    uint64_t end_us = chip->sim->now_us;
    bool has_power = tk_flash_model_write(&chip->flash, &end_us, offset, words, bytes);
    tk_sim_end_flash_work(chip, end_us, has_power);
}

static void flash_erase(void *context, uint32_t offset, size_t bytes)
{
    tk_sim_chip *chip = context;
    uint64_t end_us = chip->sim->now_us;
    bool has_power = tk_flash_model_erase(&chip->flash, &end_us, offset, bytes);
    tk_sim_end_flash_work(chip, end_us, has_power);
}

static uint16_t battery_mv(void *context)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    uint16_t millivolts = tk_sim_battery_mv(sim);
    sim->battery_dead = is_empty(sim, millivolts);
    if (sim->battery_dead)
        tk_sim_reset(sim, TK_RESET_POWER);
    return tk_sim_is_cut(sim, TK_PIN_BATTERY) ? 0 : millivolts;
}

/* Coolest before dawn, for a run that starts at dusk. */
static int8_t temperature_c(void *context)
{
    double days = (double)((tk_sim_chip *)context)->sim->now_us / (double)TK_HOURS(24);
    return (int8_t)lround(23 + 6 * cos(2 * M_PI * (days + 0.08)));
}

static void feed_watchdog(void *context)
{
    tk_sim_chip *chip = context;
    tk_sim *sim = chip->sim;
    sim->fed_us = sim->now_us;
    if (++sim->restless_steps == MOST_RESTLESS_STEPS) {
        tk_bench_violate(&sim->bench, sim->now_us, "the firmware spins without sleeping");
        tk_sim_reset(sim, TK_RESET_OTHER);
    }
    tk_sim_pass(sim, STEP_CYCLES / chip->megahertz, chip);
}

static uint32_t count_cycles(void *context, void (*work)(void *argument), void *argument)
{
    const tk_sim_chip *chip = context;
    uint64_t start_us = chip->sim->now_us;
    work(argument);
    return (uint32_t)((chip->sim->now_us - start_us) * chip->megahertz);
}

/* A shield has no resistors on its SPI lines. */
static bool floats(void *context, tk_pin pin)
{
    tk_pins bare = TK_PINS(MODEM_SELECT) | TK_PINS(MODEM_SCK) | TK_PINS(MODEM_MOSI) | TK_PINS(MODEM_MISO);
    return (((tk_sim_chip *)context)->sim->cut_wires | bare) >> pin & 1;
}

static void name_pin(void *context, tk_pin pin, tk_line *line)
{
    const tk_sim_chip *chip = context;
    const tk_sim_setup *setup = &chip->sim->setup;
    tk_build build = setup->rak3172 ? TK_BUILD_RAK3172 : TK_BUILD_SHIELD;
    if (chip == &chip->sim->first)
        tk_nrf52840_name_wire(setup->two_chip ? TK_BUILD_TWO_CHIP : build, pin, line);
    else
        tk_stm32f767_name_wire(pin, line);
}

static void restart(void *context)
{
    tk_sim_reset(((tk_sim_chip *)context)->sim, TK_RESET_REQUESTED);
}

static void make_chip(tk_sim *sim, tk_sim_chip *chip, const tk_area *areas, size_t flash_bytes)
{
    chip->sim = sim;
    chip->flash.bench = &sim->bench;
    chip->flash.bytes = memset(tk_pool_alloc(sim->pool, flash_bytes, 1), 0xff, flash_bytes);
    chip->flash.areas = chip->board.areas;
    chip->board = (tk_board){chip,
                             now_us,
                             chip == &sim->first ? sleep_first : sleep_second,
                             set_pin,
                             get_pin,
                             take_pulse,
                             spi,
                             i2c_write,
                             i2c_read,
                             serial_open,
                             serial_write,
                             serial_read,
                             chip->flash.bytes,
                             {{0}},
                             flash_write,
                             flash_erase,
                             battery_mv,
                             temperature_c,
                             feed_watchdog,
                             .count_cycles = count_cycles,
                             .floats = floats,
                             .name_pin = name_pin,
                             .restart = restart};
    memcpy(chip->board.areas, areas, sizeof chip->board.areas);
}

void tk_sim_make_boards(tk_sim *sim)
{
    sim->first = (tk_sim_chip){.flash = {.word_us = 41, .erase_us_per_kib = 21250},
                               .megahertz = tk_sim_megahertz(false),
                               .camera_spi_khz = 16000,
                               .in = {&sim->console_in, &sim->link_up, &sim->modem_up},
                               .out = {&sim->console_out, &sim->link_down}};
    make_chip(sim, &sim->first, (tk_area[TK_AREA_COUNT])TK_NRF52840_AREAS, TK_NRF52840_STORAGE_BYTES);
    if (!sim->setup.two_chip)
        return;
    sim->second = (tk_sim_chip){.flash = {.word_us = 16, .erase_us_per_kib = 8000},
                                .megahertz = tk_sim_megahertz(true),
                                .camera_spi_khz = 13500,
                                .in[TK_SERIAL_LINK] = &sim->link_down,
                                .out[TK_SERIAL_LINK] = &sim->link_up};
    make_chip(sim, &sim->second, (tk_area[TK_AREA_COUNT])TK_STM32F767_AREAS, TK_STM32F767_FLASH_BYTES);
}
