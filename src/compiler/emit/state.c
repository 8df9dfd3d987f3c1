#include "compiler/emit/state.h"

enum { CALL_BYTES = 20 };
enum { LIBM_RAM_BYTES = 1100 }; /* newlib keeps errno in a structure of about this size */

static bool is_uniform(const int8_t *bytes, size_t count)
{
    return !count || memcmp(bytes, bytes + 1, count - 1) == 0;
}

static void add_part(tk_code *code, size_t offset, const int8_t *bytes, size_t count)
{
    if (is_uniform(bytes, count))
        tk_text_add(&code->definitions, "    memset(STATE + %zu, %d, %zu);\n", offset, *bytes, count);
    else
        tk_text_add(&code->definitions, "    memcpy(STATE + %zu, %s, %zu);\n", offset,
                    tk_code_add_array(code, "initial", TK_ARRAY_BYTES, bytes, count), count);
    code->code_bytes += CALL_BYTES;
}

tk_code tk_state_reset(tk_pool *pool, const tk_plan *plan)
{
    tk_code code = {.data = {pool}, .definitions = {pool}};
    for (const tk_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count;
         buffer++, code.number++) {
        size_t head = buffer->state == TK_HISTORY ? TK_HISTORY_HEAD : 0;
        if (head)
            add_part(&code, buffer->state_offset, buffer->initial, head);
        if (buffer->state && buffer->bytes)
            add_part(&code, buffer->state_offset + head, (const int8_t *)buffer->initial + head,
                     buffer->bytes);
    }
    return code;
}

static bool calls_libm(const tk_step *step)
{
    if (step->kind == TK_STEP_MAP_F32)
        return strstr(tk_operator_of(step->layer.map.binary.operation)->formula, "f(");
    return step->kind == TK_STEP_SOFTMAX_F32 && step->layer.exponentials.takes_logarithm;
}

size_t tk_state_ram_bytes(const tk_plan *plan)
{
    bool libm = false;
    for (int k = 0; k < plan->step_count; k++)
        libm |= calls_libm(&plan->steps[k]);
    return (plan->state_bytes ? plan->state_bytes + sizeof(int32_t) : 0) + (libm ? LIBM_RAM_BYTES : 0);
}
