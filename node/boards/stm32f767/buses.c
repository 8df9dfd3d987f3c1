/* Pins, SPI, I2C and the serial ports. Nothing uses DMA, so the data cache needs no care here. */
#include "node/boards/stm32f767/parts.h"
#include "node/boards/stm32f767/wiring.h"

#include <string.h>

#define GPIO(name) REGISTER(GPIOA_BASE + number / 16 * (GPIOB_BASE - GPIOA_BASE) + GPIOA_##name)
#define USART(name) REGISTER(base + USART2_##name)

enum { INPUT, OUTPUT, ALTERNATE, FAST = 2 };
enum { NO_PULL, PULL_UP, PULL_DOWN };
enum { SPI_AT_13_5_MHZ = 2, I2C_FROM_HSI = 2, I2C_100_KHZ_AT_16_MHZ = 0x30420f13 };

static tk_byte_queue link_queue, console_queue;

static void set_field(volatile uint32_t *reg, int index, int bits, uint32_t value)
{
    *reg = (*reg & ~(((1u << bits) - 1) << index * bits)) | value << index * bits;
}

static int number_of(tk_pin pin)
{
    const tk_wiring_row *row = tk_wiring_find(tk_stm32f767_wiring, TK_BUILD_TWO_CHIP, pin);
    return row ? (int)row->number : -1;
}

static void set_pin(void *context, tk_pin pin, bool level)
{
    (void)context;
    int number = number_of(pin);
    if (number >= 0)
        GPIO(BSRR) = 1u << number % 16 << (level ? 0 : 16);
}

static void configure_pins(void)
{
    const struct {
        int number;
        uint8_t mode, function, open_drain, pull;
    } pins[] = {
        {number_of(TK_PIN_LED), OUTPUT},
        {number_of(TK_PIN_CAMERA_SELECT), OUTPUT},
        {number_of(TK_PIN_CAMERA_SCK), ALTERNATE, 5},
        {number_of(TK_PIN_CAMERA_MISO), ALTERNATE, 5},
        {TK_PA(7), ALTERNATE, 5}, /* MOSI, which stays low; the first release had the camera's on it */
        {number_of(TK_PIN_CAMERA_SCL), ALTERNATE, 4, true},
        {number_of(TK_PIN_CAMERA_SDA), ALTERNATE, 4, true},
        {number_of(TK_PIN_LINK_TX), ALTERNATE, 7},
        {number_of(TK_PIN_LINK_RX), ALTERNATE, 7, false, PULL_UP},
        {TK_PD(8), ALTERNATE, 7}, /* the console, through the ST-LINK */
        {TK_PD(9), ALTERNATE, 7, false, PULL_UP},
    };
    set_pin(NULL, TK_PIN_CAMERA_SELECT, true);
    for (size_t i = 0; i < sizeof pins / sizeof *pins; i++) {
        int number = pins[i].number, pin = number & 15;
        set_field(pin < 8 ? &GPIO(AFRL) : &GPIO(AFRH), pin % 8, 4, pins[i].function);
        set_field(&GPIO(OTYPER), pin, 1, pins[i].open_drain);
        set_field(&GPIO(OSPEEDR), pin, 2, FAST);
        set_field(&GPIO(PUPDR), pin, 2, pins[i].pull);
        set_field(&GPIO(MODER), pin, 2, pins[i].mode);
    }
}

static bool floats(void *context, tk_pin pin)
{
    (void)context;
    int number = number_of(pin);
    if (number < 0)
        return false;
    bool keeps = true;
    set_field(&GPIO(MODER), number % 16, 2, INPUT);
    for (uint32_t level = 0; level < 2; level++) {
        set_field(&GPIO(PUPDR), number % 16, 2, level ? PULL_UP : PULL_DOWN);
        tk_spin(TK_PROBE_CHARGE_US * (CORE_HZ / 1000000));
        set_field(&GPIO(PUPDR), number % 16, 2, NO_PULL);
        tk_spin(TK_PROBE_HOLD_US * (CORE_HZ / 1000000));
        keeps &= (GPIO(IDR) >> number % 16 & 1) == level;
    }
    configure_pins();
    return keeps;
}

static void name_pin(void *context, tk_pin pin, tk_line *line)
{
    (void)context;
    tk_stm32f767_name_wire(pin, line);
}

/* Only the camera is on SPI, and it is only read. Keeping a byte ahead leaves no gaps in the clock. */
static void spi(void *context, tk_spi bus, const uint8_t *out, uint8_t *in, size_t size)
{
    (void)context, (void)bus, (void)out;
    volatile uint8_t *data = (volatile uint8_t *)&REG(SPI1, DR); /* a wider access would move two bytes */
    *data = 0;
    for (size_t i = 0; i < size; i++) {
        if (i + 1 < size)
            *data = 0;
        if (!tk_await_bits(&REG(SPI1, SR), BIT(SPI1_SR_RXNE))) {
            memset(in, 0, size);
            return;
        }
        in[i] = *data;
    }
}

static bool await_i2c(uint32_t flag)
{
    return tk_await_bits(&REG(I2C1, ISR), flag | BIT(I2C1_ISR_NACKF)) &&
           !(REG(I2C1, ISR) & BIT(I2C1_ISR_NACKF));
}

