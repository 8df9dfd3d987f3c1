/* One direction of a serial line at 115200 baud. A zeroed one is idle, with its receiver closed. */
#pragma once

#include "sim/devices/bench.h"

#include <stddef.h>

enum { TK_WIRE_BYTE_US = 87, TK_WIRE_CAPACITY = 1 << 14 };

typedef struct {
    bool open;
    float noise; /* the chance that a byte is damaged, and that one is dropped */
    uint32_t first, end;
    uint64_t busy_until_us;
    uint8_t bytes[TK_WIRE_CAPACITY];
    uint64_t arrival_us[TK_WIRE_CAPACITY];
} tk_wire;

/* Gives the time at which the last byte has left. */
uint64_t tk_wire_send(tk_wire *wire, tk_bench *bench, uint64_t now_us, const char *text, size_t size);

/* What arrives while the receiver is closed is lost. */
void tk_wire_open(tk_wire *wire, uint64_t now_us, bool open);
int tk_wire_read(tk_wire *wire, uint64_t now_us);

/* When the oldest unread byte arrives, or did. */
static inline uint64_t tk_wire_next(const tk_wire *wire)
{
    return wire->open && wire->first != wire->end ? wire->arrival_us[wire->first % TK_WIRE_CAPACITY]
                                                  : TK_NEVER;
}
