/* Packs blocks of memory, each alive for a run of stages, into one arena. */
#include "compiler/plan/layout.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef struct {
    size_t bytes, offset, *result;
    int first, last; /* stages */
    int64_t priority;
    int number;
} block;

int *tk_plan_last_readers(tk_pool *pool, const tk_plan *plan)
{
    int *last = TK_NEW(pool, int, plan->buffer_count);
    memset(last, -1, (size_t)plan->buffer_count * sizeof *last);
    for (int k = 0; k < plan->step_count; k++)
        for (int i = 0; i < 2 && plan->steps[k].inputs[i] != TK_NO_BUFFER; i++)
            last[plan->steps[k].inputs[i]] = k;
    last[plan->output] = plan->step_count;
    return last;
}

static int by_priority(const void *left, const void *right)
{
    const block *a = left, *b = right;
    return a->priority != b->priority ? (a->priority > b->priority ? -1 : 1) : a->number - b->number;
}

/* Gives each block in turn the lowest free place. `placed` has room for all, and is kept in order of offset.
 */
static size_t place_in_order(block *blocks, int count, const block **placed)
{
    size_t total = 0;
    qsort(blocks, (size_t)count, sizeof *blocks, by_priority);
    for (int n = 0; n < count; n++) {
        block *next = &blocks[n];
        next->offset = 0;
        for (int i = 0; i < n && placed[i]->offset < next->offset + next->bytes; i++)
            if (placed[i]->first <= next->last && next->first <= placed[i]->last)
                next->offset = TK_MAX(next->offset, placed[i]->offset + placed[i]->bytes);
        int at = n;
        for (; at && placed[at - 1]->offset > next->offset; at--)
            placed[at] = placed[at - 1];
        placed[at] = next;
        total = TK_MAX(total, next->offset + next->bytes);
    }
    return total;
}

/* No one order always packs best: tries the largest first, the longest-lived first, and the busiest stage
 * first. */
static size_t pack(tk_pool *pool, block *blocks, int count, int stage_count)
{
    const block **placed = TK_NEW(pool, const block *, count);
    size_t *loads = TK_NEW(pool, size_t, stage_count), best = SIZE_MAX, least = 0;
    for (const block *b = blocks; b < blocks + count; b++)
        for (int stage = b->first; stage <= b->last; stage++) {
            loads[stage] += b->bytes;
            least = TK_MAX(least, loads[stage]);
        }
    for (int order = 0; order < 3 && best > least; order++) {
        for (block *b = blocks; b < blocks + count; b++) {
            size_t busiest = 0;
            for (int stage = b->first; stage <= b->last; stage++)
                busiest = TK_MAX(busiest, loads[stage]);
            size_t rank = order == 0   ? 0
                          : order == 1 ? (size_t)(b->last - b->first)
                                       : TK_MIN(busiest, INT32_MAX);
            b->priority = (int64_t)(rank << 31 | b->bytes);
        }
        size_t total = place_in_order(blocks, count, placed);
        for (int i = 0; i < count && total < best; i++)
            *blocks[i].result = blocks[i].offset;
        best = TK_MIN(best, total);
    }
    return best;
}

static void note_use(block *b, int stage)
{
    b->first = b->result ? b->first : stage;
    b->last = stage;
}

tk_layout tk_plan_lay_out(tk_pool *pool, const tk_plan *plan, const int *stage_sizes, const tk_needs *needs,
                          size_t alignment)
{
    tk_layout layout = {.stages = TK_NEW(pool, tk_stage, plan->step_count),
                        .places = TK_NEW(pool, tk_placement, plan->buffer_count)};
    const int *last_readers = tk_plan_last_readers(pool, plan);
    block *blocks = TK_NEW(pool, block, plan->buffer_count + plan->step_count),
          *scratch = blocks + plan->buffer_count;
    layout.places[plan->input].bytes = blocks[plan->input].bytes = plan->buffers[plan->input].bytes;
    blocks[plan->input].result = &layout.places[plan->input].offset;
    for (int first = 0, n = 0; first < plan->step_count; first += layout.stages[n++].count, scratch++) {
        tk_stage *stage = &layout.stages[layout.stage_count++];
        int32_t rings[TK_LONGEST_STAGE];
        *stage = (tk_stage){first, stage_sizes ? stage_sizes[n] : 1};
        tk_stage_schedule(pool, plan, last_readers, needs, stage, rings);
        *scratch = (block){.result = &stage->scratch_offset, .first = n, .last = n};
        for (int k = 0; k < stage->count; k++) {
            const tk_step *step = &plan->steps[first + k];
            tk_placement *place = &layout.places[step->output];
            place->ring = rings[k];
            place->bytes = plan->buffers[step->output].bytes;
            if (place->ring)
                place->bytes = place->bytes / (size_t)step->rows * (size_t)place->ring;
            note_use(&blocks[step->output], n);
            blocks[step->output].bytes = place->bytes;
            blocks[step->output].result = &place->offset;
            for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++)
                note_use(&blocks[step->inputs[i]], n);
            scratch->bytes = TK_MAX(scratch->bytes, needs[first + k].scratch_bytes);
        }
    }
    blocks[plan->output].last = layout.stage_count - 1;
    int count = 0;
    for (const block *b = blocks; b < scratch; b++)
        if (b->bytes) {
            blocks[count] = *b;
            blocks[count].bytes = TK_ROUND_UP(b->bytes, alignment);
            blocks[count].number = count;
            count++;
        }
    layout.bytes = pack(pool, blocks, count, layout.stage_count);
    return layout;
}
