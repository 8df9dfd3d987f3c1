/* Writes a function in Thumb-2 assembly. Instructions are given in any valid order, and are reordered between
 * labels and branches to suit the core. */
#pragma once

#include "base/text.h"

enum { TK_SP = 13, TK_LR = 14, TK_NO_REGISTER = -1 };

typedef enum { TK_UNIT_ALU, TK_UNIT_SIMD, TK_UNIT_MULTIPLY, TK_UNIT_LOAD, TK_UNIT_STORE } tk_unit;

/* Masks have a bit for each register, one for the flags, and above those one for each word of the frame. */
typedef struct {
    char text[64];
    tk_unit unit;
    uint64_t reads[4]; /* by the Cortex-M7 pipeline stage that needs them */
    uint64_t writes;
    int latency; /* on the Cortex-M7 */
    int count;   /* of machine instructions */
} tk_instruction;

typedef struct {
    tk_text text;
    bool dual_issue;
    int pending_count;
    tk_instruction *pending;
    int free_count, free[16]; /* the longest unused first, which gives the most room to reorder */
    int frame_words;
    size_t bytes; /* at most */
} tk_thumb;

/* Saves the registers and makes a frame. r0 to r3 hold the arguments; no register is free yet. */
tk_thumb tk_thumb_begin(tk_pool *pool, bool dual_issue, int frame_words);
/* The function's body as C string literals. */
const char *tk_thumb_end(tk_thumb *t);

int tk_thumb_take(tk_thumb *t);
/* For sums: only loads are shorter with low registers. Right after tk_thumb_free_from, they come in falling
 * order. */
int tk_thumb_take_highest(tk_thumb *t);
void tk_thumb_give(tk_thumb *t, int reg);
/* Makes every register from `first` on free, and no other. */
void tk_thumb_free_from(tk_thumb *t, int first);

void tk_thumb_label(tk_thumb *t, int label);
void tk_thumb_branch_unless_equal(tk_thumb *t, int label, int a, int b);
/* Goes back to the label unless `reg` equals a word of the frame. */
void tk_thumb_loop(tk_thumb *t, int label, int reg, int slot);

/* `op` is ldr, ldrb or ldrsb; offsets are 0 to 4095. Each load takes a free register and returns it. */
int tk_thumb_load(tk_thumb *t, const char *op, int base, int offset);
void tk_thumb_load_into(tk_thumb *t, const char *op, int reg, int base, int offset);
/* `op` is str or strb. */
void tk_thumb_store(tk_thumb *t, const char *op, int reg, int base, int offset);
/* Stores registers, given in rising order, and moves `base` past them. */
void tk_thumb_store_many(tk_thumb *t, int base, const int *registers, int count);
/* reg = table[reg] */
void tk_thumb_look_up(tk_thumb *t, int reg, int table);

/* Words of the frame. */
int tk_thumb_recall(tk_thumb *t, int slot);
void tk_thumb_recall_into(tk_thumb *t, int reg, int slot);
void tk_thumb_keep(tk_thumb *t, int reg, int slot);
void tk_thumb_keep_address(tk_thumb *t, int slot, int base, int32_t offset);

void tk_thumb_set(tk_thumb *t, int reg, int8_t value);
void tk_thumb_add_constant(tk_thumb *t, int reg, int from, int32_t value);
/* reg = a op b, where `shift` is "" or as in ", asr #31". */
void tk_thumb_alu(tk_thumb *t, const char *op, int reg, int a, int b, const char *shift);
/* reg = a op (b * 2^bits) */
void tk_thumb_alu_shifted(tk_thumb *t, const char *op, int reg, int a, int b, int bits);
/* reg = a * b + addend in one of its many forms; the addend may be TK_NO_REGISTER. */
void tk_thumb_multiply(tk_thumb *t, const char *op, int reg, int a, int b, int addend);
/* A 64-bit value in two registers. */
typedef struct {
    int low, high;
} tk_thumb_long;

/* sum += a * b, by smlal or smlald. */
void tk_thumb_multiply_long(tk_thumb *t, const char *op, tk_thumb_long sum, int a, int b);
/* sum -= reg * 2^bits, for a signed `reg` and fewer than 32 bits. */
void tk_thumb_subtract_long(tk_thumb *t, tk_thumb_long sum, int reg, int bits);
/* `op` is lsl, lsr or asr. */
void tk_thumb_shift(tk_thumb *t, const char *op, int reg, int from, int bits);
/* reg = the lowest bits of `from`. */
void tk_thumb_extract(tk_thumb *t, int reg, int from, int bits);
/* Puts the lowest bits of `from` into `reg`, from bit `first` on. */
void tk_thumb_insert(tk_thumb *t, int reg, int from, int first, int bits);
/* Bytes 0 and 2 of `from`, or 1 and 3, as signed halfwords. */
void tk_thumb_widen(tk_thumb *t, int reg, int from, bool odd);
/* reg = a op b in each half, by sadd16 or ssub16. */
void tk_thumb_halfwords(tk_thumb *t, const char *op, int reg, int a, int b);
/* Puts the low half of `high` above that of `reg`. */
void tk_thumb_pack(tk_thumb *t, int reg, int high);
/* Shifts right and saturates to a byte. */
void tk_thumb_saturate(tk_thumb *t, int reg, bool is_unsigned, int shift);
void tk_thumb_maximum(tk_thumb *t, int reg, int other);

/* Reorders `count` instructions. */
void tk_thumb_schedule(tk_instruction *instructions, int count, bool dual_issue);
