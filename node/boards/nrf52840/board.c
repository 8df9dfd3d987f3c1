/* Time, sleep, flash, the watchdog and the sensors. */
#include "node/boards/nrf52840/board.h"

#include "node/boards/nrf52840/parts.h"
#include "node/boards/nrf52840/storage.h"

enum { TICKS_PER_S = 32768, COUNTER_MASK = 0xffffff, LEAST_SLEEP_TICKS = 3, CRASH_MARK = 0xc5 };

volatile bool tk_nrf_woken;

bool tk_nrf_run_task(volatile uint32_t *task, volatile uint32_t *event)
{
    *event = 0;
    tk_barrier();
    *task = 1;
    bool done = tk_await_bits(event, 1);
    tk_barrier();
    return done;
}

/* The counter wraps in 512 s; the watchdog sees to it that it is read more often. */
static uint64_t ticks(void)
{
    static uint64_t count;
    return count += (REG(RTC1, COUNTER) - (uint32_t)count) & COUNTER_MASK;
}

static uint64_t now_us(void *context)
{
    (void)context;
    return ticks() * 15625 / 512;
}

static void alarm_interrupt(void)
{
    REG(RTC1, EVENTS_COMPARE) = 0;
    (void)REG(RTC1, EVENTS_COMPARE); /* so that the write has landed before the handler returns */
    tk_nrf_woken = true;
}

static void sleep_until(void *context, uint64_t us)
{
    (void)context;
    uint64_t end = (us * 512 + 15624) / 15625, latest = ticks() + TK_LONGEST_SLEEP_S * TICKS_PER_S;
    end = end < latest ? end : latest;
    REG(RTC1, CC) = (uint32_t)end & COUNTER_MASK;
    while (!tk_nrf_woken && end >= ticks() + LEAST_SLEEP_TICKS) /* a nearer alarm may not go off */
        tk_await_interrupt(&tk_nrf_woken);
    tk_nrf_woken = false;
}

/* The processor stalls while the flash is at work. */
static void set_flash_mode(uint32_t mode)
{
    tk_await_bits(&REG(NVMC, READY), 1);
    REG(NVMC, CONFIG) = mode;
    tk_barrier();
}

static void flash_write(void *context, uint32_t offset, const void *words, size_t bytes)
{
    (void)context;
    set_flash_mode(NVMC_CONFIG_WEN_WEN);
    for (size_t at = 0; at < bytes; at += 4) {
        uint32_t word;
        __builtin_memcpy(&word, (const uint8_t *)words + at, sizeof word);
        REGISTER(TK_NRF52840_STORAGE_START + offset + at) = word;
        tk_await_bits(&REG(NVMC, READY), 1);
    }
    set_flash_mode(NVMC_CONFIG_WEN_REN);
}

static void flash_erase(void *context, uint32_t offset, size_t bytes)
{
    (void)context;
    for (size_t at = 0; at < bytes; at += TK_NRF52840_PAGE_BYTES) {
        set_flash_mode(NVMC_CONFIG_WEN_EEN);
        REG(NVMC, ERASEPAGE) = TK_NRF52840_STORAGE_START + offset + at;
    }
    set_flash_mode(NVMC_CONFIG_WEN_REN);
}

/* Half the battery's voltage is on AIN2, and full scale is 3.6 V. */
static uint16_t battery_mv(void *context)
{
    (void)context;
    static volatile int16_t sample;
    sample = 0;
    REG(SAADC, RESOLUTION) = SAADC_RESOLUTION_VAL_12BIT;
    REG(SAADC, CH_CONFIG) = SAADC_CH_CONFIG_TACQ_40US << SAADC_CH_CONFIG_TACQ_BIT;
    REG(SAADC, CH_PSELP) = SAADC_CH_PSELP_PSELP_ANALOGINPUT2;
    REG(SAADC, RESULT_PTR) = (uintptr_t)&sample;
    REG(SAADC, RESULT_MAXCNT) = 1;
    REG(SAADC, ENABLE) = 1;
    if (tk_nrf_run_task(&REG(SAADC, TASKS_START), &REG(SAADC, EVENTS_STARTED)))
        tk_nrf_run_task(&REG(SAADC, TASKS_SAMPLE), &REG(SAADC, EVENTS_END));
    tk_nrf_run_task(&REG(SAADC, TASKS_STOP), &REG(SAADC, EVENTS_STOPPED));
    REG(SAADC, ENABLE) = 0;
    return sample > 0 ? (uint16_t)(sample * 2 * 3600 / 4096) : 0;
}

