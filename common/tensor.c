#include "common/tensor.h"

#include <math.h>
#include <string.h>

void tk_input_encode(const tk_port *port, float low, float high, const uint8_t *picture, void *input)
{
    size_t size = tk_port_elements(port);
    if (port->type == TK_FLOAT32 || port->type == TK_INT16) {
        while (size--) { /* backwards, so that it can widen in place */
            const float value = low + (high - low) * (float)picture[size] / 255;
            const float steps = value / port->scale + (float)port->zero_point;
            int16_t whole = steps > 0 ? INT16_MAX : INT16_MIN;
            if (steps > INT16_MIN && steps < INT16_MAX)
                whole = (int16_t)(steps < 0 ? steps - 0.5f : steps + 0.5f);
            if (port->type == TK_INT16)
                memcpy((char *)input + size * sizeof whole, &whole, sizeof whole);
            else
                memcpy((char *)input + size * sizeof value, &value, sizeof value);
        }
        return;
    }
    bool is_unsigned = port->type == TK_UINT8;
    tk_input_coding coding = {low, high, port->scale, port->zero_point - (is_unsigned ? 128 : 0)};
    tk_prepare_int8(&coding, picture, size, input);
    for (size_t i = 0; is_unsigned && i < size; i++)
        ((uint8_t *)input)[i] ^= 0x80;
}

static float real_value(const tk_port *port, const void *output, size_t i)
{
    if (port->type == TK_FLOAT32)
        return isfinite(((const float *)output)[i]) ? ((const float *)output)[i] : 0;
    int q = port->type == TK_INT8 ? ((const int8_t *)output)[i] : ((const uint8_t *)output)[i];
    if (port->type == TK_INT16)
        q = ((const int16_t *)output)[i];
    return (float)(q - port->zero_point) * port->scale;
}

static void softmax(float *scores, size_t count)
{
    float most = scores[0], sum = 0;
    for (size_t i = 1; i < count; i++)
        most = scores[i] > most ? scores[i] : most;
    for (size_t i = 0; i < count; i++)
        sum += scores[i] = expf(scores[i] - most);
    for (size_t i = 0; i < count; i++)
        scores[i] /= sum;
}

void tk_output_decode(const tk_port *port, bool gives_logits, const void *output, float *probabilities)
{
    size_t count = tk_port_elements(port);
    for (size_t i = 0; i < count; i++)
        probabilities[i] = real_value(port, output, i);
    if (count == 1) {
        probabilities[count++] = probabilities[0];
        probabilities[0] = gives_logits ? 0 : 1 - probabilities[1];
    }
    if (gives_logits)
        softmax(probabilities, count);
}
