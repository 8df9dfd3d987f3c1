#include "sim/devices/wire.h"

uint64_t tk_wire_send(tk_wire *wire, tk_bench *bench, uint64_t now_us, const char *text, size_t size)
{
    wire->busy_until_us = wire->busy_until_us > now_us ? wire->busy_until_us : now_us;
    for (size_t i = 0; i < size; i++) {
        wire->busy_until_us += TK_WIRE_BYTE_US;
        uint8_t byte = (uint8_t)text[i];
        tk_bench_damage(bench, wire->noise, &byte, 1);
        if (wire->noise > 0 && tk_random_chance(&bench->random, wire->noise))
            continue;
        wire->first += wire->end - wire->first == TK_WIRE_CAPACITY;
        wire->bytes[wire->end % TK_WIRE_CAPACITY] = byte;
        wire->arrival_us[wire->end++ % TK_WIRE_CAPACITY] = wire->busy_until_us;
    }
    return wire->busy_until_us;
}

int tk_wire_read(tk_wire *wire, uint64_t now_us)
{
    return tk_wire_next(wire) <= now_us ? wire->bytes[wire->first++ % TK_WIRE_CAPACITY] : -1;
}

void tk_wire_open(tk_wire *wire, uint64_t now_us, bool open)
{
    bool was_open = wire->open;
    wire->open = true;
    while (!was_open && tk_wire_read(wire, now_us) >= 0)
        continue;
    wire->open = open;
}
