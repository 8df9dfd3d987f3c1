/* Elementwise operators on floats. */
#pragma once

/* As tk_exp(), for x from -87 to 87. */
INLINE floats exponential(floats x, bool fuses)
{
    static const float series[] = {1.f / 120, 1.f / 24, 1.f / 6, 0.5f, 1, 1};
    const floats rounder = repeat(0x1.8p23f), shifted = multiply_add(fuses, x, repeat(1.44269504f), rounder),
                 k = shifted - rounder,
                 r = multiply_add(fuses, k, repeat(2.12194440e-4f),
                                  multiply_add(fuses, k, repeat(-0.693359375f), x));
    floats sum = repeat(1.f / 720);
    UNROLLED_FOR (int i = 0; i < TK_COUNT(series); i++)
        sum = multiply_add(fuses, r, sum, repeat(series[i]));
    return sum * (floats)(((unsigned_ints)shifted + 127) << 23);
}

INLINE floats any_exponential(floats x, bool fuses)
{
    return exponential(limit(x, repeat(-87), repeat(87)), fuses);
}

/* tanh(ln(1 + e)) = n / (n + 2), where n = e (e + 2). */
INLINE floats mish(floats x, bool fuses)
{
    const floats e = exponential(limit(x, repeat(-60), repeat(20)), fuses), n = e * (e + 2);
    return x * (n / (n + 2));
}

/* The table's formulas, for the operators that are common enough. */
#define VECTOR_FORMULAS(X)                                      \
    X(ADD, a + b)                                               \
    X(SUB, a - b)                                               \
    X(MUL, (a * b))                                             \
    X(DIV, a / b)                                               \
    X(MAXIMUM, larger(a, b))                                    \
    X(MINIMUM, smaller(a, b))                                   \
    X(RELU, limit(a, repeat(0), repeat(INFINITY)))              \
    X(RELU6, limit(a, repeat(0), repeat(6)))                    \
    X(LEAKY_RELU, choose(a > 0, a, (a * alpha)))                \
    X(PRELU, choose(a < 0, (a * b), a))                         \
    X(ELU, choose(a < 0, any_exponential(a, fuses) - 1, a))     \
    X(HARD_SWISH, (a * limit(a + 3, repeat(0), repeat(6))) / 6) \
    X(LOGISTIC, 1 / (1 + any_exponential(-a, fuses)))           \
    X(MISH, mish(a, fuses))

#define VECTOR_MAP(function, formula, fused)                                                       \
    static void function(const tk_map *layer, const int8_t *a_at, const int8_t *b_at, tk_f32 *out) \
    {                                                                                              \
        const tk_binary_axis last = layer->binary.axes[layer->binary.rank - 1];                    \
        const bounds limits = bounds_of(&layer->limits);                                           \
        const float *as = TK_READ(float, a_at), *bs = TK_READ(float, b_at), alpha = layer->alpha;  \
        const bool fuses = fused;                                                                  \
        for (ptrdiff_t i = 0; i < last.size; i += LANES) {                                         \
            const floats a = last.a_step ? load(as + i) : repeat(*as),                             \
                         b = last.b_step ? load(bs + i) : repeat(*bs);                             \
            (void)b, (void)alpha, (void)fuses;                                                     \
            store(out + i, limit(formula, limits.low, limits.high), last.size - i);                \
        }                                                                                          \
    }
#define VECTOR_MAPS(name, formula) \
    VECTOR_MAP(fused_##name, formula, true) VECTOR_MAP(unfused_##name, formula, false)
VECTOR_FORMULAS(VECTOR_MAPS)

static void run_map(const void *layer, const tk_call *call)
{
    tk_map_f32(layer, call);
}

static tk_routine prepare_map(tk_pool *pool, tk_map map, bool fuses)
{
    switch (map.binary.operation) {
#define VECTOR_CASE(name, formula) \
    case TK_OP_##name: map.run = fuses ? fused_##name : unfused_##name; break;
        VECTOR_FORMULAS(VECTOR_CASE)
    default: break;
    }
    return (tk_routine){run_map, tk_pool_copy(pool, &map, sizeof map)};
}
