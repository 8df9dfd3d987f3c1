/* Operands for a dot product that takes each lane's word as it lies, and never overflows. */
#pragma once

typedef ints operand;

INLINE operand load_operand(const void *from)
{
    return (operand)load_bytes(from);
}

INLINE operand repeat_operand(const void *from)
{
    return repeat_int(load_word(from));
}

#ifndef HAS_TERM_OPERANDS
typedef operand term_operand;
#define load_term_operand load_operand
#define repeat_term_operand repeat_operand
#endif

INLINE bool dot_is_exact(const void *weights, size_t words)
{
    (void)weights, (void)words;
    return true;
}
