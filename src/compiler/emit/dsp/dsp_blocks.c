#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"

void tk_dsp_add_blocks(tk_dsp_blocks *blocks, int first, tk_stream *stream)
{
    tk_rescaling_add_table(blocks->rescaling, stream);
    for (int c = 0, start = stream->count; c < blocks->channels; c += blocks->block) {
        blocks->add(blocks->context, first + c, TK_MIN(blocks->block, blocks->channels - c), stream);
        if (c == 0)
            blocks->block_bytes = 4 * (stream->count - start);
    }
}

void tk_dsp_recall_places(const tk_rescaling *rescaling, tk_thumb *t, tk_rescale_places *places)
{
    places->out = tk_thumb_recall(t, TK_OUT);
    places->table = rescaling->has_table ? tk_thumb_recall(t, TK_TABLE) : TK_NO_REGISTER;
}

static void emit_next_block(const tk_dsp_blocks *blocks, tk_thumb *t)
{
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    int out = tk_thumb_recall(t, TK_BLOCK_OUT);
    tk_thumb_recall_into(t, TK_IN, TK_STRIP);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, blocks->block_bytes);
    tk_thumb_add_constant(t, out, out, blocks->block);
    tk_thumb_keep(t, out, TK_BLOCK_OUT);
    tk_thumb_keep(t, out, TK_OUT);
}

const char *tk_dsp_define_blocks(const tk_dsp_blocks *blocks, const tk_target *target, tk_code *code,
                                 const char *name, int frame_words)
{
    int whole = blocks->channels / blocks->block, rest = blocks->channels % blocks->block;
    tk_thumb t = tk_thumb_begin(code->data.pool, target->dual_issue, frame_words);
    tk_thumb_keep(&t, TK_MORE_ARGUMENT, TK_STRIP_END);
    tk_thumb_keep(&t, TK_OUT_ARGUMENT, TK_OUT);
    if (blocks->channels > blocks->block) {
        tk_thumb_keep(&t, TK_IN, TK_STRIP);
        tk_thumb_keep(&t, TK_OUT_ARGUMENT, TK_BLOCK_OUT);
    }
    tk_thumb_free_from(&t, TK_CONSTANTS + 1);
    tk_rescaling_keep_table(blocks->rescaling, &t, TK_CONSTANTS, TK_TABLE);
    if (whole > 1) {
        tk_thumb_keep_address(&t, TK_BLOCKS_END, TK_CONSTANTS, whole * blocks->block_bytes);
        tk_thumb_label(&t, TK_BLOCK_LOOP);
    }
    if (whole)
        blocks->emit(blocks->context, &t, blocks->block);
    if (blocks->channels > blocks->block)
        emit_next_block(blocks, &t);
    if (whole > 1)
        tk_thumb_loop(&t, TK_BLOCK_LOOP, TK_CONSTANTS, TK_BLOCKS_END);
    if (rest)
        blocks->emit(blocks->context, &t, rest);
    return tk_dsp_define_kernel(code, name, &t);
}
