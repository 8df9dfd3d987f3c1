#include "graph/elementwise.h"

#include <math.h>

static float clamped(int32_t activation, float value)
{
    float low, high;
    tk_fused_range(activation, &low, &high);
    return value < low ? low : value > high ? high : value;
}

/* The cut-offs are those of TensorFlow Lite's reference kernel. */
static float logistic(float a)
{
    return a > 16.619047164916992188f ? 1 : a < -9 ? expf(a) : 1 / (1 + expf(-a));
}

static float gelu(const tk_op *op, float a)
{
    if (op->options.approximate)
        return 0.5f * a * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (a + 0.044715f * a * a * a)));
    return 0.5f * a * erfcf(a * (float)-M_SQRT1_2);
}

/* X(operator, inputs, value) */
#define FORMULAS(X)                                            \
    X(ADD, 2, clamped(op->options.activation, a + b))          \
    X(SUB, 2, clamped(op->options.activation, a - b))          \
    X(MUL, 2, clamped(op->options.activation, (a * b)))        \
    X(DIV, 2, clamped(op->options.activation, a / b))          \
    X(MAXIMUM, 2, a > b ? a : b)                               \
    X(MINIMUM, 2, a < b ? a : b)                               \
    X(POW, 2, powf(a, b))                                      \
    X(FLOOR_DIV, 2, floorf(a / b))                             \
    X(FLOOR_MOD, 2, a - b * floorf(a / b))                     \
    X(ABS, 1, fabsf(a))                                        \
    X(COS, 1, cosf(a))                                         \
    X(ELU, 1, a < 0 ? expm1f(a) : a)                           \
    X(EXP, 1, expf(a))                                         \
    X(FLOOR, 1, floorf(a))                                     \
    X(GELU, 1, gelu(op, a))                                    \
    X(HARD_SWISH, 1, (a * clamped(TK_FUSED_RELU6, a + 3)) / 6) \
    X(LEAKY_RELU, 1, a > 0 ? a : a * op->options.alpha)        \
    X(LOG, 1, logf(a))                                         \
    X(LOGISTIC, 1, logistic(a))                                \
    X(NEG, 1, -a)                                              \
    X(RELU, 1, clamped(TK_FUSED_RELU, a))                      \
    X(RELU6, 1, clamped(TK_FUSED_RELU6, a))                    \
    X(RELU_N1_TO_1, 1, clamped(TK_FUSED_RELU_N1_TO_1, a))      \
    X(RSQRT, 1, 1 / sqrtf(a))                                  \
    X(SIN, 1, sinf(a))                                         \
    X(SQRT, 1, sqrtf(a))                                       \
    X(SQUARE, 1, (a * a))                                      \
    X(TANH, 1, tanhf(a))

int tk_elementwise_arity(tk_op_kind kind)
{
#define ARITY(name, inputs, value) [TK_OP_##name] = (inputs),
    static const uint8_t arities[] = {FORMULAS(ARITY)};
    return kind < sizeof arities ? arities[kind] : 0;
}

float tk_elementwise_apply(const tk_op *op, float a, float b)
{
    switch (op->kind) {
#define VALUE(name, inputs, value) \
    case TK_OP_##name: return value;
        FORMULAS(VALUE)
    default: return NAN;
    }
}

void tk_fused_range(int32_t activation, float *low, float *high)
{
    *low = activation == TK_FUSED_NONE ? -INFINITY : activation == TK_FUSED_RELU_N1_TO_1 ? -1 : 0;
    *high = activation == TK_FUSED_RELU6 ? 6 : activation == TK_FUSED_RELU_N1_TO_1 ? 1 : INFINITY;
}
