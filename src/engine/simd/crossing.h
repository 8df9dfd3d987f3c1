/* Winograd's inner product of 1968, for the 16-bit terms of winograd.h. Two words take one multiplication:
 *
 *     x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1
 *
 * The last two products, the excess, depend on the inputs alone and on the weights alone, so many sums share
 * them. That pays where adders would idle beside the multipliers. Only some patches of a chunk are crossed in
 * this way, so that both kinds of unit are busy. */
#pragma once

/* Two words of weights, and the factors, take the other registers. */
enum { CROSSED_TILE_SUMS = TILE_SUMS * 3 / 4 };

/* By the sizes of the transform's factors. The point (1, 1) alone holds the zero point. */
static inline int largest_input_term(int point)
{
    static const int gains[SIDE] = {10, 10, 10, 6, 6, 10};
    return point == SIDE + 1 ? (8 * 8 + 2 * 2) * UINT8_MAX : gains[point / SIDE] * gains[point % SIDE] * 128;
}

INLINE int crossed_patches(int patches)
{
    return (2 * patches + 1) / 3;
}

/* As tk_tap_cost(). Crossing saves none of the loads of a block's inputs. */
static inline double crossed_tap_cost(int32_t vectors, int32_t most)
{
    const int32_t blocks = TK_CEIL_DIV(vectors, most);
    return 2.7 * vectors + 1.2 * blocks;
}

INLINE ints dot_words(ints sums, terms a, terms b)
{
    return (ints)dot_terms((accumulator)sums, load_term_operand(&a), load_term_operand(&b));
}

INLINE void add_crossed_words(chunk_sums sums, const int8_t *in, const terms *weights, chunk_shape shape)
{
    terms w[2][BLOCK_VECTORS];
    UNROLLED_FOR (int i = 0; i < 2 * shape.vectors; i++) {
        w[i / shape.vectors][i % shape.vectors] = weights[i];
        KEEP_IN_REGISTER(w[i / shape.vectors][i % shape.vectors]);
    }
    UNROLLED_FOR (int i = 0; i < shape.patches; i++) {
        /* Crossed and plain patches take turns. */
        const int plain = i * (shape.patches - shape.crossed) / shape.patches,
                  next = (i + 1) * (shape.patches - shape.crossed) / shape.patches,
                  p = next > plain ? shape.crossed + plain : i - plain;
        const int8_t *own = in + p * POINTS * VECTOR_BYTES;
        terms x0 = (terms)repeat_int(load_word(own)), x1 = (terms)repeat_int(load_word(own + WORD));
        KEEP_IN_REGISTER(x0);
        KEEP_IN_REGISTER(x1);
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            if (p < shape.crossed)
                sums[p][v] = (accumulator)dot_words((ints)sums[p][v], x0 + w[1][v], x1 + w[0][v]);
            else
                sums[p][v] = (accumulator)dot_words(dot_words((ints)sums[p][v], x0, w[0][v]), x1, w[1][v]);
    }
}

/* What a crossed sum starts from. */
INLINE unsigned_ints undo_excess(const product_job *job, ptrdiff_t point, int p, int vector,
                                 chunk_shape shape)
{
    return (unsigned_ints)job->weight_excess[point * shape.vectors + vector] -
           (uint32_t)job->input_excess[p * POINTS + point];
}

/* Fills [patch][point], a vector of them at a time. */
static inline void find_input_excess(const packed_winograd *conv, const terms *inputs, ints *excess)
{
    const ints pair_of_lane = (ints){ALL_LANES(0, 2)} % LANES;
    for (int32_t left = crossed_patches(conv->chunk) * POINTS; left > 0; left -= LANES, inputs += LANES) {
        ints sums[LANES / 2] = {0};
        const ints *in = (const ints *)inputs;
        for (int32_t words = conv->words; words > 0; words -= LANES, in += conv->chunk * POINTS)
            UNROLLED_FOR (int i = 0; i < LANES / 2; i++)
                sums[i] = dot_words(
                    sums[i], (terms)(unzip_words(in[2 * i], in[2 * i + 1], 0) & (pair_of_lane < words)),
                    (terms)unzip_words(in[2 * i], in[2 * i + 1], 1));
        UNROLLED_FOR (int count = LANES / 4; count; count /= 2)
            UNROLLED_FOR (int i = 0; i < count; i++)
                sums[i] = (ints)((unsigned_ints)unzip_words(sums[2 * i], sums[2 * i + 1], 0) +
                                 (unsigned_ints)unzip_words(sums[2 * i], sums[2 * i + 1], 1));
        *excess++ = sums[0];
    }
}

/* For one block, negated. A point is not crossed if a weight plus an input might not fit a term. */
static inline void find_weight_excess(packed_winograd *conv, const terms *weights, int32_t vectors,
                                      ints *excess)
{
    for (int point = 0; point < POINTS; point++, excess += vectors) {
        shorts beyond = {0};
        const uint16_t room = (uint16_t)(INT16_MAX - largest_input_term(point));
        for (int32_t word = 0; word < conv->words; word += 2, weights += 2 * vectors)
            for (int32_t v = 0; v < vectors; v++) {
                const terms w0 = weights[v], w1 = weights[vectors + v];
                excess[v] = dot_words(excess[v], -w0, w1);
                beyond |= (shorts)((shorts)w0 + room > (uint16_t)(2 * room)) |
                          (shorts)((shorts)w1 + room > (uint16_t)(2 * room));
            }
        for (int lane = 0; lane < LANES; lane++)
            if (((ints)beyond)[lane])
                conv->crossed_points &= ~(1ULL << point);
    }
}
