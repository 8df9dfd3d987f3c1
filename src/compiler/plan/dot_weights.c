#include "compiler/plan/dot_weights.h"

#include "base/numbers.h"

int32_t tk_dot_method(const tk_tensor *weights, size_t value_bytes, int32_t other)
{
    if (memchr(weights->data, INT8_MIN, tk_tensor_bytes(weights)))
        return TK_DOT_UNJOINED;
    return TK_MAX(value_bytes == 1 ? TK_DOT_BYTES : TK_DOT_HALFWORDS, other);
}

static uint32_t halfword(int32_t method, const int8_t *const rows[2], int32_t index, int32_t depth)
{
    int32_t a = rows[0] && index < depth ? rows[0][index] : 0,
            b = rows[1] && index < depth ? rows[1][index] : 0;
    return (uint16_t)(256 * b + (method == TK_DOT_UNJOINED ? (uint8_t)a : a));
}

int32_t *tk_dot_pack(int32_t *words, int32_t method, const int8_t *const rows[TK_DOT_ROWS], int32_t depth)
{
    for (int32_t i = 0; i < depth; i += 2)
        for (int32_t row = 0; row < TK_DOT_ROWS; row += 2)
            *words++ = (int32_t)(halfword(method, rows + row, i, depth) |
                                 halfword(method, rows + row, i + 1, depth) << 16);
    return words;
}

int32_t *tk_long_bias_pack(int32_t *words, const tk_tensor *biases, int32_t index)
{
    int64_t bias = 0;
    if (biases)
        bias = biases->type == TK_INT64 ? ((const int64_t *)biases->data)[index]
                                        : (int64_t)tk_tensor_element(biases, (size_t)index);
    *words++ = (int32_t)bias;
    *words++ = (int32_t)(bias >> 32);
    return words;
}
