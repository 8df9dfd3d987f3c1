#include "compiler/profile/timing.h"

#include "base/numbers.h"

enum { LINE_BYTES = 32, CODE_WAYS = 2, DATA_WAYS = 4 };
enum { M7_MISPREDICTION = 7, M7_LINE_FILL = 8, M7_UNALIGNED_LOAD = 3, M7_UNALIGNED_STORE = 1 };

static const tk_insn nothing;

tk_timing tk_timing_start(bool is_m7)
{
    return (tk_timing){is_m7, .previous = &nothing, .issued = 2};
}

uint64_t tk_timing_cycles(const tk_timing *timing)
{
    return timing->cycles + timing->misses * M7_LINE_FILL;
}

/* Fills an empty way if there is one, else one picked by a fixed pseudo-random sequence. */
static bool misses(tk_cache *cache, uint32_t ways, uint32_t address)
{
    uint32_t line = address / LINE_BYTES, *set = cache->lines + line * ways % TK_COUNT(cache->lines), way = 0;
    for (; way < ways && set[way]; way++)
        if (set[way] == line)
            return false;
    if (way == ways) {
        cache->seed = cache->seed * 1664525 + 1013904223;
        way = (cache->seed >> 24) % ways;
    }
    set[way] = line;
    return true;
}

void tk_timing_read_flash(tk_timing *timing, uint32_t address)
{
    timing->misses += timing->is_m7 && misses(&timing->data, DATA_WAYS, address);
}

static bool is_unaligned(const tk_insn *i, const uint32_t *address)
{
    return address && *address & 3 & ~(uint32_t)i->free_bits;
}

/* A load takes 2 cycles, but 1 after a load that does not give its address. An address from the instruction
 * before, or a float from it, stalls 1. IT folds into a 16-bit instruction before it. */
static void step_m4(tk_timing *timing, const tk_insn *i, const uint32_t *address)
{
    const tk_insn *before = timing->previous;
    bool skipped = i->words && !address;
    timing->previous = skipped ? &nothing : i;
    if (skipped || i->kind == TK_INSN_IT) {
        timing->cycles += skipped || before->bytes != 2;
        return;
    }
    uint32_t cycles = i->m4_cycles;
    if (address) {
        bool waits = (before->writes | before->written_base) & i->reads[0];
        if (i->kind != TK_INSN_MULTIPLE && cycles == 2 && before->kind == TK_INSN_LOAD && !waits)
            cycles = 1;
        cycles += waits && !before->words;
        if (is_unaligned(i, address))
            cycles += !i->free_bits && *address & 1 ? 2 : 1;
    }
    timing->cycles +=
        cycles + (before->kind == TK_INSN_FLOAT && before->writes & (i->reads[1] | i->reads[3]));
}

static void set_ready(tk_timing *timing, uint64_t registers, uint64_t cycle)
{
    for (; registers; registers &= registers - 1)
        timing->ready[__builtin_ctzll(registers)] = cycle;
}

/* Two instructions issue together if their units differ and the second is not SIMD. A loaded word reaches the
 * multiplier a cycle late. */
static void step_m7(tk_timing *timing, const tk_insn *i, const uint32_t *address)
{
    uint32_t units =
        i->units | (i->kind == TK_INSN_LOAD && address ? TK_USES_BANK << (*address >> 2 & 1) : 0);
    bool waits = timing->issued == 2 || i->cycles_alone || i->kind == TK_INSN_SIMD || units & timing->units;
    uint64_t cycle = timing->cycles + waits, latest = 0;
    for (uint32_t stage = 0; stage < 4; stage++)
        for (uint64_t rest = i->reads[stage]; rest; rest &= rest - 1) {
            int reg = __builtin_ctzll(rest);
            uint64_t ready =
                timing->ready[reg] + (i->kind == TK_INSN_MULTIPLY && stage == 1 && timing->loaded >> reg & 1);
            cycle = TK_MAX(cycle + stage, ready) - stage;
            latest = TK_MAX(latest, ready);
        }
    if (cycle > timing->cycles)
        timing->issued = timing->units = 0;
    bool early = i->kind == TK_INSN_QUICK && !timing->issued && latest <= cycle;
    timing->issued++;
    timing->units |= units;
    if (i->cycles_alone) {
        cycle += i->cycles_alone - 1u;
        timing->issued = 2;
    }
    if (is_unaligned(i, address)) {
        cycle += i->kind == TK_INSN_LOAD ? M7_UNALIGNED_LOAD : M7_UNALIGNED_STORE;
        timing->issued = 2;
    }
    set_ready(timing, i->written_base, cycle + 1);
    set_ready(timing, i->writes, cycle + i->latency);
    if (early)
        set_ready(timing, i->writes & ~(uint64_t)TK_MASK_FLAGS, cycle + 1);
    timing->loaded = i->words && !i->free_bits ? timing->loaded | i->writes : timing->loaded & ~i->writes;
    timing->cycles = cycle;
}

/* The Cortex-M7 predicts each branch from a two-bit counter and its last target. */
static void branch(tk_timing *timing, tk_basic_block *block, uint32_t refill, uint32_t next,
                   bool next_straddles)
{
    bool taken = next != block->address + block->bytes;
    bool mispredicted = taken != (block->confidence > 1) || (taken && next != block->target);
    if (timing->is_m7)
        timing->cycles += mispredicted ? M7_MISPREDICTION : 0;
    else if (taken)
        timing->cycles += refill + (next_straddles && refill < 3);
    if (taken || mispredicted)
        timing->issued = 2;
    if (taken) {
        timing->previous = &nothing;
        block->confidence = block->target ? TK_MIN(block->confidence + 1, 3) : 3;
        block->target = next;
    } else {
        block->confidence -= block->confidence > 0;
    }
}

void tk_timing_retire(tk_timing *timing, tk_basic_block *block, const uint32_t *accesses,
                      uint32_t access_count, uint32_t next, bool next_straddles)
{
    uint32_t end = block->address + block->bytes;
    for (uint32_t line = block->address / LINE_BYTES * LINE_BYTES; timing->is_m7 && line < end;
         line += LINE_BYTES)
        timing->misses += misses(&timing->code, CODE_WAYS, line);
    /* The emulator does not say which conditional accesses ran; the first ones are taken to have. */
    uint32_t used = 0, spare = access_count - (block->words - block->conditional_words);
    const tk_insn *last = block->instructions + block->count - 1;
    for (const tk_insn *i = block->instructions; i <= last; i++) {
        const uint32_t *address = NULL;
        if (i->words && used < access_count && (!i->conditional || spare >= i->words)) {
            address = accesses + used;
            used += i->words;
            spare -= i->conditional ? i->words : 0;
        }
        if (timing->is_m7)
            step_m7(timing, i, address);
        else
            step_m4(timing, i, address);
    }
    if (last->refill)
        branch(timing, block, last->refill, next, next_straddles);
}
