#include "compiler/emit/dsp/thumb.h"

#include "base/numbers.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FLAGS = 15, FIRST_SLOT_BIT = 16, LARGEST_OFFSET = 4095 };

static uint64_t bit(int reg)
{
    return reg == TK_NO_REGISTER ? 0 : UINT64_C(1) << reg;
}

TK_PRINTF(3) static tk_instruction *add(tk_thumb *t, tk_instruction instruction, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(instruction.text, sizeof instruction.text, format, arguments);
    va_end(arguments);
    instruction.count = 1;
    tk_instruction *added = TK_APPEND(t->text.pool, t->pending, t->pending_count);
    *added = instruction;
    return added;
}

static void flush(tk_thumb *t)
{
    tk_thumb_schedule(t->pending, t->pending_count, t->dual_issue);
    for (int i = 0; i < t->pending_count; i++) {
        tk_text_add(&t->text, "    __asm__(\"%s\");\n", t->pending[i].text);
        t->bytes += 4 * (size_t)t->pending[i].count;
    }
    t->pending = NULL;
    t->pending_count = 0;
}

TK_PRINTF(2) static void add_fixed(tk_thumb *t, const char *format, ...)
{
    char text[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    flush(t);
    tk_text_add(&t->text, "    __asm__(\"%s\");\n", text);
    t->bytes += 6;
}

tk_thumb tk_thumb_begin(tk_pool *pool, bool dual_issue, int frame_words)
{
    assert(FIRST_SLOT_BIT + frame_words <= 64);
    tk_thumb t = {{pool}, dual_issue, .frame_words = frame_words};
    add_fixed(&t, "push {r4-r11, lr}; sub sp, #%d", 4 * frame_words);
    return t;
}

const char *tk_thumb_end(tk_thumb *t)
{
    add_fixed(t, "add sp, #%d; pop {r4-r11, pc}", 4 * t->frame_words);
    return t->text.data;
}

int tk_thumb_take(tk_thumb *t)
{
    assert(t->free_count > 0);
    int reg = t->free[0];
    memmove(t->free, t->free + 1, (size_t)--t->free_count * sizeof *t->free);
    return reg;
}

int tk_thumb_take_highest(tk_thumb *t)
{
    assert(t->free_count > 0);
    return t->free[--t->free_count];
}

void tk_thumb_give(tk_thumb *t, int reg)
{
    if (reg != TK_NO_REGISTER)
        t->free[t->free_count++] = reg;
}

void tk_thumb_free_from(tk_thumb *t, int first)
{
    t->free_count = 0;
    for (int reg = first; reg <= TK_LR; reg++)
        if (reg != TK_SP)
            tk_thumb_give(t, reg);
}

void tk_thumb_label(tk_thumb *t, int label)
{
    add_fixed(t, ".p2align 2; %d:", label);
}

void tk_thumb_branch_unless_equal(tk_thumb *t, int label, int a, int b)
{
    add_fixed(t, "cmp r%d, r%d; bne %db", a, b, label);
}

void tk_thumb_loop(tk_thumb *t, int label, int reg, int slot)
{
    int end = tk_thumb_recall(t, slot);
    tk_thumb_branch_unless_equal(t, label, reg, end);
    tk_thumb_give(t, end);
}

void tk_thumb_load_into(tk_thumb *t, const char *op, int reg, int base, int offset)
{
    assert(offset >= 0 && offset <= LARGEST_OFFSET);
    uint64_t slot = base == TK_SP ? bit(FIRST_SLOT_BIT + offset / 4) : 0;
    add(t, (tk_instruction){"", TK_UNIT_LOAD, {bit(base) | slot}, bit(reg), strcmp(op, "ldr") != 0 ? 3 : 2},
        "%s r%d, [r%d, #%d]", op, reg, base, offset);
}

int tk_thumb_load(tk_thumb *t, const char *op, int base, int offset)
{
    int reg = tk_thumb_take(t);
    tk_thumb_load_into(t, op, reg, base, offset);
    return reg;
}

void tk_thumb_store(tk_thumb *t, const char *op, int reg, int base, int offset)
{
    assert(offset >= 0 && offset <= LARGEST_OFFSET);
    add(t, (tk_instruction){"", TK_UNIT_STORE, {bit(base), 0, 0, bit(reg)}}, "%s r%d, [r%d, #%d]", op, reg,
        base, offset);
}

void tk_thumb_store_many(tk_thumb *t, int base, const int *registers, int count)
{
    tk_text list = {t->text.pool};
    uint64_t mask = 0;
    for (int i = 0; i < count; i++) {
        tk_text_add(&list, "%sr%d", i ? ", " : "", registers[i]);
        mask |= bit(registers[i]);
    }
    add(t, (tk_instruction){"", TK_UNIT_STORE, {bit(base), 0, 0, mask}, bit(base), 1}, "stmia r%d!, {%s}",
        base, list.data);
}

void tk_thumb_look_up(tk_thumb *t, int reg, int table)
{
    add(t, (tk_instruction){"", TK_UNIT_LOAD, {bit(table) | bit(reg)}, bit(reg), 3}, "ldrb r%d, [r%d, r%d]",
        reg, table, reg);
}

int tk_thumb_recall(tk_thumb *t, int slot)
{
    return tk_thumb_load(t, "ldr", TK_SP, 4 * slot);
}

void tk_thumb_recall_into(tk_thumb *t, int reg, int slot)
{
    tk_thumb_load_into(t, "ldr", reg, TK_SP, 4 * slot);
}

void tk_thumb_keep(tk_thumb *t, int reg, int slot)
{
    assert(slot < t->frame_words);
    add(t, (tk_instruction){"", TK_UNIT_STORE, {0, 0, 0, bit(reg)}, bit(FIRST_SLOT_BIT + slot)},
        "str r%d, [sp, #%d]", reg, 4 * slot);
}

void tk_thumb_keep_address(tk_thumb *t, int slot, int base, int32_t offset)
{
    int reg = tk_thumb_take(t);
    tk_thumb_add_constant(t, reg, base, offset);
    tk_thumb_keep(t, reg, slot);
    tk_thumb_give(t, reg);
}

void tk_thumb_set(tk_thumb *t, int reg, int8_t value)
{
    add(t, (tk_instruction){"", TK_UNIT_ALU, {0}, bit(reg), 2}, "%s r%d, #%d", value < 0 ? "mvn" : "mov", reg,
        value < 0 ? ~value : value);
}

void tk_thumb_add_constant(tk_thumb *t, int reg, int from, int32_t value)
{
    for (int32_t rest = abs(value); rest || reg != from; from = reg) {
        /* An immediate is 12 bits, or any 8 neighbouring ones. */
        int32_t part =
            rest <= LARGEST_OFFSET ? rest : rest & (int32_t)(0xff000000u >> __builtin_clz((unsigned)rest));
        add(t, (tk_instruction){"", TK_UNIT_ALU, {0, bit(from)}, bit(reg), 2}, "%s%s r%d, r%d, #%d",
            value < 0 ? "sub" : "add", rest <= LARGEST_OFFSET ? "w" : "", reg, from, part);
        rest -= part;
    }
}

void tk_thumb_alu(tk_thumb *t, const char *op, int reg, int a, int b, const char *shift)
{
    add(t, (tk_instruction){"", TK_UNIT_ALU, {*shift ? bit(b) : 0, bit(a) | bit(b)}, bit(reg), 2},
        "%s r%d, r%d, r%d%s", op, reg, a, b, shift);
}

void tk_thumb_alu_shifted(tk_thumb *t, const char *op, int reg, int a, int b, int bits)
{
    tk_thumb_alu(t, op, reg, a, b, bits ? tk_pool_printf(t->text.pool, ", lsl #%d", bits) : "");
}

void tk_thumb_multiply(tk_thumb *t, const char *op, int reg, int a, int b, int addend)
{
    add(t, (tk_instruction){"", TK_UNIT_MULTIPLY, {0, bit(a) | bit(b), bit(addend)}, bit(reg), 3},
        addend == TK_NO_REGISTER ? "%s r%d, r%d, r%d" : "%s r%d, r%d, r%d, r%d", op, reg, a, b, addend);
}

void tk_thumb_multiply_long(tk_thumb *t, const char *op, tk_thumb_long sum, int a, int b)
{
    const uint64_t both = bit(sum.low) | bit(sum.high);
    add(t, (tk_instruction){"", TK_UNIT_MULTIPLY, {0, bit(a) | bit(b), both}, both, 3},
        "%s r%d, r%d, r%d, r%d", op, sum.low, sum.high, a, b);
}

void tk_thumb_subtract_long(tk_thumb *t, tk_thumb_long sum, int reg, int bits)
{
    add(t, (tk_instruction){"", TK_UNIT_ALU, {bit(reg), bit(sum.low)}, bit(sum.low) | bit(FLAGS), 2},
        "subs r%d, r%d, r%d, lsl #%d", sum.low, sum.low, reg, bits);
    add(t, (tk_instruction){"", TK_UNIT_ALU, {bit(reg), bit(sum.high) | bit(FLAGS)}, bit(sum.high), 2},
        "sbc r%d, r%d, r%d, asr #%d", sum.high, sum.high, reg, TK_MIN(32 - bits, 31));
}

void tk_thumb_shift(tk_thumb *t, const char *op, int reg, int from, int bits)
{
    add(t, (tk_instruction){"", TK_UNIT_ALU, {0, bit(from)}, bit(reg), 2}, "%s r%d, r%d, #%d", op, reg, from,
        bits);
}

void tk_thumb_extract(tk_thumb *t, int reg, int from, int bits)
{
    add(t, (tk_instruction){"", TK_UNIT_SIMD, {bit(from)}, bit(reg), 2}, "ubfx r%d, r%d, #0, #%d", reg, from,
        bits);
}

void tk_thumb_insert(tk_thumb *t, int reg, int from, int first, int bits)
{
    add(t, (tk_instruction){"", TK_UNIT_SIMD, {bit(from), bit(reg)}, bit(reg), 2}, "bfi r%d, r%d, #%d, #%d",
        reg, from, first, bits);
}

void tk_thumb_widen(tk_thumb *t, int reg, int from, bool odd)
{
    add(t, (tk_instruction){"", TK_UNIT_SIMD, {0, bit(from)}, bit(reg), 2}, "sxtb16 r%d, r%d%s", reg, from,
        odd ? ", ror #8" : "");
}

void tk_thumb_halfwords(tk_thumb *t, const char *op, int reg, int a, int b)
{
    add(t, (tk_instruction){"", TK_UNIT_SIMD, {0, bit(a) | bit(b)}, bit(reg), 2}, "%s r%d, r%d, r%d", op, reg,
        a, b);
}

void tk_thumb_pack(tk_thumb *t, int reg, int high)
{
    add(t, (tk_instruction){"", TK_UNIT_SIMD, {bit(high), bit(reg)}, bit(reg), 2},
        "pkhbt r%d, r%d, r%d, lsl #16", reg, reg, high);
}

void tk_thumb_saturate(tk_thumb *t, int reg, bool is_unsigned, int shift)
{
    add(t, (tk_instruction){"", TK_UNIT_SIMD, {bit(reg)}, bit(reg), 3},
        shift ? "%csat r%d, #8, r%d, asr #%d" : "%csat r%d, #8, r%d", is_unsigned ? 'u' : 's', reg, reg,
        shift);
}

void tk_thumb_maximum(tk_thumb *t, int reg, int other)
{
    add(t, (tk_instruction){"", TK_UNIT_ALU, {0, bit(reg) | bit(other)}, bit(reg) | bit(FLAGS), 2},
        "cmp r%d, r%d; it lt; movlt r%d, r%d", reg, other, reg, other)
        ->count = 2;
}
