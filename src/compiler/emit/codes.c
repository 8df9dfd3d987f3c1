#include "compiler/emit/codes.h"

#include "compiler/emit/state.h"

enum { SHARED_CODE_BYTES = 1024, TURNS_ALLOWANCE = 1024 };
/* Without --max-flash, a program may grow to this many times its constants, and this many bytes more. */
enum { GROWTH_PERCENT = 135, GROWTH_BYTES = 72 << 10 };
static const double WORTH_ENLARGING = 0.93;

static tk_code empty_code(tk_pool *pool, int number)
{
    return (tk_code){.number = number, .data = {pool}, .definitions = {pool}, .rows_at_once = 1};
}

tk_code *tk_codes_make(tk_pool *pool, const tk_plan *plan, const tk_target *target, tk_savings savings)
{
    tk_code *codes = TK_NEW(pool, tk_code, plan->step_count);
    for (int k = 0; k < plan->step_count; k++) {
        codes[k] = empty_code(pool, k);
        if (!target || !target->offer(target, &plan->steps[k], savings, &codes[k]))
            tk_code_plain(&codes[k], &plan->steps[k]);
    }
    return codes;
}

static double flash_of(const tk_code *code)
{
    return (double)(code->data_bytes + code->code_bytes);
}

tk_code *tk_codes_enlarge(tk_pool *pool, const tk_plan *plan, const tk_compile_options *options,
                          tk_savings savings, const tk_code *codes)
{
    const tk_target *target = options->target;
    tk_code_totals totals = tk_codes_total(plan, codes);
    size_t limit =
        options->max_flash ? options->max_flash : totals.data_bytes * GROWTH_PERCENT / 100 + GROWTH_BYTES;
    double room = (double)limit - (double)(totals.flash_bytes + TURNS_ALLOWANCE);
    tk_code *large = TK_NEW(pool, tk_code, plan->step_count), *result = NULL;
    for (int k = 0; k < plan->step_count && target->large_offer && room > 0; k++) {
        large[k] = empty_code(pool, k);
        if (!target->large_offer(target, &plan->steps[k], savings, &large[k]) ||
            large[k].cycles > WORTH_ENLARGING * codes[k].cycles)
            large[k].kernel = NULL;
    }
    for (;;) {
        int best = -1;
        double best_rate = 0;
        for (int k = 0; k < plan->step_count; k++) {
            double rate = (codes[k].cycles - large[k].cycles) / flash_of(&large[k]);
            if (large[k].kernel && flash_of(&large[k]) - flash_of(&codes[k]) <= room && rate > best_rate) {
                best = k;
                best_rate = rate;
            }
        }
        if (best < 0)
            return result;
        result = result ? result : tk_pool_copy(pool, codes, (size_t)plan->step_count * sizeof *codes);
        room -= flash_of(&large[best]) - flash_of(&codes[best]);
        result[best] = large[best];
        large[best].kernel = NULL;
    }
}

tk_code_totals tk_codes_total(const tk_plan *plan, const tk_code *codes)
{
    tk_pool pool = {0};
    const tk_code reset = tk_state_reset(&pool, plan);
    tk_pool_free(&pool);
    tk_code_totals totals = {reset.data_bytes, SHARED_CODE_BYTES + reset.code_bytes};
    for (int k = 0; k < plan->step_count; k++) {
        totals.data_bytes += codes[k].data_bytes;
        totals.flash_bytes += codes[k].code_bytes;
        totals.cycles += codes[k].cycles;
    }
    for (int i = 0; i < plan->buffer_count; i++)
        totals.data_bytes += plan->buffers[i].data ? plan->buffers[i].bytes : 0;
    totals.flash_bytes += totals.data_bytes;
    return totals;
}
