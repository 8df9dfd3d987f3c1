/* The processor's widest vector of floats. This folder is compiled once for each instruction set, and ISA()
 * keeps the copies' names apart. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define PASTE_(a, b) a##_##b
#define PASTE(a, b) PASTE_(a, b)
#define ISA(name) PASTE(name, TK_ISA)
#define INLINE static inline __attribute__((always_inline))

/* Sanitizers take minutes to compile unrolled loops. */
#ifdef TK_KEEP_LOOPS
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

/* TILE_ROWS x 4 sums, and what feeds them, fill the registers. */
#if defined(__AVX512F__)
enum { LANES = 16, TILE_ROWS = 6 };
#elif defined(__AVX2__)
enum { LANES = 8, TILE_ROWS = 3 };
#elif defined(__aarch64__)
enum { LANES = 4, TILE_ROWS = 6 };
#else
enum { LANES = 4, TILE_ROWS = 3 };
#endif

typedef float vec __attribute__((vector_size(LANES * 4)));
typedef int32_t ivec __attribute__((vector_size(LANES * 4)));
typedef float quad __attribute__((vector_size(16)));

INLINE vec splat(float value)
{
    return value - (vec){0};
}

INLINE vec choose(ivec mask, vec yes, vec no)
{
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec only_where(ivec mask, vec value)
{
    return (vec)(mask & (ivec)value);
}

/* Both give b if it is not a number, so that a diverging run shows. */
#if defined(__AVX512F__)
#define larger(a, b) ((vec)_mm512_max_ps(a, b))
#define smaller(a, b) ((vec)_mm512_min_ps(a, b))
#elif defined(__AVX2__)
#define larger(a, b) ((vec)_mm256_max_ps(a, b))
#define smaller(a, b) ((vec)_mm256_min_ps(a, b))
#elif defined(__aarch64__)
#define larger(a, b) ((vec)vmaxq_f32(a, b))
#define smaller(a, b) ((vec)vminq_f32(a, b))
#else
INLINE vec larger(vec a, vec b)
{
    return choose(a > b, a, b);
}

INLINE vec smaller(vec a, vec b)
{
    return choose(a < b, a, b);
}
#endif

/* The sums of the lanes of four vectors. */
INLINE quad sum_each(vec a, vec b, vec c, vec d)
{
#if defined(__AVX512F__)
    vec ab = _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b);
    vec cd = _mm512_unpacklo_ps(c, d) + _mm512_unpackhi_ps(c, d);
    vec all = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xee);
    __m256 half = _mm512_castps512_ps256(all) + _mm512_extractf32x8_ps(all, 1);
    return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
#elif defined(__AVX2__)
    __m256 all = _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d));
    return _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
#elif defined(__aarch64__)
    return vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d));
#else
    return (quad){a[0], b[0], c[0], d[0]} + (quad){a[1], b[1], c[1], d[1]} + (quad){a[2], b[2], c[2], d[2]} +
           (quad){a[3], b[3], c[3], d[3]};
#endif
}

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

/* The lanes of two vectors in turn, from lane `first` of each on. */
#define PAIR_(i) (i), (i) + LANES
#define PAIRS_2(i) PAIR_(i), PAIR_((i) + 1)
#define PAIRS_4(i) PAIRS_2(i), PAIRS_2((i) + 2)
#if defined(__AVX512F__)
#define interleave(a, b, first) SHUFFLE(a, b, PAIRS_4(first), PAIRS_4((first) + 4))
#elif defined(__AVX2__)
#define interleave(a, b, first) SHUFFLE(a, b, PAIRS_4(first))
#else
#define interleave(a, b, first) SHUFFLE(a, b, PAIRS_2(first))
#endif

INLINE void transpose(vec rows[LANES])
{
    UNROLLED
    for (int round = 1; round < LANES; round *= 2) {
        vec next[LANES];
        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = interleave(rows[i], rows[i + LANES / 2], 0);
            next[2 * i + 1] = interleave(rows[i], rows[i + LANES / 2], LANES / 2);
        }
        UNROLLED
        for (int i = 0; i < LANES; i += 2)
            rows[i] = next[i], rows[i + 1] = next[i + 1];
    }
}

/* Adding this leaves a float's nearest whole number in the low bits. */
#define ROUNDER 0x1.8p23f

/* e to the x for x in -80..80, to within three parts in ten million. */
INLINE vec exponential(vec x)
{
    vec shifted = x * 1.44269504f + ROUNDER;
    vec r = x - (shifted - ROUNDER) * 0.693147181f;
    vec series =
        (((0.00828929f * r + 0.0418978221f) * r + 0.166676521f) * r + 0.499991506f) * r + 0.999999701f;
    typedef uint32_t uvec __attribute__((vector_size(LANES * 4)));
    return (vec)((uvec)(series * r + 1.0f) + ((uvec)shifted << 23));
}

/* Numbers too small for a normal float take some processors a hundred times longer. Returns the old setting.
 */
static inline uint64_t flush_tiny_numbers(void)
{
    uint64_t old = 0;
#if defined(__x86_64__)
    old = _mm_getcsr();
    _mm_setcsr((unsigned)old | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(old));
    __asm__ volatile("msr fpcr, %0" : : "r"(old | 1 << 24));
#endif
    return old;
}

static inline void restore_tiny_numbers(uint64_t old)
{
#if defined(__x86_64__)
    _mm_setcsr((unsigned)old);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(old));
#else
    (void)old;
#endif
}
