#include "compiler/plan/layout.h"

#include "base/numbers.h"
#include "graph/arena.h"

int *tk_plan_last_readers(tk_pool *pool, const tk_plan *plan)
{
    int *last = TK_NEW(pool, int, plan->buffer_count);
    memset(last, -1, (size_t)plan->buffer_count * sizeof *last);
    for (int k = 0; k < plan->step_count; k++)
        for (int i = 0; i < 2 && plan->steps[k].inputs[i] != TK_NO_BUFFER; i++)
            last[plan->steps[k].inputs[i]] = k;
    for (int i = 0; i < plan->buffer_count; i++)
        if (i == plan->output || plan->buffers[i].state == TK_VARIABLE)
            last[i] = plan->step_count;
    return last;
}

tk_layout tk_plan_lay_out(tk_pool *pool, const tk_plan *plan, const int *stage_sizes, const tk_needs *needs,
                          size_t alignment)
{
    tk_layout layout = {.stages = TK_NEW(pool, tk_stage, plan->step_count),
                        .places = TK_NEW(pool, tk_placement, plan->buffer_count)};
    const int *last_readers = tk_plan_last_readers(pool, plan);
    tk_block *blocks = TK_NEW(pool, tk_block, plan->buffer_count + plan->step_count),
             *scratch = blocks + plan->buffer_count;
    layout.places[plan->input].bytes = plan->buffers[plan->input].bytes;
    for (int first = 0, n = 0; first < plan->step_count; first += layout.stages[n++].count) {
        tk_stage *stage = &layout.stages[layout.stage_count++];
        int32_t rings[TK_LONGEST_STAGE];
        *stage = (tk_stage){first, stage_sizes ? stage_sizes[n] : 1};
        tk_stage_schedule(pool, plan, last_readers, needs, stage, rings);
        const tk_overlap overlap = tk_stage_overlap(plan, last_readers, needs, stage);
        if (overlap.buffer != TK_NO_BUFFER) {
            tk_block *output = &blocks[plan->steps[first + stage->count - 1].output];
            output->overwrites = &blocks[overlap.buffer];
            output->lead = TK_ROUND_UP(overlap.lead, alignment);
        }
        scratch[n].first = scratch[n].last = n;
        for (int k = 0; k < stage->count; k++) {
            const tk_step *step = &plan->steps[first + k];
            tk_placement *place = &layout.places[step->output];
            if (!place->bytes)
                blocks[step->output].first = n;
            blocks[step->output].last = n;
            place->ring = rings[k];
            place->bytes = tk_buffer_arena_bytes(&plan->buffers[step->output]);
            if (place->ring)
                place->bytes = place->bytes / (size_t)step->rows * (size_t)place->ring;
            for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++)
                blocks[step->inputs[i]].last = n;
            scratch[n].bytes =
                TK_MAX(scratch[n].bytes, TK_ROUND_UP(needs[first + k].scratch_bytes, alignment));
        }
    }
    blocks[plan->output].last = layout.stage_count - 1;
    for (int i = 0; i < plan->buffer_count; i++)
        blocks[i].bytes = TK_ROUND_UP(layout.places[i].bytes, alignment);
    layout.bytes = tk_arena_pack(pool, blocks, plan->buffer_count + layout.stage_count);
    for (int i = 0; i < plan->buffer_count; i++)
        layout.places[i].offset = blocks[i].offset;
    for (int n = 0; n < layout.stage_count; n++)
        layout.stages[n].scratch_offset = scratch[n].offset;
    return layout;
}
