/* What the generators of all the kernels use. */
#include "compiler/emit/dsp/dsp.h"

#include "compiler/plan/step.h"

const char *tk_dsp_define_kernel(tk_code *code, const char *name, tk_thumb *t)
{
    name = tk_pool_printf(t->text.pool, "%s%d", name, code->number);
    tk_text_add(&code->definitions, "TK_DSP_KERNEL(%s)\n{\n%s}\n\n", name, tk_thumb_end(t));
    code->code_bytes += t->bytes;
    return name;
}

double tk_dsp_fetch_cycles(double bytes, double passes)
{
    return TK_CYCLES_PER_MISSED_BYTE * bytes * (bytes > TK_USABLE_CACHE_BYTES ? passes : 1);
}

bool tk_dsp_can_join(const tk_step *step, int channel)
{
    const tk_filter high = tk_step_filter(step, channel), low = tk_step_filter(step, channel - 1);
    for (int i = 0; i < high.count; i++)
        if (256 * high.first[i] + low.first[i] < INT16_MIN)
            return false;
    return true;
}

void tk_stream_add(tk_stream *stream, uint32_t word)
{
    *TK_APPEND(stream->pool, stream->words, stream->count) = word;
}
