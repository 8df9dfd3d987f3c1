/* Folds tables and 2x2 max pools into the step before them. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/step.h"

void tk_plan_drop_unused(tk_plan *plan)
{
    bool *needed = TK_NEW(&plan->graph.pool, bool, plan->buffer_count);
    for (int i = 0; i < plan->buffer_count; i++)
        needed[i] = i == plan->output || plan->buffers[i].state == TK_VARIABLE;
    for (int k = plan->step_count - 1; k >= 0; k--) {
        tk_step *step = &plan->steps[k];
        if (step->output != TK_NO_BUFFER && !needed[step->output])
            step->output = TK_NO_BUFFER;
        for (int i = 0; i < 2 && step->output != TK_NO_BUFFER && step->inputs[i] != TK_NO_BUFFER; i++)
            needed[step->inputs[i]] = true;
    }
    int count = 0;
    for (int k = 0; k < plan->step_count; k++)
        if (plan->steps[k].output != TK_NO_BUFFER)
            plan->steps[count++] = plan->steps[k];
    plan->step_count = count;
}

/* Makes `finish` go on through `next`. */
static void append_finish(tk_pool *pool, tk_finish *finish, const tk_finish *next)
{
    if (!finish->table) {
        finish->low = tk_clamp(finish->low, next->low, next->high);
        finish->high = tk_clamp(finish->high, next->low, next->high);
        finish->table = next->table;
        return;
    }
    int8_t *table = TK_NEW(pool, int8_t, 256);
    for (int i = 0; i < 256; i++)
        table[i] = tk_finish_value(next, finish->table[i]);
    finish->table = table;
}

static bool never_falls(const tk_step *step)
{
    const tk_conv *conv = &step->layer.conv;
    for (int value = conv->finish.low; conv->finish.table && value < conv->finish.high; value++)
        if (conv->finish.table[(uint8_t)value] > conv->finish.table[(uint8_t)(value + 1)])
            return false;
    for (int channel = 0; channel < conv->window.out_c; channel++)
        if (!tk_step_is_monotone(step, channel, conv->factors[channel]))
            return false;
    return true;
}

/* The largest sum gives the largest byte, so three of four need no rescaling. */
static bool fuse_pool(tk_pool *pool, tk_step *step, const tk_step *next)
{
    tk_window *window = &step->layer.conv.window;
    const tk_window *w = &next->layer.pool.window;
    if (step->kind != TK_STEP_CONV || next->kind != TK_STEP_POOL || next->layer.pool.averages ||
        window->pool > 1 || w->kernel_h != 2 || w->kernel_w != 2 || w->stride_h != 2 || w->stride_w != 2 ||
        tk_window_pads(w) || w->in_h != window->out_h || w->in_w != window->out_w ||
        w->in_c != window->out_c || !never_falls(step))
        return false;
    window->pool = 2;
    window->out_h = w->out_h;
    window->out_w = w->out_w;
    step->rows = next->rows;
    step->shape = next->shape;
    append_finish(pool, &step->layer.conv.finish, &next->layer.pool.finish);
    return true;
}

static bool fuse_table(tk_pool *pool, tk_step *step, const tk_step *next)
{
    tk_finish *finish = tk_step_finish(step);
    if (!finish || finish->high > INT8_MAX || next->kind != TK_STEP_LOOKUP ||
        next->layer.lookup.entry_bytes != 1)
        return false;
    append_finish(pool, finish, &(tk_finish){0, INT8_MIN, INT8_MAX, next->layer.lookup.table});
    return true;
}

void tk_plan_fuse(tk_plan *plan)
{
    tk_pool *pool = &plan->graph.pool;
    tk_step **readers = tk_plan_sole_readers(plan);
    for (tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        while (step->output != TK_NO_BUFFER && readers[step->output]) {
            tk_step *next = readers[step->output];
            if (!fuse_table(pool, step, next) && !fuse_pool(pool, step, next))
                break;
            step->title = tk_pool_printf(pool, "%s + %s", step->title, next->title);
            step->output = next->output;
            next->output = TK_NO_BUFFER;
        }
    tk_plan_drop_unused(plan);
}
