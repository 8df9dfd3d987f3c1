/* Generates the kernel of a depthwise convolution along one row that has one output, or too many taps for
 * dsp_depthwise.c's tiles. It makes one pixel, four channels at a time. */
#include "compiler/emit/dsp/dsp_rescale.h"

#include "base/numbers.h"

enum { MOST_TILED_TAPS = 10, MOST_TAPS = 128, REACH = 4095, BLOCK = 4 };
enum { IN, CONSTANTS, OUT };
enum { END, TABLE, FRAME_WORDS };
enum { BLOCK_LOOP = 1 };

static void add_block(const tk_step *step, const tk_rescaling *r, int first, tk_stream *stream)
{
    const tk_conv *conv = &step->layer.conv;
    for (int c = first; c < first + BLOCK; c++)
        tk_stream_add(stream, (uint32_t)tk_rescaling_raw_start(r, step, c));
    for (int tap = 0; tap < conv->window.kernel_w; tap++) {
        uint32_t word = 0;
        for (int c = 0; c < BLOCK; c++)
            word |= (uint32_t)(uint8_t)tk_rescaling_weight(r, step, first + c, tap) << 8 * c;
        tk_stream_add(stream, word);
    }
    for (int c = first; c < first + BLOCK; c++)
        tk_rescaling_add_constants(r, c, stream);
}

static void emit_tap(tk_thumb *t, const int *sums, int in_offset, int weights_offset)
{
    int values[2] = {0, tk_thumb_load(t, "ldr", IN, in_offset)};
    int weights[2] = {0, tk_thumb_load(t, "ldr", CONSTANTS, weights_offset)};
    values[0] = tk_thumb_take(t);
    weights[0] = tk_thumb_take(t);
    for (int odd = 0; odd < 2; odd++) {
        tk_thumb_widen(t, values[odd], values[1], odd);
        tk_thumb_widen(t, weights[odd], weights[1], odd);
        tk_thumb_multiply(t, "smlabb", sums[odd], values[odd], weights[odd], sums[odd]);
        tk_thumb_multiply(t, "smlatt", sums[2 + odd], values[odd], weights[odd], sums[2 + odd]);
        tk_thumb_give(t, values[odd]);
        tk_thumb_give(t, weights[odd]);
    }
}

static void emit_block(const tk_window *w, const tk_rescaling *r, tk_thumb *t)
{
    int sums[BLOCK], moved = 0;
    for (int c = 0; c < BLOCK; c++)
        tk_thumb_load_into(t, "ldr", sums[c] = tk_thumb_take_highest(t), CONSTANTS, 4 * c);
    for (int tap = 0; tap < w->kernel_w; tap++) {
        const int offset = tap * w->dilation_w * w->in_c;
        if (offset - moved > REACH) {
            tk_thumb_add_constant(t, IN, IN, offset - moved);
            moved = offset;
        }
        emit_tap(t, sums, offset - moved, 4 * (BLOCK + tap));
    }
    tk_rescale_places places = {CONSTANTS, 4 * (BLOCK + w->kernel_w),
                                r->has_table ? tk_thumb_recall(t, TABLE) : TK_NO_REGISTER, OUT};
    for (int c = 0; c < BLOCK; c++)
        tk_rescaling_emit(r, t, &places, 0, &sums[c], &c, 1);
    tk_thumb_add_constant(t, IN, IN, BLOCK - moved);
    tk_thumb_add_constant(t, OUT, OUT, BLOCK);
    tk_thumb_add_constant(t, CONSTANTS, CONSTANTS, places.at);
}

bool tk_dsp_line_offer(const tk_target *target, const tk_step *step, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    tk_rescaling rescaling;
    if (w->in_h > 1 || w->out_h > 1 || w->kernel_h > 1 || w->pad_top || w->in_c != w->out_c ||
        w->in_c % BLOCK || w->kernel_w > MOST_TAPS || (w->out_w > 1 && w->kernel_w <= MOST_TILED_TAPS) ||
        !tk_rescaling_start(code->data.pool, step, &rescaling))
        return false;
    tk_rescaling_choose(&rescaling);
    tk_stream stream = {code->data.pool};
    tk_rescaling_add_table(&rescaling, &stream);
    for (int first = 0; first < w->out_c; first += BLOCK)
        add_block(step, &rescaling, first, &stream);

    tk_thumb t = tk_thumb_begin(code->data.pool, target->dual_issue, FRAME_WORDS);
    tk_thumb_free_from(&t, OUT + 1);
    tk_thumb_keep_address(&t, END, CONSTANTS, 4 * stream.count);
    tk_rescaling_keep_table(&rescaling, &t, CONSTANTS, TABLE);
    tk_thumb_label(&t, BLOCK_LOOP);
    emit_block(w, &rescaling, &t);
    tk_thumb_loop(&t, BLOCK_LOOP, CONSTANTS, END);
    const char *kernel = tk_dsp_define_kernel(code, "pixel", &t);

    const int span = (w->out_w - 1) * w->stride_w + (w->kernel_w - 1) * w->dilation_w + 1;
    const int padded = tk_window_pads(w) ? TK_MAX(span, w->pad_left + w->in_w) : 0;
    tk_code_define_layer(
        code, "tk_dsp_line", "{%s},\n    %d, %d, %s, %s", tk_code_integers(code, w, sizeof *w),
        conv->input_zero, padded,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), kernel);
    code->file = "dsp_line.h";
    code->kernel = "tk_dsp_line_s8";
    code->scratch_bytes = (size_t)padded * (size_t)w->in_c;
    code->code_bytes += 200;
    code->cycles = (double)tk_step_multiply_adds(step) * (target->dual_issue ? 1.8 : 3);
    return true;
}
