/* Floats on AVX-512. */
#include <immintrin.h>

#define VECTOR_BYTES 64
enum { TILE_SUMS = 24, BLOCK_VECTORS = 4 };
#define FUSED_MULTIPLY_ADD(a, b, c) _mm512_fmadd_ps(a, b, c)
#define STORE_FIRST(to, values, count) _mm512_mask_storeu_ps(to, (__mmask16)((1 << (count)) - 1), values)
#define X86(name) _mm512_##name
#define PREPARE_FLOATS tk_floats_avx512
#include "engine/simd/floats.h"
