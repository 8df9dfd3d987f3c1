/* Floats on NEON, or on whatever the compiler makes of vectors of four. */
#define VECTOR_BYTES 16
#ifdef __aarch64__
#include <arm_neon.h>
enum { TILE_SUMS = 24, BLOCK_VECTORS = 4 };
#define FUSED_MULTIPLY_ADD(a, b, c) vfmaq_f32(c, a, b)
#else
enum { TILE_SUMS = 8, BLOCK_VECTORS = 2 };
#define FUSED_MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif
#define STORE_FIRST(to, values, count) memcpy(to, &(floats[]){values}, (size_t)((count)&3) * sizeof(float))
#define PREPARE_FLOATS tk_floats_128
#include "engine/simd/floats.h"