static int8_t temperature_c(void *context)
{
    (void)context;
    tk_nrf_run_task(&REG(TEMP, TASKS_START), &REG(TEMP, EVENTS_DATARDY));
    int32_t quarters = (int32_t)REG(TEMP, TEMP);
    REG(TEMP, TASKS_STOP) = 1;
    return (int8_t)(quarters / 4);
}

static void feed_watchdog(void *context)
{
    (void)context;
    REG(WDT, RR) = WDT_RR_RR_RELOAD;
}

void tk_crash(void)
{
    REG(POWER, GPREGRET2) = CRASH_MARK;
    tk_restart();
}

static tk_reset_reason take_reset_reason(void)
{
    uint32_t reasons = REG(POWER, RESETREAS);
    bool crashed = REG(POWER, GPREGRET2) == CRASH_MARK || reasons & BIT(POWER_RESETREAS_LOCKUP);
    REG(POWER, RESETREAS) = reasons;
    REG(POWER, GPREGRET2) = 0;
    return crashed                                   ? TK_RESET_CRASH
           : reasons & BIT(POWER_RESETREAS_DOG)      ? TK_RESET_WATCHDOG
           : reasons & BIT(POWER_RESETREAS_SREQ)     ? TK_RESET_REQUESTED
           : reasons & BIT(POWER_RESETREAS_RESETPIN) ? TK_RESET_PIN
           : reasons                                 ? TK_RESET_OTHER
                                                     : TK_RESET_POWER;
}

static void start_clock(void)
{
    REG(CLOCK, LFCLKSRC) = CLOCK_LFCLKSRC_SRC_XTAL;
    REG(CLOCK, TASKS_LFCLKSTART) = 1; /* it runs from the RC oscillator until the crystal is up */
    REG(RTC1, INTENSET) = BIT(RTC1_INTENSET_COMPARE0);
    REG(RTC1, TASKS_START) = 1;
    tk_enable_interrupt(RTC1_IRQ);
}

const tk_board *tk_nrf52840_start(bool has_camera)
{
    static tk_board board = {.now_us = now_us,
                             .sleep_until = sleep_until,
                             .flash = (const uint8_t *)TK_NRF52840_STORAGE_START,
                             .areas = TK_NRF52840_AREAS,
                             .flash_write = flash_write,
                             .flash_erase = flash_erase,
                             .battery_mv = battery_mv,
                             .temperature_c = temperature_c,
                             .feed_watchdog = feed_watchdog};
    board.reset_reason = take_reset_reason();
    REG(POWER, DCDCEN) = 1;
    REG(NVMC, ICACHECNF) = BIT(NVMC_ICACHECNF_CACHEEN);
    start_clock();
    REG(WDT, CRV) = TK_WATCHDOG_S * TICKS_PER_S;
    REG(WDT, CONFIG) = BIT(WDT_CONFIG_SLEEP);
    REG(WDT, RREN) = 1;
    REG(WDT, TASKS_START) = 1;
    tk_nrf_pins_start(&board, has_camera);
    tk_nrf_buses_start(&board);
    tk_nrf_serial_start(&board);
    return &board;
}

TK_PORT_VECTORS = {
    [TK_IRQ_VECTOR(UARTE0_IRQ)] = tk_nrf_console_interrupt,
    [TK_IRQ_VECTOR(GPIOTE_IRQ)] = tk_nrf_pin_interrupt,
    [TK_IRQ_VECTOR(RTC1_IRQ)] = alarm_interrupt,
    [TK_IRQ_VECTOR(UARTE1_IRQ)] = tk_nrf_peer_interrupt,
};
