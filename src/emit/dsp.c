#include "emit/dsp.h"

bool tk_dsp_offer(const tk_target *target, const tk_step *step, tk_thrift thrift, tk_code *code)
{
    switch (step->kind) {
    case TK_STEP_CONV: return tk_dsp_conv_offer(target, step, thrift, code);
    case TK_STEP_DEPTHWISE: return tk_dsp_depthwise_offer(target, step, thrift, code);
    default: return false;
    }
}

const char *tk_dsp_define_kernel(tk_code *code, const char *name, tk_thumb *t)
{
    name = tk_pool_printf(t->text.pool, "%s%d", name, code->number);
    tk_text_add(&code->definitions, "TK_DSP_KERNEL(%s)\n{\n%s}\n\n", name, tk_thumb_end(t));
    code->code_bytes += t->bytes;
    return name;
}

void tk_stream_add(tk_stream *stream, uint32_t word)
{
    *TK_APPEND(stream->pool, stream->words, stream->count) = word;
}
