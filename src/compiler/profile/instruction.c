#include "compiler/profile/instruction.h"

#include <string.h>

enum { DIVIDE_CYCLES = 7, MOST_OPERANDS = 40 };

typedef struct {
    const char *name;
    int count;
    uint64_t each[MOST_OPERANDS], all, after_first, shifted, base, index;
    bool writes_back, sets_flags;
} operands;

/* Whether the mnemonic starts with one of the words. */
static bool is(const operands *o, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (strncmp(o->name, words, length) == 0)
            return true;
    return false;
}

static uint64_t mask_of(int reg)
{
    if (reg >= ARM_REG_R0 && reg <= ARM_REG_R12)
        return UINT64_C(1) << (reg - ARM_REG_R0);
    if (reg >= ARM_REG_S0 && reg <= ARM_REG_S31)
        return UINT64_C(1) << (32 + reg - ARM_REG_S0);
    if (reg >= ARM_REG_D0 && reg <= ARM_REG_D15)
        return UINT64_C(3) << (32 + 2 * (reg - ARM_REG_D0));
    return reg == ARM_REG_SP ? TK_MASK_SP : reg == ARM_REG_LR ? 1 << 14 : reg == ARM_REG_PC ? TK_MASK_PC : 0;
}

static operands operands_of(csh disassembler, const cs_insn *decoded)
{
    const cs_arm *arm = &decoded->detail->arm;
    operands o = {cs_insn_name(disassembler, decoded->id), arm->op_count, .sets_flags = arm->update_flags,
                  .writes_back = strchr(decoded->op_str, '!') || strstr(decoded->op_str, "], ")};
    for (int k = 0; k < o.count; k++) {
        const cs_arm_op *operand = &arm->operands[k];
        if (operand->type == ARM_OP_MEM) {
            o.base = mask_of((int)operand->mem.base);
            o.index = mask_of((int)operand->mem.index);
        } else if (operand->type == ARM_OP_REG) {
            o.all |= o.each[k] = mask_of(operand->reg);
            o.after_first |= k ? o.each[k] : 0;
            o.shifted = operand->shift.type ? o.each[k] : o.shifted;
        }
    }
    return o;
}

static void decode_memory(const operands *o, tk_insn *i)
{
    bool loads = is(o, "ld pop vld vpop"), stacks = is(o, "push pop vpush vpop"), has_list = !o->base;
    uint64_t base = stacks ? TK_MASK_SP : has_list ? o->each[0] : o->base;
    uint64_t data = has_list && !stacks ? o->after_first : o->all;
    i->words = is(o, "ldrd strd") ? 2 : (uint8_t)__builtin_popcountll(data);
    i->kind = has_list || i->words > 1 ? TK_INSN_MULTIPLE : loads ? TK_INSN_LOAD : TK_INSN_STORE;
    i->free_bits = is(o, "ldrb strb ldrsb") ? 3 : is(o, "ldrh strh ldrsh") ? 2 : 0;
    i->reads[0] = base | o->index;
    i->written_base = stacks || o->writes_back ? base : 0;
    if (loads) {
        i->writes = data;
        i->latency += i->free_bits != 0;
    } else {
        i->reads[3] = data;
        i->units = TK_USES_MULTIPLIER;
    }
    i->m4_cycles = i->kind == TK_INSN_STORE && !o->index ? 1 : 1 + i->words;
    i->cycles_alone = i->kind == TK_INSN_MULTIPLE ? (i->words + 1) / 2 : 0;
}

static void decode_multiply(const operands *o, tk_insn *i)
{
    bool wide = is(o, "smull umull smlal umlal smlsld umaal");
    i->kind = TK_INSN_MULTIPLY;
    i->units = TK_USES_MULTIPLIER;
    i->latency = 3;
    i->writes = o->each[0] | (wide ? o->each[1] : 0);
    i->reads[1] = o->each[2] | o->each[wide ? 3 : 1];
    i->reads[2] = !wide ? o->each[3] : is(o, "smull umull") ? 0 : i->writes;
}

