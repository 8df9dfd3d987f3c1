/* Of the high registers, Thumb-1 can only move, add and compare. That is enough for sums, which leaves the
 * low ones free to load several inputs at once. Sums are counted from r8 up, and then from r7 down. */
#include "compiler/emit/scalar/thumb1.h"

#include "base/numbers.h"
#include "compiler/kernels/scalar_layout.h"

#include <stdarg.h>
#include <stdio.h>

enum { HIGH_SUMS = 6, FIRST_INPUT = 3, MULTIPLIER_BITS = 31 };
static const char *const sum_registers[] = {"r8", "r9", "r10", "r11", "r12", "lr", "r7", "r6"};

/* A line of instructions, parted by semicolons. */
TK_PRINTF(2) static void put(tk_code *code, const char *format, ...)
{
    char line[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    tk_text_add(&code->definitions, "    __asm__(\".syntax unified; %s\");\n", line);
    for (const char *at = line; at; at = strchr(at + 1, ';'))
        code->code_bytes += 2;
}

static const char *range(tk_code *code, int first, int count)
{
    return tk_pool_printf(code->data.pool, count > 1 ? "{r%d-r%d}" : "{r%d}", first, first + count - 1);
}

static void begin(tk_code *code, const char *result, const char *name, const char *parameters)
{
    tk_text_add(&code->definitions, "#ifndef %2$s\n#define %2$s %2$s\nTK_NAKED %1$s%2$s(%3$s)\n{\n", result,
                name, parameters);
    put(code, "push {r4-r7, lr}; mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11; push {r4-r7}");
}

static void end(tk_code *code, int frame_words)
{
    put(code, "add sp, #%d; pop {r4-r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7; pop {r4-r7, pc}",
        4 * frame_words);
    tk_text_add(&code->definitions, "}\n#endif\n");
}

/* Goes back to label 1 unless the last comparison was equal. A conditional branch does not reach far. */
static void repeat(tk_code *code)
{
    put(code, "beq 9f; bl 1b; 9:");
}

/* Multiplies the next `count` words at r0 by r2, and adds them to the sums or starts those. It has `width`
 * registers from r3 on. With `index`, the words are the addresses of bytes. */
static void put_tap(tk_code *code, int count, int width, bool starts, const char *index)
{
    for (int first = 0; first < count; first += width) {
        const int part = TK_MIN(width, count - first);
        put(code, "ldm r0!, %s", range(code, FIRST_INPUT, part));
        for (int r = FIRST_INPUT; r < FIRST_INPUT + part; r++) {
            if (index)
                put(code, "ldrsb r%1$d, [r%1$d, %2$s]", r, index);
            put(code, "muls r%1$d, r2, r%1$d; %2$s %3$s, r%1$d", r, starts ? "mov" : "add",
                sum_registers[first + r - FIRST_INPUT]);
        }
    }
}

/* Stores the sums at `base`, through the registers from r3 on, and moves `base` past them. */
static void put_sums(tk_code *code, int count, int width, const char *base)
{
    for (int first = 0; first < count; first += width) {
        const int part = TK_MIN(width, count - first);
        for (int i = 0; i < part; i++)
            put(code, "mov r%d, %s", FIRST_INPUT + i, sum_registers[first + i]);
        put(code, "stm %s!, %s", base, range(code, FIRST_INPUT, part));
    }
}

/* Takes the run at r1, whose length is in r6, and leaves r6 zero. */
static void put_run(tk_code *code, int words)
{
    put(code, "ldrsb r2, [r1, r6]");
    put_tap(code, words, 3, true, NULL);
    put(code, "subs r6, #1; beq 3f; 2: ldrsb r2, [r1, r6]");
    put_tap(code, words, 3, false, NULL);
    put(code, "subs r6, #1; bne 2b; 3:");
}

/* The totals at r7 are the sums of whole words, and after them those of the high halves. A negative low half
 * has borrowed from its high one, and the carry out of the shift gives that back. */
static void put_first_totals(tk_code *code, int words)
{
    put(code, "movs r2, r7; adds r2, #%d", 4 * words);
    for (int first = 0; first < words; first += 3) {
        const int part = TK_MIN(3, words - first);
        for (int i = 0; i < part; i++)
            put(code, "mov r%d, %s", 3 + i, sum_registers[first + i]);
        put(code, "stm r7!, %s", range(code, 3, part));
        for (int i = 0; i < part; i++)
            put(code, "asrs r%1$d, r%1$d, #16; adcs r%1$d, r6", 3 + i);
        put(code, "stm r2!, %s", range(code, 3, part));
    }
    put(code, "subs r7, #%d", 4 * words);
}

static void put_more_totals(tk_code *code, int words)
{
    put(code, "movs r6, r7");
    for (int half = 0; half < 2; half++)
        for (int first = 0; first < words; first += 3) {
            const int part = TK_MIN(3, words - first);
            put(code, "ldm r7!, %s", range(code, 3, part));
            for (int i = 0; i < part; i++)
                put(code, half ? "mov r2, %2$s; asrs r2, r2, #16; adcs r%1$d, r2" : "add r%1$d, %2$s", 3 + i,
                    sum_registers[first + i]);
            put(code, "stm r6!, %s", range(code, 3, part));
        }
    put(code, "subs r7, #%d", 8 * words);
}

const char *tk_thumb1_conv(tk_code *code, int words)
{
    static const char next_run[] = "ldrb r6, [r1]; adds r1, r1, r6; adds r1, #1; ldrb r6, [r1]; cmp r6, #0";
    const char *name = tk_pool_printf(code->data.pool, "tk_conv_%d", words);
    begin(code, "const int8_t *", name,
          "const tk_int *patch TK_UNUSED, const int8_t *runs TK_UNUSED,\n    tk_int *sums TK_UNUSED, "
          "const tk_int *end TK_UNUSED");
    put(code, "push {r0, r3}; movs r7, r2; 1: ldr r0, [sp]; ldrb r6, [r1]");
    put_run(code, words);
    put_first_totals(code, words);
    put(code, "%s; beq 5f; 4:", next_run);
    put_run(code, words);
    put_more_totals(code, words);
    put(code, "%s; bne 4b; 5: movs r0, r7; movs r6, r7; adds r6, #%d", next_run, 4 * words);
    for (int first = 0; first < words; first += 2) { /* the low halves are what the high ones leave */
        const int part = TK_MIN(2, words - first);
        put(code, "ldm r0!, %s; ldm r6!, %s", range(code, 2, part), range(code, 4, part));
        for (int i = 0; i < part; i++)
            put(code, "lsls r%2$d, r%2$d, #16; subs r%1$d, r%1$d, r%2$d", 2 + i, 4 + i);
        put(code, "stm r7!, %s", range(code, 2, part));
    }
    put(code, "movs r7, r6; adds r1, #1; ldr r2, [sp, #4]; cmp r7, r2");
    repeat(code);
    put(code, "movs r0, r1");
    end(code, 2);
    return name;
}

/* r6 is the channel and r7 the sums; the frame has the addresses and the end channel. */
const char *tk_thumb1_depthwise(tk_code *code, int block, int taps)
{
    const char *name = tk_pool_printf(code->data.pool, "tk_depthwise_%d_%d", block, taps);
    begin(
        code, "void ", name,
        "const tk_scalar_taps *taps TK_UNUSED, const int8_t *weights TK_UNUSED,\n    tk_int *sums TK_UNUSED");
    put(code, "movs r7, r2; ldm r0!, {r3, r4, r5}; movs r6, r4; push {r3, r5}; 1: ldr r0, [sp]");
    for (int half = 0; half < 2; half++) {
        for (int k = 0; k < taps; k++) {
            put(code, "movs r2, #%d; ldrsb r2, [r1, r2]", k);
            put_tap(code, block, 3, k == 0, "r6");
        }
        put_sums(code, block, 3, "r7");
    }
    put(code, "adds r1, #%d; adds r6, #1; ldr r2, [sp, #4]; cmp r6, r2", taps);
    repeat(code);
    end(code, 2);
    return name;
}

/* r0 goes through the list, r1 and r2 take an entry, r6 is the mask of odd bytes and r7 a block's weights.
 * The frame has the list, the words in a block, its totals, and their end. */
const char *tk_thumb1_dense(tk_code *code, int words)
{
    const char *name = tk_pool_printf(code->data.pool, "tk_dense_%d", words);
    begin(code, "void ", name, "const tk_int *list TK_UNUSED, const tk_scalar_blocks *blocks TK_UNUSED");
    put(code,
        "ldm r1!, {r2-r5}; movs r7, r2; push {r0, r3-r5}; movs r6, #255; lsls r2, r6, #16; adds r6, r6, r2");
    put(code, "1: ldr r0, [sp]; ldr r3, [r0, #4]; adds r0, #8; ldm r0!, {r1, r2}; cmp r1, #0; beq 4f");
    put(code, "2: lsls r4, r3, #8; adds r4, r4, r3");
    for (int i = 0; i < 2 * words; i += 2)
        put(code, "mov %s, r3; mov %s, r4", sum_registers[i], sum_registers[i + 1]);
    put(code, "3: adds r2, r2, r7; ldm r2!, %s", range(code, 3, words));
    for (int i = 0, r = 3; i < 2 * words; i += 2, r++)
        put(code,
            "lsrs r2, r%1$d, #8; ands r2, r6; muls r2, r1, r2; add %2$s, r2; muls r%1$d, r1, r%1$d; add "
            "%3$s, r%1$d",
            r, sum_registers[i], sum_registers[i + 1]);
    put(code, "ldm r0!, {r1, r2}; cmp r1, #0; bne 3b; ldr r1, [sp, #8]");
    for (int i = 0; i < 2 * words; i += 2) {
        put(code, "mov r3, %s; mov r2, %s; lsls r4, r3, #8; subs r2, r2, r4", sum_registers[i],
            sum_registers[i + 1]);
        for (int byte = 0; byte < 4; byte++)
            put(code, "%s r4, r%d%s; ldr r5, [r1]; adds r5, r5, r4; stm r1!, {r5}",
                byte < 2 ? "uxth" : "lsrs", 2 + byte % 2, byte < 2 ? "" : ", #16");
    }
    put(code, "subs r0, #4; ldm r0!, {r3}; ldm r0!, {r1, r2}; cmp r1, #0; bne 2b");
    put(code, "4: ldr r2, [sp, #4]; lsls r2, r2, #2; adds r7, r7, r2");
    put(code, "ldr r1, [sp, #8]; adds r1, #%d; str r1, [sp, #8]; ldr r2, [sp, #12]; cmp r1, r2", 16 * words);
    repeat(code);
    end(code, 4);
    return name;
}

/* The frame has the points left of this channel, the inputs, the products and their end. */
const char *tk_thumb1_winograd(tk_code *code, int tiles, int depth)
{
    const char *name = tk_pool_printf(code->data.pool, "tk_winograd_%d_%d", tiles, depth);
    const int width = 5 - TK_MAX(tiles - HIGH_SUMS, 0);
    begin(
        code, "void ", name,
        "const tk_int *inputs TK_UNUSED, const int16_t *weights TK_UNUSED,\n    tk_int *products TK_UNUSED, "
        "const tk_int *end TK_UNUSED");
    put(code, "push {r0, r2, r3}; movs r2, #%d; push {r2}; 1:", TK_POINTS);
    for (int k = 0; k < depth; k++) {
        put(code, "movs r2, #%d; ldrsh r2, [r1, r2]", 2 * k);
        put_tap(code, tiles, width, k == 0, NULL);
    }
    put(code, "adds r1, #%d; ldr r2, [sp, #8]", 2 * depth);
    put_sums(code, tiles, width, "r2");
    put(code, "str r2, [sp, #8]; ldr r3, [sp]; subs r3, #1; bne 2f; movs r3, #%d; ldr r0, [sp, #4]",
        TK_POINTS);
    put(code, "2: str r3, [sp]; ldr r3, [sp, #12]; cmp r2, r3");
    repeat(code);
    end(code, 4);
    return name;
}

static int piece_bits(int pieces)
{
    return (MULTIPLIER_BITS + 1) / pieces;
}

/* Those of the most significant piece. */
static int top_bits(int pieces)
{
    return MULTIPLIER_BITS - (pieces - 1) * piece_bits(pieces);
}

bool tk_thumb1_can_rescale(int pieces, int64_t largest, tk_factor factor)
{
    const int64_t rounding = (INT64_C(1) << -factor.shift) + 2;
    return TK_MAX(largest, 0) + rounding < INT64_C(1) << (31 - TK_MAX(piece_bits(pieces), top_bits(pieces)));
}

/* The next channel's bias goes to r5, the pieces of its multiplier to r8 and up, what rounds to r12 and the
 * shift to r6. */
static void put_channel(tk_code *code, int pieces)
{
    const int bits = piece_bits(pieces), top = top_bits(pieces);
    put(code, "ldr r1, [sp]; ldm r1!, {r2, r3, r6}; str r1, [sp]; movs r5, r2");
    for (int i = 0; i < pieces - 1; i++)
        put(code, "lsls r2, r3, #%d; lsrs r2, r2, #%d; mov r%d, r2", 32 - (i + 1) * bits, 32 - bits, 8 + i);
    put(code, "lsrs r3, r3, #%d; mov r%d, r3", MULTIPLIER_BITS - top, 7 + pieces);
    put(code,
        "negs r6, r6; movs r2, #1; lsls r2, r6; adds r2, #1; lsls r2, r2, #%d; mov r12, r2; adds r6, #%d",
        top - 1, top);
}

/* Stores r2, and goes on to the next sum if there is one. */
static void put_byte(tk_code *code, const tk_finish *finish)
{
    if (finish->table)
        put(code, "uxtb r2, r2; ldr r3, [sp, #8]; ldrb r2, [r3, r2]");
    put(code, "ldm r1!, {r4}; strb r2, [r7, r4]; cmp r1, lr; bne 2b");
}

/* As tk_scalar_put(). r0 goes through the sums, r1 through the offsets up to lr, and r7 through the
 * channels' outputs. The frame has the channels, the offsets, the table, the end of r7, and the bytes between
 * channels. */
const char *tk_thumb1_store(tk_code *code, const tk_finish *finish, int pieces)
{
    const int bits = piece_bits(pieces), levels = finish->high - finish->low;
    const bool is_signed = finish->zero > finish->low;
    const char *name =
        tk_pool_printf(code->data.pool, "tk_store_%d_%d_%d_%d_%d", pieces, finish->low - INT8_MIN,
                       finish->zero - INT8_MIN, finish->high - INT8_MIN, finish->table != NULL);
    begin(code, "void ", name,
          "const tk_int *sums TK_UNUSED, const tk_scalar_places *places TK_UNUSED,\n    const int8_t *table "
          "TK_UNUSED");
    put(code, "ldr r7, [r1]; ldr r4, [r1, #12]; adds r4, r4, r7; ldr r3, [r1, #16]; ldr r5, [r1, #20]");
    put(code, "subs r5, r5, r3; lsls r5, r5, #2; push {r2, r4, r5}; ldr r2, [r1, #4]; ldr r4, [r1, #8]; push "
              "{r2, r4}");
    put(code, "lsls r3, r3, #2; adds r3, r3, r4; mov lr, r3; 1:");
    put_channel(code, pieces);
    put(code, "ldr r1, [sp, #4]; 2: ldm r0!, {r2}; adds r2, r2, r5%s", is_signed ? "" : "; bmi 6f");
    put(code, "mov r3, r8; muls r3, r2, r3; asrs r3, r3, #%d", bits);
    for (int i = 1; i < pieces - 1; i++)
        put(code, "mov r4, r%d; muls r4, r2, r4; adds r3, r3, r4; asrs r3, r3, #%d", 8 + i, bits);
    if (is_signed)
        put(code, "asrs r4, r2, #31; lsls r4, r4, #%d; adds r3, r3, r4", top_bits(pieces));
    put(code, "mov r4, r%d; muls r2, r4, r2; adds r2, r2, r3; add r2, r12; asrs r2, r6", 7 + pieces);
    if (is_signed)
        put(code, "adds r2, #%d", finish->zero - finish->low);
    put(code, "cmp r2, #%d; bhi 5f; 3: adds r2, #%d", levels, (uint8_t)finish->low);
    put_byte(code, finish);
    put(code,
        "4: ldr r2, [sp, #16]; adds r0, r0, r2; adds r7, #1; ldr r2, [sp, #12]; cmp r7, r2; bne 1b; b 7f");
    put(code, "5: mvns r2, r2; asrs r2, r2, #31; movs r3, #%d; ands r2, r3; b 3b", levels);
    if (!is_signed) {
        put(code, "6: movs r2, #%d", (uint8_t)finish->low);
        put_byte(code, finish);
        put(code, "b 4b");
    }
    put(code, "7:");
    end(code, 5);
    return name;
}
