#include "compiler/emit/codes.h"

#include "base/numbers.h"
#include "compiler/emit/state.h"

#include <math.h>

enum { SHARED_CODE_BYTES = 1024, TURNS_ALLOWANCE = 1024 };
enum { MUCH_SCRATCH_BYTES = 8 << 10 }; /* a kernel that needs so much is also tried in its leaner form */
/* Without --max-flash, a program may grow to this many times its constants, and this many bytes more. */
enum { GROWTH_PERCENT = 135, GROWTH_BYTES = 96 << 10 };
/* Nor does it grow where 1% more flash would save less than this many percent of the time. */
static const double WEIGHT_OF_FLASH = 0.05;
static const double WORTH_ENLARGING = 0.96;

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

/* The cycles that each further byte of flash saves; 0 if the change is not worth making. */
static double gain_of(const tk_code *now, const tk_code *large)
{
    if (large->cycles > WORTH_ENLARGING * now->cycles)
        return 0;
    return (now->cycles - large->cycles) / fmax(flash_of(large) - flash_of(now), 1);
}

tk_large_codes tk_codes_make_large(tk_pool *pool, const tk_plan *plan, const tk_target *target,
                                   tk_savings savings)
{
    tk_large_codes large = {0};
    for (int k = 0; k < plan->step_count && target->large_offers; k++)
        for (tk_offer *const *offer = target->large_offers; *offer; offer++)
            for (tk_savings asked = savings;; asked = (tk_savings){.saves_ram = true}) {
                tk_code code = empty_code(pool, k);
                if (!(*offer)(target, &plan->steps[k], asked, &code))
                    break;
                *TK_APPEND(pool, large.codes, large.count) = code;
                if (asked.saves_ram || code.scratch_bytes < MUCH_SCRATCH_BYTES)
                    break;
            }
    return large;
}

tk_code *tk_codes_shrink(tk_pool *pool, const tk_plan *plan, const tk_compile_options *options,
                         tk_savings savings, tk_code *codes, tk_large_codes *large)
{
    if (!options->max_flash ||
        tk_codes_total(plan, codes).flash_bytes + TURNS_ALLOWANCE <= options->max_flash)
        return codes;
    savings.saves_flash = true;
    const tk_code *small = tk_codes_make(pool, plan, options->target, savings);
    tk_code *least = tk_codes_make(pool, plan, NULL, savings);
    for (int k = 0; k < plan->step_count; k++) {
        const tk_code tuned[] = {small[k], codes[k]};
        for (int i = 0; i < TK_COUNT(tuned); i++)
            if (flash_of(&tuned[i]) <= flash_of(&least[k]))
                least[k] = tuned[i];
            else
                *TK_APPEND(pool, large->codes, large->count) = tuned[i];
    }
    return least;
}

tk_code *tk_codes_enlarge(tk_pool *pool, const tk_plan *plan, const tk_compile_options *options,
                          const tk_code *codes, tk_large_codes large, size_t *most_scratch)
{
    const tk_code_totals totals = tk_codes_total(plan, codes);
    const size_t limit =
        options->max_flash ? options->max_flash : totals.data_bytes * GROWTH_PERCENT / 100 + GROWTH_BYTES;
    const double least_gain =
        options->max_flash ? 0 : WEIGHT_OF_FLASH * totals.cycles / (double)totals.flash_bytes;
    const size_t scratch_limit = *most_scratch;
    double room = (double)limit - (double)(totals.flash_bytes + TURNS_ALLOWANCE);
    tk_code *result = NULL;
    for (*most_scratch = 0;;) {
        const tk_code *best = NULL;
        double best_gain = least_gain;
        for (int i = 0; i < large.count; i++) {
            const tk_code *each = &large.codes[i], *now = &(result ? result : codes)[each->number];
            if (flash_of(each) - flash_of(now) <= room && each->scratch_bytes <= scratch_limit &&
                gain_of(now, each) > best_gain) {
                best = each;
                best_gain = gain_of(now, each);
            }
        }
        if (!best)
            return result;
        result = result ? result : tk_pool_copy(pool, codes, (size_t)plan->step_count * sizeof *codes);
        room -= flash_of(best) - flash_of(&result[best->number]);
        result[best->number] = *best;
        *most_scratch = TK_MAX(*most_scratch, best->scratch_bytes);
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