static void decode_float(const operands *o, tk_insn *i)
{
    if (is(o, "vmov")) {
        bool to_core = o->each[0] < TK_MASK_PC;
        i->writes = o->each[0] | (o->count == 4 || (o->count == 3 && to_core) ? o->each[1] : 0);
        i->reads[1] = o->after_first & ~i->writes;
        i->latency = to_core ? 2 : 4;
        i->cycles_alone = o->count > 2;
        i->m4_cycles += o->count > 2;
        return;
    }
    bool fused = is(o, "vml vnml vfm vfnm"), slow = is(o, "vdiv vsqrt"), compares = is(o, "vcmp");
    i->kind = TK_INSN_FLOAT;
    i->units = TK_USES_FPU;
    i->writes = compares ? 0 : o->each[0];
    i->reads[1] = compares ? o->all : o->after_first;
    i->reads[3] = fused ? o->each[0] : 0;
    i->m4_cycles = slow ? 14 : fused ? 3 : 1;
    i->latency = fused ? 6 : 4;
    i->cycles_alone = slow ? 15 : 0;
}

static void decode_arithmetic(const operands *o, tk_insn *i)
{
    bool compares = is(o, "cmp cmn tst teq"),
         unary = is(o, "mov mvn sxt uxt rev rbit clz adr rrx") && !is(o, "movt");
    bool reads_first = compares || is(o, "bf") || (o->count == 2 && !unary);
    uint64_t shifted = o->shifted;
    i->kind = TK_INSN_ALU;
    i->writes = (compares ? 0 : o->each[0]) | (compares || o->sets_flags ? TK_MASK_FLAGS : 0);
    i->reads[1] = o->after_first | (reads_first ? o->each[0] : 0) | (is(o, "adc sbc") ? TK_MASK_FLAGS : 0);
    if (is(o, "sdiv udiv")) {
        i->m4_cycles = i->cycles_alone = DIVIDE_CYCLES;
    } else if (is(o, "sxt uxt sadd ssub uadd usub sh uh q uq sasx ssax uasx usa ssat sel pkh bf sbfx ubfx "
                     "rev rbit clz")) {
        i->kind = TK_INSN_SIMD;
        i->latency += is(o, "q uq ssat usat usad");
        shifted = is(o, "sxta uxta pkh")                      ? o->each[2]
                  : is(o, "ssat usat bfi sbfx ubfx rev rbit") ? o->after_first
                                                              : 0;
    } else if (!shifted && !i->conditional && is(o, "add sub mov lsl lsr asr ror")) {
        i->kind = TK_INSN_QUICK;
    }
    i->reads[0] = shifted;
    i->units = shifted ? TK_USES_SHIFTER : 0;
}

tk_insn tk_insn_decode(csh disassembler, const cs_insn *decoded)
{
    const operands o = operands_of(disassembler, decoded);
    arm_cc condition = decoded->detail->arm.cc;
    tk_insn i = {.conditional = condition != ARM_CC_AL && condition != ARM_CC_INVALID,
                 .bytes = (uint8_t)decoded->size,
                 .m4_cycles = 1,
                 .latency = 2};
    if (is(&o, "ldr str ldm stm push pop vldr vstr vldm vstm vpush vpop")) {
        decode_memory(&o, &i);
    } else if (is(&o, "tbb tbh")) {
        i = (tk_insn){TK_INSN_LOAD,   {o.base | o.index}, TK_MASK_PC,   .bytes = i.bytes, .words = 1,
                      .free_bits = 3, .m4_cycles = 3,     .latency = 2, .cycles_alone = 2};
    } else if (decoded->id == ARM_INS_B || is(&o, "bl bx cb")) {
        i.reads[2] = o.all;
        i.writes = TK_MASK_PC;
        i.refill = o.all && is(&o, "b") ? 2 : 1;
    } else if (is(&o, "it nop pld pli")) {
        i.kind = is(&o, "it") ? TK_INSN_IT : TK_INSN_OTHER;
    } else if (is(&o, "mul mla mls smul smla smls smmu smml smua smus umul umla umaal")) {
        decode_multiply(&o, &i);
    } else if (is(&o, "v")) {
        decode_float(&o, &i);
    } else {
        decode_arithmetic(&o, &i);
    }
    if (i.writes & TK_MASK_PC) {
        i.units |= TK_USES_BRANCH;
        i.refill = i.refill ? i.refill : i.words ? 3 : 2;
        i.writes &= ~(uint64_t)TK_MASK_PC;
    } else if (i.conditional) {
        i.reads[1] |= TK_MASK_FLAGS;
    }
    return i;
}
