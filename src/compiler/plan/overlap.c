/* How far a stage's output can lie over an input whose first rows it has done with. */
#include "compiler/plan/layout.h"

#include "base/numbers.h"
#include "compiler/plan/step.h"

static bool is_read_by_rows(const tk_step *steps, int count, int buffer)
{
    for (const tk_step *step = steps; step < steps + count; step++)
        for (int i = 0; i < 2; i++)
            if (step->output == buffer || (step->inputs[i] == buffer && !tk_step_input_row_bytes(step, i)))
                return false;
    return true;
}

/* The largest buffer from before the stage that nothing reads after it, and that it reads row by row. */
static int spent_input(const tk_plan *plan, const int *last_readers, const tk_stage *stage)
{
    const tk_step *steps = plan->steps + stage->first;
    int best = TK_NO_BUFFER;
    size_t most = 0;
    for (const tk_step *step = steps; step < steps + stage->count; step++)
        for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++) {
            const int buffer = step->inputs[i];
            const size_t bytes = tk_buffer_arena_bytes(&plan->buffers[buffer]);
            if (bytes > most && last_readers[buffer] < stage->first + stage->count &&
                is_read_by_rows(steps, stage->count, buffer)) {
                best = buffer;
                most = bytes;
            }
        }
    return best;
}

/* The first byte of a buffer that a step may still read; SIZE_MAX if none will. */
static size_t first_needed(const tk_step *steps, int count, const int32_t *done, int buffer)
{
    size_t first = SIZE_MAX;
    for (int k = 0; k < count; k++)
        for (int i = 0; i < 2; i++)
            if (steps[k].inputs[i] == buffer && done[k] < steps[k].rows) {
                const size_t row = (size_t)tk_step_input_rows(&steps[k], done[k]).low;
                first = TK_MIN(first, row * tk_step_input_row_bytes(&steps[k], i));
            }
    return first;
}

/* The furthest that the writing ever gets ahead of the reading. */
static size_t lead_of(const tk_plan *plan, const tk_needs *needs, const tk_stage *stage, int buffer)
{
    const tk_step *steps = plan->steps + stage->first;
    const int last = stage->count - 1;
    const size_t row_bytes = plan->buffers[steps[last].output].bytes / (size_t)steps[last].rows;
    const bool reads_first = needs[last].order == TK_READS_BEFORE_WRITING;
    int32_t done[TK_LONGEST_STAGE] = {0};
    size_t lead = 0;
    for (int turn = 0; done[last] < steps[last].rows; turn++) {
        const int k = stage->turns ? stage->turns[turn] : 0;
        const int32_t end = TK_MIN(done[k] + needs[k].rows_at_once, steps[k].rows);
        size_t needed = k == last ? first_needed(steps, stage->count, done, buffer) : SIZE_MAX;
        if (reads_first && !stage->turns)
            needed += (size_t)(end - done[k]) * tk_step_input_row_bytes(steps, steps->inputs[0] != buffer);
        if ((size_t)end * row_bytes > needed)
            lead = TK_MAX(lead, (size_t)end * row_bytes - needed);
        done[k] = end;
    }
    return lead;
}

tk_overlap tk_stage_overlap(const tk_plan *plan, const int *last_readers, const tk_needs *needs,
                            const tk_stage *stage)
{
    const tk_overlap none = {TK_NO_BUFFER};
    needs += stage->first;
    if (!stage->turns && needs->order == TK_ANY_ORDER)
        return none;
    const int buffer = spent_input(plan, last_readers, stage);
    const size_t output_bytes =
        tk_buffer_arena_bytes(&plan->buffers[plan->steps[stage->first + stage->count - 1].output]);
    if (buffer == TK_NO_BUFFER || !output_bytes)
        return none;
    const size_t lead = lead_of(plan, needs, stage, buffer);
    if (lead >= output_bytes)
        return none;
    return (tk_overlap){buffer, lead, TK_MIN(output_bytes - lead, plan->buffers[buffer].bytes)};
}
