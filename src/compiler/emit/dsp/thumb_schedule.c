/* List scheduling for two cores.
 *
 * On the Cortex-M4 a load takes two cycles, but one right after another load, so loads wait until nothing
 * else can go and then go together. The Cortex-M7 issues two instructions a cycle: one of them may multiply
 * or store, and only the first may be SIMD, so those two kinds go as soon as their operands are ready. */
#include "compiler/emit/dsp/thumb.h"

#include "base/numbers.h"

#include <string.h>

enum { WINDOW = 48, REGISTERS = 16 };

typedef struct {
    tk_instruction previous;
    int now, issued; /* the cycle, and how many instructions it has */
    int ready[REGISTERS];
    bool loaded[REGISTERS]; /* a loaded word reaches the multiplier a cycle late */
} pipeline;

static uint64_t all_reads(const tk_instruction *i)
{
    return i->reads[0] | i->reads[1] | i->reads[2] | i->reads[3];
}

static bool uses_multiplier_slot(const tk_instruction *i)
{
    return i->unit == TK_UNIT_MULTIPLY || i->unit == TK_UNIT_STORE;
}

static bool uses_shifter(const tk_instruction *i)
{
    return i->reads[0] && (i->unit == TK_UNIT_ALU || i->unit == TK_UNIT_SIMD);
}

static int issue_cycle(const pipeline *p, const tk_instruction *i)
{
    const tk_instruction *other = &p->previous;
    bool pairs = p->issued == 1 && i->unit != TK_UNIT_SIMD &&
                 !(uses_multiplier_slot(i) && uses_multiplier_slot(other)) &&
                 !(uses_shifter(i) && uses_shifter(other)) &&
                 !(i->unit == TK_UNIT_LOAD && other->unit == TK_UNIT_LOAD);
    int cycle = p->now + !pairs;
    for (int stage = 0; stage < 4; stage++)
        for (uint16_t rest = (uint16_t)i->reads[stage]; rest; rest &= rest - 1) {
            int reg = __builtin_ctz(rest);
            cycle = TK_MAX(cycle, p->ready[reg] +
                                      (i->unit == TK_UNIT_MULTIPLY && stage == 1 && p->loaded[reg]) - stage);
        }
    return cycle;
}

/* Lower goes first; ties go in the order given. */
static int rank(const pipeline *p, const tk_instruction *i, bool dual_issue)
{
    if (dual_issue) {
        static const int urgency[] = {[TK_UNIT_SIMD] = 0,
                                      [TK_UNIT_MULTIPLY] = 1,
                                      [TK_UNIT_STORE] = 1,
                                      [TK_UNIT_LOAD] = 2,
                                      [TK_UNIT_ALU] = 2};
        return 4 * issue_cycle(p, i) + urgency[i->unit];
    }
    bool waits_for_address = i->unit >= TK_UNIT_LOAD && p->previous.writes & i->reads[0];
    if (i->unit == TK_UNIT_LOAD)
        return waits_for_address ? 4 : p->previous.unit == TK_UNIT_LOAD ? 0 : 3;
    return waits_for_address ? 2 : 1;
}

static void issue(pipeline *p, const tk_instruction *i)
{
    int cycle = issue_cycle(p, i);
    p->issued = cycle == p->now ? 2 : 1;
    p->now = cycle + i->count - 1;
    p->previous = *i;
    for (uint16_t rest = (uint16_t)i->writes; rest; rest &= rest - 1) {
        int reg = __builtin_ctz(rest);
        p->ready[reg] = p->now + i->latency;
        p->loaded[reg] = i->unit == TK_UNIT_LOAD && i->latency == 2;
    }
}

void tk_thumb_schedule(tk_instruction *instructions, int count, bool dual_issue)
{
    pipeline p = {.issued = 2};
    for (tk_instruction *next = instructions; count > 0; next++, count--) {
        uint64_t read_earlier = 0, written_earlier = 0;
        int best = 0, best_rank = INT32_MAX;
        for (int k = 0; k < TK_MIN(count, WINDOW); k++) {
            uint64_t reads = all_reads(&next[k]), writes = next[k].writes;
            bool can_go = !(reads & written_earlier) && !(writes & (read_earlier | written_earlier));
            if (can_go && rank(&p, &next[k], dual_issue) < best_rank) {
                best = k;
                best_rank = rank(&p, &next[k], dual_issue);
            }
            read_earlier |= reads;
            written_earlier |= writes;
        }
        issue(&p, &next[best]);
        memmove(next + 1, next, (size_t)best * sizeof *next);
        *next = p.previous;
    }
}
