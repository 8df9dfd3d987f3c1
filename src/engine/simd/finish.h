/* tk_finish on vectors, and tables. */
#pragma once

typedef struct {
    bytes low, high;
    int32_t zero;
} finisher;

INLINE finisher finisher_of(const tk_finish *finish)
{
    return (finisher){repeat_byte(finish->low), repeat_byte(finish->high), finish->zero};
}

INLINE bytes clamp_bytes(const finisher *f, bytes values)
{
    return smaller_bytes(larger_bytes(values, f->low), f->high);
}

/* All but the table, which is applied to many outputs at once. */
INLINE bytes finish_ints(const finisher *f, const ints values[4])
{
    return clamp_bytes(f, narrow(values, f->zero));
}

/* Stores a vector, or as much of it as `room` allows. */
INLINE void store_within(int8_t *to, bytes value, ptrdiff_t room)
{
    if (room >= VECTOR_BYTES)
        store_bytes(to, value);
    else
        store_some(to, value, (int32_t)room);
}

static void translate(const int8_t *entries, const int8_t *in, int8_t *out, ptrdiff_t count)
{
    const lookup_table table = load_table(entries);
    for (ptrdiff_t i = 0; i < count; i += VECTOR_BYTES)
        store_within(out + i, look_up(&table, load_bytes(in + i)), count - i);
}

INLINE void apply_table(const tk_finish *finish, int8_t *values, ptrdiff_t count)
{
    if (finish->table)
        translate(finish->table, values, values, count);
}

static inline rescaler rescaler_of(tk_factor factor)
{
    return make_rescaler(repeat_int(factor.multiplier), repeat_int(factor.shift));
}
