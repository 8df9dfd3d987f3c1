/* NEON with the dot product of ARMv8.2. */
#ifdef __aarch64__
#include "engine/simd/neon.h"

#include "engine/simd/whole_words.h"

enum { TERM_DOT_COST = 2 };

INLINE ints dot(ints sums, operand in, operand weights)
{
    return vdotq_s32(sums, (bytes)weights, (bytes)in);
}

#include "engine/simd/set.h"

const tk_kernel_set tk_kernels_neon_dot = {"neon-dot", prepare_step, tk_floats_128};
#endif
