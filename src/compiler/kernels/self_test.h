/* The self-test's inputs and its summary of the outputs, the same on the host and on the board. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TK_TEST_BYTES, TK_TEST_FLOATS, TK_TEST_HALFWORDS, TK_TEST_FLAGS };

typedef struct {
    uint32_t offset, count, size, kind; /* `size` is that of an element */
} tk_test_port;

typedef struct {
    uint32_t hash; /* of the integers */
    float sum;     /* of the floats, with changing signs and weights */
    float size;    /* and of their magnitudes, which says how near `sum` must be */
} tk_test_summary;

/* Noise whose level and spread change with each run, so that few models answer all runs alike. */
static inline void tk_test_fill(const tk_test_port *port, uint32_t run, int8_t *input)
{
    uint32_t random = run * 2654435761u + port->offset;
    const int32_t spread = 256 >> run % 3, lowest = (int32_t)(run * 37 % (uint32_t)(257 - spread)) - 128;
    int8_t *at = input + port->offset;
    memset(at, 0, (size_t)port->count * port->size);
    for (uint32_t i = 0; i < port->count; i++, at += port->size) {
        random = random * 1664525u + 1013904223u;
        const int32_t level = lowest + (int32_t)(random >> 24) % spread;
        const float real = (float)level / 128;
        const int16_t half = (int16_t)(level * 256);
        if (port->kind == TK_TEST_FLOATS)
            memcpy(at, &real, sizeof real);
        else if (port->kind == TK_TEST_HALFWORDS)
            memcpy(at, &half, sizeof half);
        else
            *at = (int8_t)(port->kind == TK_TEST_FLAGS ? level & 1 : level);
    }
}

static inline void tk_test_add(const tk_test_port *port, const int8_t *output, tk_test_summary *summary)
{
    const int8_t *at = output + port->offset;
    for (uint32_t i = 0; port->kind != TK_TEST_FLOATS && i < port->count * port->size; i++)
        summary->hash = (summary->hash ^ (uint8_t)at[i]) * 16777619u;
    for (uint32_t i = 0; port->kind == TK_TEST_FLOATS && i < port->count; i++) {
        float value;
        memcpy(&value, at + i * sizeof value, sizeof value);
        if (!(value > -1e30f && value < 1e30f)) /* noise may lie outside what a model is defined for */
            continue;
        summary->sum += value * (float)((int32_t)(i * 2654435761u >> 28) * 2 - 15);
        summary->size += value < 0 ? -value : value;
    }
}
