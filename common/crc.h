#pragma once

#include <stddef.h>
#include <stdint.h>

/* CRC-16/XMODEM (polynomial 0x1021), as in the Lepton's packets. Start with 0 and pass the result on. */
uint16_t tk_crc16(uint16_t crc, const void *data, size_t size);

/* The CRC-8 of Modem-E frames. Start with TK_CRC8_START. */
enum { TK_CRC8_START = 0xff };
uint8_t tk_crc8(uint8_t crc, const uint8_t *bytes, size_t size);

/* CRC-32, as in zip files. */
uint32_t tk_crc32(const uint8_t *bytes, size_t size);
