#include "common/crc.h"

/* What a byte adds to the CRC as it leaves the top, and the same one byte later. */
#define FOLD(byte) ((byte) ^ (byte) >> 4)
#define EARLY(byte) ((FOLD(byte) << 12 ^ FOLD(byte) << 5 ^ FOLD(byte)) & 0xffff)
#define LATE(byte) ((EARLY(byte) << 8 & 0xffff) ^ EARLY(EARLY(byte) >> 8))
#define FOUR(entry, at) entry(at), entry((at) + 1), entry((at) + 2), entry((at) + 3)
#define SIXTEEN(entry, at) \
    FOUR(entry, at), FOUR(entry, (at) + 4), FOUR(entry, (at) + 8), FOUR(entry, (at) + 12)
#define QUARTER(entry, at) \
    SIXTEEN(entry, at), SIXTEEN(entry, (at) + 16), SIXTEEN(entry, (at) + 32), SIXTEEN(entry, (at) + 48)
#define TABLE(entry) QUARTER(entry, 0), QUARTER(entry, 64), QUARTER(entry, 128), QUARTER(entry, 192)

static const uint16_t early[256] = {TABLE(EARLY)}, late[256] = {TABLE(LATE)};

/* Two bytes a step: a Lepton 3.5 loses step unless each packet is checked within some 60 microseconds. */
uint16_t tk_crc16(uint16_t crc, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    for (; size >= 2; size -= 2, bytes += 2)
        crc = late[crc >> 8 ^ bytes[0]] ^ early[(crc & 0xff) ^ bytes[1]];
    return size ? (uint16_t)(crc << 8) ^ early[crc >> 8 ^ bytes[0]] : crc;
}

uint8_t tk_crc8(uint8_t crc, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x65 : 0);
    }
    return crc;
}

#define HALVE(crc) ((crc) >> 1 ^ ((crc)&1 ? 0xedb88320u : 0))
#define NIBBLE(bits) HALVE(HALVE(HALVE(HALVE((uint32_t)(bits)))))

uint32_t tk_crc32(const uint8_t *bytes, size_t size)
{
    static const uint32_t nibbles[16] = {SIXTEEN(NIBBLE, 0)};
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ nibbles[crc & 15];
        crc = crc >> 4 ^ nibbles[crc & 15];
    }
    return ~crc;
}
