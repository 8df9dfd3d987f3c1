/* AVX-512 with VNNI, whose dot product takes unsigned inputs. */
#include <immintrin.h>

#define VECTOR_BYTES 64
#include "engine/simd/vector.h"

#define X86(name) _mm512_##name
typedef __m512i native;
typedef int8_t element;
enum { TILE_SITES = 8, BLOCK_VECTORS = 2, INPUT_OFFSET = 128 };

/* Packing and unpacking work within 16 bytes. This transposition is its own inverse. */
INLINE native order_packed_words(native words)
{
    return _mm512_permutexvar_epi32((native)(ints){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15},
                                    words);
}

INLINE native high_words(native even, native odd)
{
    return _mm512_mask_shuffle_epi32(odd, 0x5555, even, 0xf5);
}

#include "engine/simd/x86.h"

INLINE ints dot(ints sums, operand in, operand weights)
{
    /* Around the intrinsic, GCC 12 copies every sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(in), "v"(weights));
    return sums;
}

INLINE bytes load_elements(const int8_t *from)
{
    return load_bytes(from);
}

INLINE ints zip_words(ints a, ints b, int half)
{
    const ints order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return (ints)_mm512_permutex2var_epi32((native)a, (native)(order + 8 * half), (native)b);
}

INLINE void interleave(const bytes *rows, ints words[4])
{
    native r[4];
    UNROLLED_FOR (int i = 0; i < 4; i++)
        r[i] = order_packed_words((native)rows[i]);
    const native upper[2] = {_mm512_unpacklo_epi8(r[0], r[1]), _mm512_unpackhi_epi8(r[0], r[1])};
    const native lower[2] = {_mm512_unpacklo_epi8(r[2], r[3]), _mm512_unpackhi_epi8(r[2], r[3])};
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        words[2 * i] = (ints)_mm512_unpacklo_epi16(upper[i], lower[i]);
        words[2 * i + 1] = (ints)_mm512_unpackhi_epi16(upper[i], lower[i]);
    }
}

INLINE ints widen(const int8_t *from)
{
    return (ints)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from));
}

INLINE bool any_zero(ints values)
{
    return _mm512_testn_epi32_mask((native)values, (native)values);
}

INLINE void store_some(int8_t *to, bytes value, int32_t count)
{
    _mm512_mask_storeu_epi8(to, ~0ULL >> (VECTOR_BYTES - count), (native)value);
}

INLINE void store_piece(int8_t *to, bytes value, int index, int size, int32_t count)
{
    const native all = (native)value;
    const uint32_t mask = ~0U >> (32 - count);
    if (size == 32)
        _mm256_mask_storeu_epi8(to, mask,
                                index ? _mm512_extracti64x4_epi64(all, 1) : _mm512_castsi512_si256(all));
    else
        _mm_mask_storeu_epi8(to, (__mmask16)mask,
                             index == 0   ? _mm512_castsi512_si128(all)
                             : index == 1 ? _mm512_extracti32x4_epi32(all, 1)
                             : index == 2 ? _mm512_extracti32x4_epi32(all, 2)
                                          : _mm512_extracti32x4_epi32(all, 3));
}

typedef struct {
    native quarters[4];
} lookup_table;

INLINE lookup_table load_table(const int8_t *entries)
{
    lookup_table table;
    memcpy(&table, entries, sizeof table);
    return table;
}

/* Looks up pairs of entries, since not every processor with VNNI can permute bytes. */
INLINE bytes look_up(const lookup_table *table, bytes indices)
{
    const native *q = table->quarters, all = (native)indices;
    native found[2];
    UNROLLED_FOR (int odd = 0; odd < 2; odd++) {
        const native pair = _mm512_srli_epi16(all, odd ? 9 : 1);
        found[odd] = _mm512_mask_blend_epi16(_mm512_test_epi16_mask(pair, _mm512_set1_epi16(64)),
                                             _mm512_permutex2var_epi16(q[0], pair, q[1]),
                                             _mm512_permutex2var_epi16(q[2], pair, q[3]));
    }
    const bytes places =
        (indices & 1) | (bytes)_mm512_set4_epi32(0x0e0e0c0c, 0x0a0a0808, 0x06060404, 0x02020000);
    return (bytes)_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(found[0], (native)places), 0xaaaaaaaaaaaaaaaa,
                                           found[1], (native)places);
}

#include "engine/simd/set.h"

const tk_kernel_set tk_kernels_avx512_vnni = {"avx512-vnni", prepare_step, tk_floats_avx512};
