/* Time, sleep, the watchdog and the sensors. */
#include "node/boards/nrf52840/board.h"

#include "node/boards/nrf52840/parts.h"
#include "node/boards/nrf52840/storage.h"

enum { COUNTER_MASK = 0xffffff, LEAST_SLEEP_TICKS = 3, CRASH_MARK = 0xc5 };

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

/* Erratum 87: a flag that the FPU has raised keeps the chip awake. */
static void quieten_fpu(void)
{
    enum { EXCEPTION_FLAGS = 0x9f };
    uint32_t status;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(status));
    __asm__ volatile("vmsr fpscr, %0" : : "r"(status & ~EXCEPTION_FLAGS));
    tk_barrier();
    NVIC_ICPR(FPU_IRQ) = 1u << FPU_IRQ % 32;
}

static void sleep_until(void *context, uint64_t us)
{
    (void)context;
    uint64_t end = (us * 512 + 15624) / 15625, latest = ticks() + TK_LONGEST_SLEEP_S * TICKS_PER_S;
    end = end < latest ? end : latest;
    REG(RTC1, CC) = (uint32_t)end & COUNTER_MASK;
    quieten_fpu();
    while (!tk_nrf_woken && end >= ticks() + LEAST_SLEEP_TICKS) /* a nearer alarm may not go off */
        tk_await_interrupt(&tk_nrf_woken);
    tk_nrf_woken = false;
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
    if (crashed)
        return TK_RESET_CRASH;
    if (reasons & BIT(POWER_RESETREAS_DOG))
        return TK_RESET_WATCHDOG;
    if (reasons & BIT(POWER_RESETREAS_SREQ))
        return TK_RESET_REQUESTED;
    if (reasons & BIT(POWER_RESETREAS_RESETPIN))
        return TK_RESET_PIN;
    return reasons ? TK_RESET_OTHER : TK_RESET_POWER;
}

static void work_around_errata(void)
{
    REGISTER(0x4007ac84) = 2; /* 246: or it may draw 350 uA asleep */
    /* 66: the thermometer's six slopes, six offsets and five limits must be copied from the factory's. */
    for (int i = 0; i < 6; i++) {
        (&REG(TEMP, A0))[i] = (&REG(FICR, TEMP_A0))[i];
        (&REG(TEMP, B0))[i] = (&REG(FICR, TEMP_B0))[i];
    }
    for (int i = 0; i < 5; i++)
        (&REG(TEMP, T0))[i] = (&REG(FICR, TEMP_T0))[i];
}

static void start_clock(void)
{
    REG(CLOCK, LFCLKSRC) = CLOCK_LFCLKSRC_SRC_XTAL;
    REG(CLOCK, TASKS_LFCLKSTART) = 1; /* it runs from the RC oscillator until the crystal is up */
    REG(RTC1, INTENSET) = BIT(RTC1_INTENSET_COMPARE0);
    REG(RTC1, TASKS_START) = 1;
    tk_enable_interrupt(RTC1_IRQ);
}

const tk_board *tk_nrf52840_start(tk_build build)
{
    static tk_board board = {.now_us = now_us,
                             .sleep_until = sleep_until,
                             .areas = TK_NRF52840_AREAS,
                             .battery_mv = battery_mv,
                             .temperature_c = temperature_c,
                             .feed_watchdog = feed_watchdog,
                             .count_cycles = tk_port_count_cycles,
                             .restart = tk_port_restart};
    board.reset_reason = take_reset_reason();
    work_around_errata();
    REG(POWER, DCDCEN) = 1;
    REG(NVMC, ICACHECNF) = BIT(NVMC_ICACHECNF_CACHEEN);
    start_clock();
    tk_nrf_start_watchdog();
    tk_nrf_flash_start(&board);
    tk_nrf_pins_start(&board, build);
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
