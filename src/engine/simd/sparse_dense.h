/* A dense layer on one rectified input. Its time is that of fetching its weights, and about half of such an
 * input is zeros, whose weights it does not fetch. So they lie by input, and are interleaved as they are
 * used. For AVX-512, which can list the other inputs quickly. With no zeros it takes a third longer than
 * conv.h. */
#pragma once

/* A strand is a vector of weights, and takes four of sums. */
enum { MOST_STRANDS = 4, FEWEST_SPARSE_INPUTS = 64, MOST_SPARSE_BYTES = 1 << 24 };

typedef struct {
    int32_t inputs, outputs, strands;
    layer_ending ending;
    const channel_constants *constants; /* [strand][vector] */
    const int8_t *weights;              /* [input][strand] */
} packed_dense;

/* An entry has an input in its low byte, and the place of its weights above. Ends with a word's worth of
 * zeros, which add nothing. */
INLINE int32_t *list_inputs(const packed_dense *dense, const int8_t *in, int32_t *list)
{
    const ints lanes = {ALL_LANES(0, 1)};
    const uint32_t step = (uint32_t)dense->strands * VECTOR_BYTES << 8;
    unsigned_ints places = (unsigned_ints)lanes * step;
    for (int32_t left = dense->inputs; left > 0; left -= LANES, in += LANES, places += LANES * step) {
        const ints values = (widen(in) - INT8_MIN) & (lanes < left);
        list += list_words(list, (ints)places | values, values);
    }
    memset(list, 0, WORD * sizeof *list);
    return list;
}

INLINE void run_strands(const packed_dense *dense, const int32_t *entry, const int32_t *end, int32_t first,
                        int strands, int8_t *out)
{
    const bytes low_bytes = (bytes)repeat_int(0x0c080400);
    const channel_constants *constants = dense->constants + 4 * first;
    ints sums[MOST_STRANDS][4];
    UNROLLED_FOR (int i = 0; i < 4 * strands; i++)
        sums[i / 4][i % 4] = constants[i].biases;
    for (const int8_t *weights = dense->weights + first * VECTOR_BYTES; entry < end; entry += WORD) {
        const operand in = shuffle_operand((const int8_t *)entry, &low_bytes);
        UNROLLED_FOR (int s = 0; s < strands; s++) {
            native rows[WORD];
            ints words[4];
            UNROLLED_FOR (int k = 0; k < WORD; k++) {
                rows[k] = ((const native *)(weights + ((uint32_t)entry[k] >> 8)))[s];
                KEEP_IN_REGISTER(rows[k]);
            }
            interleave_packed(rows, words);
            UNROLLED_FOR (int v = 0; v < 4; v++)
                sums[s][v] = dot(sums[s][v], in, load_operand(words + v));
        }
    }
    UNROLLED_FOR (int s = 0; s < strands; s++) {
        const block_ending ending = block_ending_of(&dense->ending, constants + 4 * s, 4);
        results made = ends_as_usual(&dense->ending) ? finish_sums(&ending, sums[s], 4, 4, AS_USUAL)
                                                     : finish_sums(&ending, sums[s], 4, 4, IN_GENERAL);
        if (__builtin_expect(is_doubtful(made.doubt), false))
            made = finish_sums(&ending, sums[s], 4, 4, IN_FULL);
        const ptrdiff_t done = (first + s) * VECTOR_BYTES;
        store_within(out + done, made.values, dense->outputs - done);
    }
}

static void run_sparse_dense(const void *layer, const tk_call *call)
{
    const packed_dense *dense = layer;
    int32_t *list = TK_WRITE(int32_t, call->scratch);
    const int32_t *end = list_inputs(dense, call->a, list);
    for (int32_t done = 0, count; done < dense->strands; done += count) {
        count = tk_block_vectors(dense->strands - done, MOST_STRANDS);
        UNROLLED_FOR (int strands = 1; strands <= MOST_STRANDS; strands++)
            if (strands == count)
                run_strands(dense, list, end, done, strands, call->out);
    }
}

/* One vector of channels, into its quarter of each input's strand. */
static void pack_by_input(const packed_dense *dense, const int8_t *filters, const int32_t *channels,
                          int8_t *to)
{
    typedef int8_t quarter __attribute__((vector_size(LANES)));
    for (int32_t first = 0; first < dense->inputs; first += VECTOR_BYTES) {
        const int32_t count = TK_MIN(dense->inputs - first, VECTOR_BYTES);
        ints words[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++) {
            const int8_t *from = filters + (ptrdiff_t)channels[lane] * dense->inputs + first;
            if (count == VECTOR_BYTES)
                words[lane] = (ints)load_bytes(from);
            else
                memcpy(words + lane, from, (size_t)count);
        }
        transpose_words(words);
        for (int32_t i = 0; i < count; i++, to += dense->strands * VECTOR_BYTES) {
            const quarter weights = __builtin_convertvector(words[i / WORD] >> i % WORD * 8, quarter);
            memcpy(to, &weights, sizeof weights);
        }
    }
}

/* No routine unless it suits the layer: the list, and lanes that no output uses, must not undo what the zeros
 * save. */
static tk_routine prepare_sparse_dense(tk_pool *pool, const tk_step *step, layer_ending ending)
{
    const tk_conv *layer = &step->layer.conv;
    const tk_window *w = &layer->window;
    const int32_t strands = TK_CEIL_DIV(w->out_c, VECTOR_BYTES);
    if (step->kind != TK_STEP_CONV || layer->groups > 1 || !tk_window_is_pixel(w) ||
        step->rows * w->out_w > 1 || !step->follows_conv || layer->input_zero != INT8_MIN ||
        w->in_c < FEWEST_SPARSE_INPUTS || strands < 2 || w->out_c < strands * VECTOR_BYTES / 8 * 7 ||
        (int64_t)w->in_c * strands * VECTOR_BYTES > MOST_SPARSE_BYTES)
        return (tk_routine){0};
    packed_dense *dense = TK_NEW(pool, packed_dense, 1);
    channel_constants *constants = TK_NEW(pool, channel_constants, 4 * strands);
    native *weights = TK_NEW(pool, native, w->in_c * strands);
    *dense = (packed_dense){w->in_c, w->out_c, strands, ending, constants, (const int8_t *)weights};
    for (int32_t v = 0; v < 4 * strands; v++) {
        int32_t channels[LANES];
        list_channels(v, w->out_c, channels);
        constants[v] = constants_of(step, channels);
        pack_by_input(dense, layer->weights, channels, (int8_t *)weights + v * LANES);
    }
    for (int32_t i = 0; i < w->in_c * strands; i++)
        weights[i] = order_packed_words(weights[i]);
    return (tk_routine){run_sparse_dense, dense, ((size_t)w->in_c + LANES) * sizeof(int32_t)};
}
