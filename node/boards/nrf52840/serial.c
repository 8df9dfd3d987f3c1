/* UARTE0 is the console. UARTE1 goes to the STM32 or to the RAK3172, whichever the build has. */
#include "node/boards/nrf52840/parts.h"

#include <string.h>

#define UARTE(name) REGISTER(uart->base + UARTE0_##name)

typedef struct {
    uint32_t base;
    int irq;
    uint32_t tx, rx;
    bool open;
    volatile uint8_t received;
    tk_byte_queue *queue;
} uart_port;

static tk_byte_queue queues[2];
static uart_port console = {UARTE0_BASE, UARTE0_IRQ, CONSOLE_TX, CONSOLE_RX, .queue = &queues[0]};
static uart_port peer = {UARTE1_BASE, UARTE1_IRQ, .queue = &queues[1]};

static uart_port *find(tk_serial port)
{
    return port == TK_SERIAL_CONSOLE ? &console : &peer;
}

static void take_byte(uart_port *uart)
{
    if (!UARTE(EVENTS_ENDRX))
        return;
    UARTE(EVENTS_ENDRX) = 0;
    tk_byte_queue_put(uart->queue, uart->received);
    UARTE(TASKS_STARTRX) = 1;
    tk_nrf_woken = true;
}

void tk_nrf_console_interrupt(void)
{
    take_byte(&console);
}

void tk_nrf_peer_interrupt(void)
{
    take_byte(&peer);
}

static void open_uart(uart_port *uart)
{
    tk_nrf_run_task(&REG(CLOCK, TASKS_HFCLKSTART),
                    &REG(CLOCK, EVENTS_HFCLKSTARTED)); /* the RC is too rough */
    tk_nrf_output(uart->tx, true, 0);
    tk_nrf_configure(uart->rx, PIN_PULL_UP);
    uart->queue->first = uart->queue->end;
    UARTE(PSEL_TXD) = uart->tx;
    UARTE(PSEL_RXD) = uart->rx;
    UARTE(BAUDRATE) = UARTE0_BAUDRATE_BAUDRATE_BAUD115200;
    UARTE(ENABLE) = UARTE0_ENABLE_ENABLE_ENABLED;
    UARTE(RXD_PTR) = (uintptr_t)&uart->received;
    UARTE(RXD_MAXCNT) = 1;
    UARTE(EVENTS_ENDRX) = 0;
    UARTE(INTENSET) = BIT(UARTE0_INTENSET_ENDRX);
    tk_enable_interrupt(uart->irq);
    UARTE(TASKS_STARTRX) = 1;
}

/* Disabled before both directions have stopped, it goes on drawing most of a milliamp. */
static void close_uart(uart_port *uart, bool peer_stays_powered)
{
    UARTE(INTENCLR) = BIT(UARTE0_INTENSET_ENDRX);
    tk_nrf_run_task(&UARTE(TASKS_STOPRX), &UARTE(EVENTS_RXTO));
    tk_nrf_run_task(&UARTE(TASKS_STOPTX), &UARTE(EVENTS_TXSTOPPED));
    UARTE(ENABLE) = 0;
    tk_nrf_configure(uart->rx, PIN_UNUSED);
    if (!peer_stays_powered)
        tk_nrf_configure(uart->tx, PIN_UNUSED);
    if (!console.open && !peer.open)
        REG(CLOCK, TASKS_HFCLKSTOP) = 1;
}

static void serial_open(void *context, tk_serial port, bool open)
{
    (void)context;
    uart_port *uart = find(port);
    if (open == uart->open)
        return;
    uart->open = open;
    if (open)
        open_uart(uart);
    else
        close_uart(uart, port == TK_SERIAL_MODEM);
}

static void serial_write(void *context, tk_serial port, const char *text, size_t size)
{
    (void)context;
    static char chunk[64]; /* EasyDMA cannot read flash */
    uart_port *uart = find(port);
    for (size_t part; uart->open && size; text += part, size -= part) {
        part = size < sizeof chunk ? size : sizeof chunk;
        memcpy(chunk, text, part);
        UARTE(TXD_PTR) = (uintptr_t)chunk;
        UARTE(TXD_MAXCNT) = part;
        tk_nrf_run_task(&UARTE(TASKS_STARTTX), &UARTE(EVENTS_ENDTX));
    }
}

static int serial_read(void *context, tk_serial port)
{
    (void)context;
    return tk_byte_queue_take(find(port)->queue);
}

void tk_nrf_serial_start(tk_board *board)
{
    bool has_link = tk_nrf_number(TK_PIN_LINK_TX) != NO_PIN;
    peer.tx = tk_nrf_number(has_link ? TK_PIN_LINK_TX : TK_PIN_MODEM_TX);
    peer.rx = tk_nrf_number(has_link ? TK_PIN_LINK_RX : TK_PIN_MODEM_RX);
    board->serial_open = serial_open;
    board->serial_write = serial_write;
    board->serial_read = serial_read;
}
