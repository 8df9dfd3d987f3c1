/* One value at a time: tables, and floats to bytes. */
#pragma once

static void run_lookup(const void *given, const tk_call *call)
{
    const tk_lookup *layer = given;
    translate(layer->table, call->a, call->out, call->end_row * layer->row_size);
}

INLINE floats choose_floats(ints condition, floats yes, float no)
{
    return (floats)((condition & (ints)yes) | (~condition & (ints)((floats){0} + no)));
}

/* As tk_round_small(). */
INLINE ints round_small(floats values)
{
    values = choose_floats(values > -1024.0f, values, -1024.0f);
    values = choose_floats(values < 1024.0f, values, 1024.0f);
    const ints halves = __builtin_convertvector(values * 2.0f, ints);
    return (halves + 1 + (halves >> 31)) >> 1;
}

static void run_quantize(const void *given, const tk_call *call)
{
    const tk_quantizing layer = *(const tk_quantizing *)given;
    const finisher finish = finisher_of(&layer.finish);
    const ptrdiff_t count = call->end_row * layer.row_size;
    for (ptrdiff_t i = 0; i < count; i += VECTOR_BYTES) {
        ints values[4];
        UNROLLED_FOR (int k = 0; k < 4; k++)
            values[k] = round_small((floats)load_bytes(call->a + i * WORD + k * VECTOR_BYTES) / layer.scale);
        store_within(call->out + i, finish_ints(&finish, values), count - i);
    }
    apply_table(&layer.finish, call->out, count);
}
