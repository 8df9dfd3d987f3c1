/* Floats on AVX2 with FMA. */
#include <immintrin.h>

#define VECTOR_BYTES 32
enum { TILE_SUMS = 12, BLOCK_VECTORS = 2 };
#define FUSED_MULTIPLY_ADD(a, b, c) _mm256_fmadd_ps(a, b, c)
#define STORE_FIRST(to, values, count) \
    _mm256_maskstore_ps(to, (__m256i)((ints){0, 1, 2, 3, 4, 5, 6, 7} < (count)), values)
#define X86(name) _mm256_##name
#define PREPARE_FLOATS tk_floats_avx2
#include "engine/simd/floats.h"
