/* What the generators of all the kernels use. */
#include "compiler/emit/dsp/dsp.h"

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
