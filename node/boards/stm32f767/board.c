/* Clocks, caches and time. The first chip is this one's watchdog. */
#include "node/boards/stm32f767/board.h"

#include "node/boards/stm32f767/parts.h"
#include "node/boards/stm32f767/storage.h"

enum { CYCLES_PER_MS = CORE_HZ / 1000, CACHE_SETS = 128, CACHE_WAYS = 4 };

volatile bool tk_stm_woken;
static volatile uint32_t milliseconds;

void tk_crash(void)
{
    tk_restart();
}

/* From the 16 MHz HSI, which needs no ST-LINK: / 8 * 216 / 2. */
static void start_clocks(void)
{
    enum { SCALE_1 = 3, WAIT_STATES = 7, APB_BY_4 = 5, APB_BY_2 = 4, PLLR_BIT = 28 /* not in the SVD */ };
    tk_stm_enable_clocks(&REG(RCC, APB1ENR), BIT(RCC_APB1ENR_PWREN));
    REG(PWR, CR1) |= SCALE_1 << PWR_CR1_VOS_BIT;
    REG(RCC, PLLCFGR) = 8 << RCC_PLLCFGR_PLLM0_BIT | 216 << RCC_PLLCFGR_PLLN0_BIT |
                        9 << RCC_PLLCFGR_PLLQ0_BIT | 2 << PLLR_BIT;
    REG(RCC, CR) |= BIT(RCC_CR_PLLON);
    REG(PWR, CR1) |= BIT(PWR_CR1_ODEN);
    bool ready = tk_await_bits(&REG(PWR, CSR1), BIT(PWR_CSR1_ODRDY));
    REG(PWR, CR1) |= BIT(PWR_CR1_ODSWEN);
    if (!ready || !tk_await_bits(&REG(PWR, CSR1), BIT(PWR_CSR1_ODSWRDY)) ||
        !tk_await_bits(&REG(RCC, CR), BIT(RCC_CR_PLLRDY)))
        tk_crash();
    REG(FLASH, ACR) = WAIT_STATES << FLASH_ACR_LATENCY_BIT | BIT(FLASH_ACR_PRFTEN) | BIT(FLASH_ACR_ARTEN);
    (void)REG(FLASH, ACR);
    REG(RCC, CFGR) = APB_BY_4 << RCC_CFGR_PPRE1_BIT | APB_BY_2 << RCC_CFGR_PPRE2_BIT;
    REG(RCC, CFGR) |= BIT(RCC_CFGR_SW1);
    if (!tk_await_bits(&REG(RCC, CFGR), BIT(RCC_CFGR_SWS1)))
        tk_crash();
}

static void start_caches(void)
{
    enum { DATA_CACHE = 1 << 16, INSTRUCTION_CACHE = 1 << 17 };
    SCB_ICIALLU = 0;
    for (uint32_t set = 0; set < CACHE_SETS; set++)
        for (uint32_t way = 0; way < CACHE_WAYS; way++)
            SCB_DCISW = way << 30 | set * CACHE_LINE;
    tk_barrier();
    SCB_CCR |= DATA_CACHE | INSTRUCTION_CACHE;
    tk_barrier();
}

static void tick_interrupt(void)
{
    milliseconds++;
}

/* Just after a wrap whose interrupt is still to come, the counters read a millisecond behind. */
static uint64_t now_us(void *context)
{
    (void)context;
    static uint64_t latest_us;
    uint32_t whole = milliseconds, left = SYST_CVR;
    uint64_t us = TK_MS(whole) + (CYCLES_PER_MS - 1 - left) / (CORE_HZ / 1000000);
    return latest_us = us > latest_us ? us : latest_us;
}

static void sleep_until(void *context, uint64_t us)
{
    while (!tk_stm_woken && us > now_us(context) + TK_MS(1))
        tk_await_interrupt(&tk_stm_woken);
    tk_stm_woken = false;
}

const tk_board *tk_stm32f767_start(void)
{
    enum { SYSTICK_FROM_CORE_WITH_INTERRUPT = 7 };
    static tk_board board = {.now_us = now_us,
                             .sleep_until = sleep_until,
                             .areas = TK_STM32F767_AREAS,
                             .count_cycles = tk_port_count_cycles,
                             .restart = tk_port_restart};
    start_clocks();
    start_caches();
    SYST_RVR = CYCLES_PER_MS - 1;
    SYST_CVR = 0;
    SYST_CSR = SYSTICK_FROM_CORE_WITH_INTERRUPT;
    tk_stm_flash_start(&board);
    tk_stm_buses_start(&board);
    return &board;
}

TK_PORT_VECTORS = {
    [TK_SYSTICK_VECTOR] = tick_interrupt,
    [TK_IRQ_VECTOR(USART2_IRQ)] = tk_stm_link_interrupt,
    [TK_IRQ_VECTOR(USART3_IRQ)] = tk_stm_console_interrupt,
};
