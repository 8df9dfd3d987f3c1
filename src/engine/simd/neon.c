/* NEON as in ARMv8.0. Two products of bytes are added in 16 bits before they are widened. */
#ifdef __aarch64__
#include "engine/simd/neon.h"

enum { TERM_DOT_COST = 1 };

typedef term_operand operand;
#define load_operand load_term_operand
#define repeat_operand repeat_term_operand

INLINE ints dot(ints sums, operand in, operand weights)
{
    const int16x8_t products = vmull_s8((int8x8_t)in.val[0], (int8x8_t)weights.val[0]);
    return vpadalq_s16(sums, vmlal_s8(products, (int8x8_t)in.val[1], (int8x8_t)weights.val[1]));
}

/* Only twice -128 times -128 overflows. TensorFlow Lite's own weights stop at -127. */
static bool dot_is_exact(const void *weights, size_t words)
{
    uint8x8_t both = {0};
    for (size_t i = 0; i < words; i += LANES) {
        const operand pairs = load_operand((const int32_t *)weights + i);
        both |= vceq_s8(vmax_s8((int8x8_t)pairs.val[0], (int8x8_t)pairs.val[1]), vdup_n_s8(INT8_MIN));
    }
    return !vmaxv_u8(both);
}

#include "engine/simd/set.h"

const tk_kernel_set tk_kernels_neon = {"neon", prepare_step, tk_floats_128};
#endif
