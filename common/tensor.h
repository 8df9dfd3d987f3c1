/* A prepared picture into a classifier's input, and its output into probabilities, for where its ends are
 * int8, uint8, int16 or float32. */
#pragma once

#include "common/prepare.h"

#include <tusker/tusker.h>

static inline size_t tk_port_elements(const tk_port *port)
{
    if (port->type == TK_INT16)
        return port->bytes / sizeof(int16_t);
    return port->bytes / (port->type == TK_FLOAT32 ? sizeof(float) : 1);
}

/* Black is the real value `low` and white is `high`. `input` may be the same memory as `picture`. */
void tk_input_encode(const tk_port *port, float low, float high, const uint8_t *picture, void *input);

/* A single score is that of the second of two classes. */
void tk_output_decode(const tk_port *port, bool gives_logits, const void *output, float *probabilities);