static void begin_i2c(uint8_t address, size_t size, uint32_t direction)
{
    REG(I2C1, CR1) = BIT(I2C1_CR1_PE);
    REG(I2C1, CR2) = (uint32_t)address << 1 | direction | size << I2C1_CR2_NBYTES_BIT |
                     BIT(I2C1_CR2_AUTOEND) | BIT(I2C1_CR2_START);
}

/* Switching it off clears every flag and frees the bus, whatever happened. */
static bool end_i2c(bool done)
{
    done &= tk_await_bits(&REG(I2C1, ISR), BIT(I2C1_ISR_STOPF)) && !(REG(I2C1, ISR) & BIT(I2C1_ISR_NACKF));
    REG(I2C1, CR1) = 0;
    (void)REG(I2C1, CR1);
    return done;
}

static bool i2c_write(void *context, uint8_t address, const uint8_t *bytes, size_t size)
{
    (void)context;
    begin_i2c(address, size, 0);
    size_t i = 0;
    while (i < size && await_i2c(BIT(I2C1_ISR_TXIS)))
        REG(I2C1, TXDR) = bytes[i++];
    return end_i2c(i == size);
}

static bool i2c_read(void *context, uint8_t address, uint8_t *bytes, size_t size)
{
    (void)context;
    begin_i2c(address, size, BIT(I2C1_CR2_RD_WRN));
    size_t i = 0;
    while (i < size && await_i2c(BIT(I2C1_ISR_RXNE)))
        bytes[i++] = (uint8_t)REG(I2C1, RXDR);
    return end_i2c(i == size);
}

static uint32_t usart_base(tk_serial port)
{
    return port == TK_SERIAL_LINK ? USART2_BASE : USART3_BASE;
}

static void serial_open(void *context, tk_serial port, bool open)
{
    (void)context;
    uint32_t base = usart_base(port);
    USART(CR1) = 0;
    USART(BRR) = (APB1_HZ + 115200 / 2) / 115200;
    USART(CR3) = BIT(USART2_CR3_OVRDIS); /* an overrun would hold the interrupt for ever */
    USART(CR1) =
        open ? BIT(USART2_CR1_UE) | BIT(USART2_CR1_TE) | BIT(USART2_CR1_RE) | BIT(USART2_CR1_RXNEIE) : 0;
    tk_enable_interrupt(port == TK_SERIAL_LINK ? USART2_IRQ : USART3_IRQ);
}

static void serial_write(void *context, tk_serial port, const char *text, size_t size)
{
    (void)context;
    uint32_t base = usart_base(port);
    for (size_t i = 0; i < size && tk_await_bits(&USART(ISR), BIT(USART2_ISR_TXE)); i++)
        USART(TDR) = (uint8_t)text[i];
}

static int serial_read(void *context, tk_serial port)
{
    (void)context;
    return tk_byte_queue_take(port == TK_SERIAL_LINK ? &link_queue : &console_queue);
}

static void take_bytes(uint32_t base, tk_byte_queue *queue)
{
    while (USART(ISR) & BIT(USART2_ISR_RXNE))
        tk_byte_queue_put(queue, (uint8_t)USART(RDR));
    tk_stm_woken = true;
}

void tk_stm_link_interrupt(void)
{
    take_bytes(USART2_BASE, &link_queue);
}

void tk_stm_console_interrupt(void)
{
    take_bytes(USART3_BASE, &console_queue);
}

void tk_stm_buses_start(tk_board *board)
{
    REG(RCC, DKCFGR2) |= I2C_FROM_HSI << RCC_DKCFGR2_I2C1SEL_BIT;
    tk_stm_enable_clocks(&REG(RCC, AHB1ENR),
                         BIT(RCC_AHB1ENR_GPIOAEN) | BIT(RCC_AHB1ENR_GPIOBEN) | BIT(RCC_AHB1ENR_GPIODEN));
    tk_stm_enable_clocks(&REG(RCC, APB1ENR),
                         BIT(RCC_APB1ENR_USART2EN) | BIT(RCC_APB1ENR_USART3EN) | BIT(RCC_APB1ENR_I2C1EN));
    tk_stm_enable_clocks(&REG(RCC, APB2ENR), BIT(RCC_APB2ENR_SPI1EN));
    REG(I2C1, TIMINGR) = I2C_100_KHZ_AT_16_MHZ;
    REG(SPI1, CR2) = (8 - 1) << SPI1_CR2_DS_BIT | BIT(SPI1_CR2_FRXTH);
    REG(SPI1, CR1) = BIT(SPI1_CR1_MSTR) | BIT(SPI1_CR1_CPOL) | BIT(SPI1_CR1_CPHA) | BIT(SPI1_CR1_SSM) |
                     BIT(SPI1_CR1_SSI) | SPI_AT_13_5_MHZ << SPI1_CR1_BR_BIT;
    REG(SPI1, CR1) |= BIT(SPI1_CR1_SPE);
    configure_pins();
    board->set_pin = set_pin;
    board->floats = floats;
    board->name_pin = name_pin;
    board->spi = spi;
    board->i2c_write = i2c_write;
    board->i2c_read = i2c_read;
    board->serial_open = serial_open;
    board->serial_write = serial_write;
    board->serial_read = serial_read;
}
