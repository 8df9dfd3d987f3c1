/* The latest bytes of a stream, kept without ever moving them. Each is written twice, `bytes` apart, so that
 * the window is one run wherever it starts. The state is the window's start as a word, then twice `bytes`. */
#pragma once

#include "compiler/kernels/elements.h"

enum { TK_HISTORY_HEAD = 4 };

typedef struct {
    int32_t bytes, added; /* in the window, and in each run */
} tk_history;

TK_KERNEL const int8_t *tk_history_window(const int8_t *state)
{
    return state + TK_HISTORY_HEAD + *TK_READ(tk_s32, state);
}

/* The output is the state. */
TK_KERNEL void tk_history_append(const tk_history *layer, const tk_call *call)
{
    const int32_t start = *TK_READ(tk_s32, call->out), end = start + layer->added;
    const int32_t wrapped = layer->bytes % layer->added && end > layer->bytes ? end - layer->bytes : 0;
    int8_t *ring = call->out + TK_HISTORY_HEAD;
    memcpy(ring + start, call->a, (size_t)layer->added);
    memcpy(ring + layer->bytes + start, call->a, (size_t)(layer->added - wrapped));
    memcpy(ring, call->a + layer->added - wrapped, (size_t)wrapped);
    *TK_WRITE(tk_s32, call->out) = end < layer->bytes ? end : end - layer->bytes;
}
