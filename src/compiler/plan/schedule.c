/* The order in which the steps of a stage make their rows: each row just before it is needed. */
#include "compiler/plan/layout.h"

#include "base/numbers.h"
#include "compiler/plan/step.h"

enum { MOST_TURNS = 1 << 15 };

typedef struct {
    const tk_step *steps;
    const tk_needs *needs;
    int count, turn_count;
    int sources[TK_LONGEST_STAGE][2]; /* the step in the stage that makes each input, or -1 */
    int32_t done[TK_LONGEST_STAGE], *rings;
    uint8_t *turns;
} scheduler;

static void take_turn(scheduler *s, int k)
{
    int32_t row =
        TK_MIN(s->done[k] + s->needs[k].rows_at_once, s->steps[k].rows) - 1; /* the last of this turn */
    for (int i = 0; i < 2; i++)
        while (s->sources[k][i] >= 0 &&
               s->done[s->sources[k][i]] <= tk_step_input_rows(&s->steps[k], row).high)
            take_turn(s, s->sources[k][i]);
    for (int reader = k + 1; reader < s->count && s->rings[k]; reader++)
        if ((s->sources[reader][0] == k || s->sources[reader][1] == k) &&
            s->done[reader] < s->steps[reader].rows) {
            int32_t oldest = (int32_t)tk_step_input_rows(&s->steps[reader], s->done[reader]).low;
            s->rings[k] = TK_MAX(s->rings[k], row + 1 - oldest);
        }
    s->rings[k] = s->rings[k] ? TK_MAX(s->rings[k], row + 1 - s->done[k]) : 0;
    s->done[k] = row + 1;
    s->turns[s->turn_count++] = (uint8_t)k;
}

/* Of the steps whose whole output is wanted, the one furthest behind; -1 when all have finished. */
static int next_to_pull(const scheduler *s)
{
    int best = -1;
    for (int k = s->count - 1; k >= 0; k--)
        if (!s->rings[k] && s->done[k] < s->steps[k].rows &&
            (best < 0 ||
             (int64_t)s->done[k] * s->steps[best].rows < (int64_t)s->done[best] * s->steps[k].rows))
            best = k;
    return best;
}

static bool link_inputs(scheduler *s, const tk_plan *plan, int k)
{
    const tk_step *step = &s->steps[k];
    for (int i = 0; i < 2; i++) {
        s->sources[k][i] = -1;
        for (int earlier = 0; earlier < k; earlier++) {
            const tk_step *source = &s->steps[earlier];
            if (source->output != step->inputs[i])
                continue;
            if (tk_step_input_row_bytes(step, i) * (size_t)source->rows !=
                plan->buffers[source->output].bytes)
                return false;
            s->sources[k][i] = earlier;
        }
    }
    return true;
}

bool tk_stage_schedule(tk_pool *pool, const tk_plan *plan, const int *last_readers, const tk_needs *needs,
                       tk_stage *stage, int32_t *rings)
{
    scheduler s = {.steps = plan->steps + stage->first, .count = stage->count, .rings = rings};
    int64_t rows = 0;
    for (int k = 0; k < s.count; k++) {
        const tk_step *step = &s.steps[k];
        rings[k] = last_readers[step->output] < stage->first + s.count;
        rows += step->rows;
        if (s.count > 1 && (step->rows < 2 || !tk_step_input_row_bytes(step, 0) || !link_inputs(&s, plan, k)))
            return false;
    }
    if (s.count == 1 || rows > MOST_TURNS)
        return s.count == 1;
    s.needs = needs + stage->first;
    s.turns = TK_NEW(pool, uint8_t, rows);
    for (int k; (k = next_to_pull(&s)) >= 0;)
        take_turn(&s, k);
    stage->turns = s.turns;
    stage->turn_count = s.turn_count;
    return true;
}
