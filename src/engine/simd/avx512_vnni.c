/* AVX-512 with VNNI, whose dot product takes unsigned inputs. */
#include <immintrin.h>

#define VECTOR_BYTES 64
#include "engine/simd/vector.h"

#define X86(name) _mm512_##name
typedef __m512i native;
typedef int8_t element;
enum { TILE_SUMS = 24, BLOCK_VECTORS = 4, INPUT_OFFSET = 128 };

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

INLINE bytes narrow_upper_halves(const ints values[4])
{
    const native odd = (native)(shorts){ALL_LANES(1, 2), ALL_LANES(33, 2)};
    const native packed =
        _mm512_packs_epi16(_mm512_permutex2var_epi16((native)values[0], odd, (native)values[1]),
                           _mm512_permutex2var_epi16((native)values[2], odd, (native)values[3]));
    return (bytes)_mm512_permutexvar_epi64((native)(longs){0, 2, 4, 6, 1, 3, 5, 7}, packed);
}

INLINE bool any_lacks(ints values, int32_t bits)
{
    const __mmask16 lacking = _mm512_testn_epi32_mask((native)values, (native)repeat_int(bits));
    return !_mm512_kortestz(lacking, lacking);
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

INLINE shorts widen_to_shorts(const int8_t *from)
{
    return (shorts)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)from));
}

INLINE ints dot_terms(ints sums, operand in, operand weights)
{
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(in), "v"(weights));
    return sums;
}

/* Zen has four vector units, of which two multiply. Intel's servers have two, and both do. */
#define CAN_CROSS true
#define has_spare_adders() (__builtin_cpu_is("amd") != 0)

INLINE bytes shuffle_bytes(const int8_t *from, bytes order)
{
    return (bytes)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)from)),
                                      (native)order);
}

/* Of rows that order_packed_words() has been through. */
INLINE void interleave_packed(const native r[4], ints words[4])
{
    const native upper[2] = {_mm512_unpacklo_epi8(r[0], r[1]), _mm512_unpackhi_epi8(r[0], r[1])};
    const native lower[2] = {_mm512_unpacklo_epi8(r[2], r[3]), _mm512_unpackhi_epi8(r[2], r[3])};
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        words[2 * i] = (ints)_mm512_unpacklo_epi16(upper[i], lower[i]);
        words[2 * i + 1] = (ints)_mm512_unpackhi_epi16(upper[i], lower[i]);
    }
}

INLINE void interleave(const bytes *rows, ints words[4])
{
    native r[4];
    UNROLLED_FOR (int i = 0; i < 4; i++)
        r[i] = order_packed_words((native)rows[i]);
    interleave_packed(r, words);
}

INLINE ints widen(const int8_t *from)
{
    return (ints)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from));
}

#define HAS_SPARSE_DENSE
/* Stores those of the words whose `wanted` is not 0, and counts them. */
INLINE int list_words(int32_t *to, ints words, ints wanted)
{
    const __mmask16 kept = _mm512_test_epi32_mask((native)wanted, (native)wanted);
    store_bytes(to, (bytes)_mm512_maskz_compress_epi32(kept, (native)words));
    return __builtin_popcount(kept);
}

INLINE void store_some(int8_t *to, bytes value, int32_t count)
{
    _mm512_mask_storeu_epi8(to, ~0ULL >> (VECTOR_BYTES - count), (native)value);
}

/* The piece stays in its lanes, and the address moves back instead. */
INLINE void store_piece(int8_t *to, bytes value, int index, int size, int32_t count)
{
    const uintptr_t start = (uintptr_t)to - (uintptr_t)(index * size);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    _mm512_mask_storeu_epi8((void *)start, ~0ULL >> (VECTOR_BYTES - count) << index * size, (native)value);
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
