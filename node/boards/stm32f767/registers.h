/* The registers that this port uses, named as in the chip's SVD file, against which a test checks them:
 * PERIPHERAL_BASE and _IRQ, PERIPHERAL_REGISTER for an offset, then _FIELD_BIT and _FIELD_VALUE. */
#pragma once

#define RCC_BASE 0x40023800u
#define RCC_CR 0x0u
#define RCC_CR_PLLRDY_BIT 25u
#define RCC_CR_PLLON_BIT 24u
#define RCC_PLLCFGR 0x4u
#define RCC_PLLCFGR_PLLQ0_BIT 24u
#define RCC_PLLCFGR_PLLN0_BIT 6u
#define RCC_PLLCFGR_PLLM0_BIT 0u
#define RCC_CFGR 0x8u
#define RCC_CFGR_PPRE2_BIT 13u
#define RCC_CFGR_PPRE1_BIT 10u
#define RCC_CFGR_SWS1_BIT 3u
#define RCC_CFGR_SW1_BIT 1u
#define RCC_AHB1ENR 0x30u
#define RCC_AHB1ENR_GPIODEN_BIT 3u
#define RCC_AHB1ENR_GPIOBEN_BIT 1u
#define RCC_AHB1ENR_GPIOAEN_BIT 0u
#define RCC_APB1ENR 0x40u
#define RCC_APB1ENR_USART2EN_BIT 17u
#define RCC_APB1ENR_USART3EN_BIT 18u
#define RCC_APB1ENR_I2C1EN_BIT 21u
#define RCC_APB1ENR_PWREN_BIT 28u
#define RCC_APB2ENR 0x44u
#define RCC_APB2ENR_SPI1EN_BIT 12u
#define RCC_DKCFGR2 0x90u
#define RCC_DKCFGR2_I2C1SEL_BIT 16u

#define GPIOB_BASE 0x40020400u

#define GPIOA_BASE 0x40020000u
#define GPIOA_MODER 0x0u
#define GPIOA_OTYPER 0x4u
#define GPIOA_OSPEEDR 0x8u
#define GPIOA_PUPDR 0xcu
#define GPIOA_IDR 0x10u
#define GPIOA_BSRR 0x18u
#define GPIOA_AFRL 0x20u
#define GPIOA_AFRH 0x24u

#define SPI1_BASE 0x40013000u
#define SPI1_CR1 0x0u
#define SPI1_CR1_SSM_BIT 9u
#define SPI1_CR1_SSI_BIT 8u
#define SPI1_CR1_SPE_BIT 6u
#define SPI1_CR1_BR_BIT 3u
#define SPI1_CR1_MSTR_BIT 2u
#define SPI1_CR1_CPOL_BIT 1u
#define SPI1_CR1_CPHA_BIT 0u
#define SPI1_CR2 0x4u
#define SPI1_CR2_DS_BIT 8u
#define SPI1_CR2_FRXTH_BIT 12u
#define SPI1_SR 0x8u
#define SPI1_SR_RXNE_BIT 0u
#define SPI1_DR 0xcu

#define PWR_BASE 0x40007000u
#define PWR_CR1 0x0u
#define PWR_CR1_VOS_BIT 14u
#define PWR_CR1_ODEN_BIT 16u
#define PWR_CR1_ODSWEN_BIT 17u
#define PWR_CSR1 0x4u
#define PWR_CSR1_ODRDY_BIT 16u
#define PWR_CSR1_ODSWRDY_BIT 17u

#define FLASH_BASE 0x40023c00u
#define FLASH_ACR 0x0u
#define FLASH_ACR_LATENCY_BIT 0u
#define FLASH_ACR_PRFTEN_BIT 8u
#define FLASH_ACR_ARTEN_BIT 9u
#define FLASH_KEYR 0x4u
#define FLASH_SR 0xcu
#define FLASH_SR_BSY_BIT 16u
#define FLASH_CR 0x10u
#define FLASH_CR_PG_BIT 0u
#define FLASH_CR_SER_BIT 1u
#define FLASH_CR_SNB_BIT 3u
#define FLASH_CR_PSIZE_BIT 8u
#define FLASH_CR_STRT_BIT 16u
#define FLASH_CR_LOCK_BIT 31u

#define I2C1_BASE 0x40005400u
#define I2C1_CR1 0x0u
#define I2C1_CR1_PE_BIT 0u
#define I2C1_CR2 0x4u
#define I2C1_CR2_AUTOEND_BIT 25u
#define I2C1_CR2_NBYTES_BIT 16u
#define I2C1_CR2_START_BIT 13u
#define I2C1_CR2_RD_WRN_BIT 10u
#define I2C1_TIMINGR 0x10u
#define I2C1_ISR 0x18u
#define I2C1_ISR_STOPF_BIT 5u
#define I2C1_ISR_NACKF_BIT 4u
#define I2C1_ISR_RXNE_BIT 2u
#define I2C1_ISR_TXIS_BIT 1u
#define I2C1_RXDR 0x24u
#define I2C1_TXDR 0x28u

#define USART3_BASE 0x40004800u
#define USART3_IRQ 39u

#define USART2_BASE 0x40004400u
#define USART2_IRQ 38u
#define USART2_CR1 0x0u
#define USART2_CR1_RXNEIE_BIT 5u
#define USART2_CR1_TE_BIT 3u
#define USART2_CR1_RE_BIT 2u
#define USART2_CR1_UE_BIT 0u
#define USART2_CR3 0x8u
#define USART2_CR3_OVRDIS_BIT 12u
#define USART2_BRR 0xcu
#define USART2_ISR 0x1cu
#define USART2_ISR_TXE_BIT 7u
#define USART2_ISR_RXNE_BIT 5u
#define USART2_RDR 0x24u
#define USART2_TDR 0x28u
