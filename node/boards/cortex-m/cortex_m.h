/* What both chips have from Arm (ARMv7-M Architecture Reference Manual). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))
/* A peripheral's register and one of its bits, by the names in its chip's registers.h. */
#define REG(peripheral, name) REGISTER(peripheral##_BASE + peripheral##_##name)
#define BIT(name) (1u << name##_BIT)

#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define SYST_CVR REGISTER(0xe000e018)
#define NVIC_ISER(irq) REGISTER(0xe000e100 + (irq) / 32 * 4)
#define NVIC_ICPR(irq) REGISTER(0xe000e280 + (irq) / 32 * 4)
#define SCB_VTOR REGISTER(0xe000ed08)
#define SCB_AIRCR REGISTER(0xe000ed0c)
#define SCB_CCR REGISTER(0xe000ed14)
#define SCB_CPACR REGISTER(0xe000ed88)
#define SCB_ICIALLU REGISTER(0xe000ef50)
#define SCB_DCIMVAC REGISTER(0xe000ef5c)
#define SCB_DCISW REGISTER(0xe000ef60)
#define DEBUG_DEMCR REGISTER(0xe000edfc)
#define DWT_CTRL REGISTER(0xe0001000)
#define DWT_CYCCNT REGISTER(0xe0001004)
#define DWT_LAR REGISTER(0xe0001fb0)

typedef void (*tk_interrupt_handler)(void);

/* startup.c has the first 15 vectors. A port follows them with SysTick's and the interrupts' that it uses. */
#define TK_PORT_VECTORS \
    __attribute__((section(".vectors.port"), used)) static const tk_interrupt_handler port_vectors[]
#define TK_SYSTICK_VECTOR 0
#define TK_IRQ_VECTOR(irq) (1 + (irq))

/* Every fault ends here. Each port has its own. */
_Noreturn void tk_crash(void);

static inline void tk_barrier(void)
{
    __asm__ volatile("dsb\n\tisb" ::: "memory");
}

_Noreturn static inline void tk_restart(void)
{
    tk_barrier();
    SCB_AIRCR = 0x05fa0004;
    for (;;)
        tk_barrier();
}

/* For a tk_board: */
void tk_port_restart(void *context);
uint32_t tk_port_count_cycles(void *context, void (*work)(void *argument), void *argument);

/* For about so many cycles. */
static inline void tk_spin(uint32_t cycles)
{
    cycles /= 3; /* of each round on a Cortex-M4; an M7 is quicker */
    __asm__ volatile("1: subs %0, #1\n\tbne 1b" : "+l"(cycles) : : "cc");
}

static inline void tk_enable_interrupt(int irq)
{
    NVIC_ISER(irq) = 1u << irq % 32;
}

/* Sleeps until an interrupt, unless one has set the flag already. */
static inline void tk_await_interrupt(const volatile bool *woken)
{
    __asm__ volatile("cpsid i" ::: "memory");
    if (!*woken)
        __asm__ volatile("dsb\n\twfi" ::: "memory");
    __asm__ volatile("cpsie i\n\tisb" ::: "memory");
}

/* Polls until any bit of the mask is set, for some tens of milliseconds at most. */
static inline bool tk_await_bits(const volatile uint32_t *status, uint32_t mask)
{
    for (int polls = 0; polls < 500000; polls++)
        if (*status & mask)
            return true;
    return false;
}

/* Bytes from an interrupt to the main loop. When it is full, new ones are dropped. */
typedef struct {
    volatile uint32_t first, end;
    volatile uint8_t bytes[1024];
} tk_byte_queue;

static inline void tk_byte_queue_put(tk_byte_queue *queue, uint8_t byte)
{
    if (queue->end - queue->first < sizeof queue->bytes) {
        queue->bytes[queue->end % sizeof queue->bytes] = byte;
        queue->end++;
    }
}

static inline int tk_byte_queue_take(tk_byte_queue *queue)
{
    if (queue->first == queue->end)
        return -1;
    uint8_t byte = queue->bytes[queue->first % sizeof queue->bytes];
    queue->first++;
    return byte;
}
