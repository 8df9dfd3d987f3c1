/* The loader's part of the port. */
#include "node/boards/nrf52840/parts.h"
#include "node/boot/port.h"

enum { RESET_PIN = 18, FIRST_LOCKING_BUILD = 'F' };

/* It takes effect at the next reset. What an owner has set stays. */
static void set_if_erased(volatile uint32_t *setting, uint32_t value)
{
    if (*setting == UINT32_MAX)
        tk_nrf_flash_write((uintptr_t)setting, &value, sizeof value);
}

void tk_port_prepare(void)
{
    /* From revision 3 the debug port locks at power-up, and only an erasure, keys and all, opens it again. On
     * older chips the same value would lock it. */
    if ((REG(FICR, INFO_VARIANT) >> 8 & 0xff) >= FIRST_LOCKING_BUILD) {
        set_if_erased(&REG(UICR, APPROTECT), UICR_APPROTECT_PALL_HWDISABLED);
        REG(APPROTECT, DISABLE) = REG(UICR, APPROTECT);
    }
    for (int i = 0; i < 2; i++)
        set_if_erased(&REG(UICR, PSELRESET) + i, RESET_PIN);
}

void tk_port_guard_trial(void)
{
    tk_nrf_start_watchdog();
}

void tk_nrf_start_watchdog(void)
{
    REG(WDT, CRV) = TK_WATCHDOG_S * TICKS_PER_S;
    REG(WDT, CONFIG) = BIT(WDT_CONFIG_SLEEP);
    REG(WDT, RREN) = 1;
    REG(WDT, TASKS_START) = 1;
    REG(WDT, RR) = WDT_RR_RR_RELOAD; /* it may have been running */
}
