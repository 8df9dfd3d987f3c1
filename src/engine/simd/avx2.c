/* AVX2. Its product of bytes saturates, so inputs and weights are widened to 16 bits. */
#include <immintrin.h>

#define VECTOR_BYTES 32
#include "engine/simd/vector.h"

#define X86(name) _mm256_##name
typedef __m256i native;
typedef int16_t element;
enum { TILE_SUMS = 8, BLOCK_VECTORS = 2, INPUT_OFFSET = 0 };

INLINE native order_packed_words(native words)
{
    return _mm256_permutevar8x32_epi32(words, (native)(ints){0, 4, 1, 5, 2, 6, 3, 7});
}

INLINE native high_words(native even, native odd)
{
    return _mm256_blend_epi32(_mm256_shuffle_epi32(even, 0xf5), odd, 0xaa);
}

INLINE bytes narrow_upper_halves(const ints values[4])
{
    const native low = _mm256_packs_epi32((native)(values[0] >> 16), (native)(values[1] >> 16)),
                 high = _mm256_packs_epi32((native)(values[2] >> 16), (native)(values[3] >> 16));
    return (bytes)order_packed_words(_mm256_packs_epi16(low, high));
}

INLINE bool any_lacks(ints values, int32_t bits)
{
    return _mm256_movemask_epi8((native)((values & bits) == 0));
}

#include "engine/simd/unmasked.h"
#include "engine/simd/x86.h"

INLINE ints dot(ints sums, operand in, operand weights)
{
    sums = (ints)_mm256_add_epi32((native)sums, _mm256_madd_epi16((native)in, (native)weights));
    __asm__("" : "+x"(sums)); /* or GCC 12 copies every sum to another register and back */
    return sums;
}

INLINE native widen_half(native values, int half)
{
    return _mm256_cvtepi8_epi16(half ? _mm256_extracti128_si256(values, 1) : _mm256_castsi256_si128(values));
}

INLINE bytes load_elements(const int8_t *from)
{
    return (bytes)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
}

INLINE shorts widen_to_shorts(const int8_t *from)
{
    return (shorts)load_elements(from);
}

INLINE ints dot_terms(ints sums, operand in, operand weights)
{
    return dot(sums, in, weights);
}

INLINE bytes shuffle_bytes(const int8_t *from, bytes order)
{
    return (bytes)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from)),
                                      (native)order);
}

INLINE void interleave(const bytes *rows, ints words[4])
{
    const native pairs[2] = {_mm256_unpacklo_epi8((native)rows[0], (native)rows[1]),
                             _mm256_unpackhi_epi8((native)rows[0], (native)rows[1])};
    UNROLLED_FOR (int i = 0; i < 4; i++)
        words[i] = (ints)widen_half(pairs[i % 2], i / 2);
}

INLINE ints widen(const int8_t *from)
{
    return (ints)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

typedef const __m128i *lookup_table;

INLINE lookup_table load_table(const int8_t *entries)
{
    return (lookup_table)entries;
}

/* Sixteen entries at a time. A shuffle gives zero where the top bit of the index is set. */
INLINE bytes look_up(const lookup_table *table, bytes indices)
{
    bytes found = {0};
    native rest = (native)indices;
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        found |= (bytes)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(*table + part)),
                                            _mm256_adds_epu8(rest, _mm256_set1_epi8(0x70)));
        rest = _mm256_sub_epi8(rest, _mm256_set1_epi8(16));
    }
    return found;
}

#include "engine/simd/set.h"

const tk_kernel_set tk_kernels_avx2 = {"avx2", prepare_step, tk_floats_avx2};
