/* Trades time for memory. Running steps in stages shrinks the tensors between them to a few rows, and costs a
 * call for each row; on a core with caches, also the weights and code that the other steps push out. */
#include "compiler/emit/codes.h"

#include "base/numbers.h"
#include "compiler/emit/state.h"

#include <math.h>

enum { ALIGNMENT = 4, MOST_BUDGETS = 64, SMALL_SCRATCH_BYTES = 2048 };
/* With no limit on RAM, the best plan has the least cycles * RAM^this: half the RAM is worth 11% more time.
 */
static const double WEIGHT_OF_RAM = 0.15;

typedef struct {
    size_t bytes; /* all that is alive while the stage runs; 0 if there is no such stage */
    double extra_cycles;
} stage_cost;

typedef struct {
    tk_program program;
    double cycles;
} candidate;

typedef struct {
    tk_pool *pool;
    const tk_plan *plan;
    const tk_compile_options *options;
    int *last_readers;
    size_t *alive_before; /* by step: the bytes of earlier buffers that it or a later step needs */
    bool *starts_buffer;  /* by step */
    int candidate_count;
    candidate *candidates;
} chooser;

static void find_lifetimes(chooser *c)
{
    const tk_plan *plan = c->plan;
    c->last_readers = tk_plan_last_readers(c->pool, plan);
    c->alive_before = TK_NEW(c->pool, size_t, plan->step_count + 1);
    c->starts_buffer = TK_NEW(c->pool, bool, plan->step_count);
    bool *started = TK_NEW(c->pool, bool, plan->buffer_count);
    for (int k = -1; k < plan->step_count; k++) {
        int buffer = k < 0 ? plan->input : plan->steps[k].output;
        for (int later = k + 1; later <= c->last_readers[buffer] && !started[buffer]; later++)
            c->alive_before[later] += tk_buffer_arena_bytes(&plan->buffers[buffer]);
        if (k >= 0)
            c->starts_buffer[k] = !started[buffer];
        started[buffer] = true;
    }
}

static stage_cost cost_of_stage(const chooser *c, const tk_code *codes, const tk_needs *needs, int first,
                                int count)
{
    tk_pool turns = {0};
    int32_t rings[TK_LONGEST_STAGE];
    tk_stage stage = {first, count};
    bool possible = tk_stage_schedule(&turns, c->plan, c->last_readers, needs, &stage, rings);
    size_t saved = possible ? tk_stage_overlap(c->plan, c->last_readers, needs, &stage).saved_bytes : 0;
    tk_pool_free(&turns);
    if (!possible)
        return (stage_cost){0};
    stage_cost cost = {c->alive_before[first]};
    size_t scratch = 0, data = 0, code = 0;
    double data_reads = 0, code_reads = 0;
    for (int k = first; k < first + count; k++) {
        const tk_step *step = &c->plan->steps[k];
        size_t bytes = c->starts_buffer[k] ? tk_buffer_arena_bytes(&c->plan->buffers[step->output]) : 0;
        cost.bytes += rings[k - first] ? bytes / (size_t)step->rows * (size_t)rings[k - first] : bytes;
        scratch = TK_MAX(scratch, codes[k].scratch_bytes);
        if (count == 1)
            break;
        double turn_count = (double)step->rows / codes[k].rows_at_once;
        cost.extra_cycles += turn_count * (codes[k].turn_cycles + 80.0 +
                                           6.0 * step->shape.dims[TK_MAX(step->shape.rank, 1) - 1]);
        data += codes[k].data_bytes;
        code += codes[k].code_bytes;
        data_reads +=
            (double)codes[k].data_bytes * (codes[k].data_bytes > TK_USABLE_CACHE_BYTES ? 0 : turn_count);
        code_reads += (double)codes[k].code_bytes * turn_count;
    }
    if (c->options->target->dual_issue)
        cost.extra_cycles += TK_CYCLES_PER_MISSED_BYTE * ((data > TK_USABLE_CACHE_BYTES ? data_reads : 0) +
                                                          (code > TK_USABLE_CACHE_BYTES ? code_reads : 0));
    cost.bytes = TK_MAX(cost.bytes + scratch - saved, 1);
    return cost;
}

/* The cheapest way to cut the steps into stages that each need under `budget`. Returns the most that one of
 * them needs, or 0 if there is no way. */
static size_t cut_into_stages(tk_pool *pool, int steps, const stage_cost *costs, size_t budget, int *sizes,
                              double *cycles)
{
    double *rest = TK_NEW(pool, double, steps + 1);
    int *best_size = TK_NEW(pool, int, steps);
    for (int first = steps - 1; first >= 0; first--) {
        rest[first] = INFINITY;
        for (int count = 1; count <= TK_MIN(TK_LONGEST_STAGE, steps - first); count++) {
            const stage_cost *cost = &costs[first * TK_LONGEST_STAGE + count - 1];
            if (cost->bytes && cost->bytes < budget &&
                cost->extra_cycles + rest[first + count] < rest[first]) {
                rest[first] = cost->extra_cycles + rest[first + count];
                best_size[first] = count;
            }
        }
    }
    size_t peak = 0;
    for (int first = 0; first < steps && isfinite(rest[0]); first += *sizes++) {
        *sizes = best_size[first];
        peak = TK_MAX(peak, costs[first * TK_LONGEST_STAGE + *sizes - 1].bytes);
    }
    *cycles += rest[0];
    return peak;
}

/* For one choice of kernels: the fastest plan, then the fastest that needs less RAM, and so on. */
static void add_candidates(chooser *c, tk_code *codes)
{
    int steps = c->plan->step_count, *sizes = TK_NEW(c->pool, int, steps);
    const tk_code_totals totals = tk_codes_total(c->plan, codes);
    const candidate base = {
        {c->plan, *c->options, codes, .data_bytes = totals.data_bytes, .flash_bytes = totals.flash_bytes},
        totals.cycles};
    tk_needs *needs = TK_NEW(c->pool, tk_needs, steps);
    for (int k = 0; k < steps; k++)
        needs[k] = (tk_needs){codes[k].scratch_bytes, codes[k].rows_at_once, codes[k].order};
    size_t budget = SIZE_MAX;
    stage_cost *costs = TK_NEW(c->pool, stage_cost, steps * TK_LONGEST_STAGE), *cost = costs;
    for (int first = 0; first < steps; cost = costs + ++first * TK_LONGEST_STAGE)
        for (int count = 1; count <= TK_MIN(TK_LONGEST_STAGE, steps - first); count++)
            *cost++ = cost_of_stage(c, codes, needs, first, count);
    for (int tried = 0; tried < MOST_BUDGETS; tried++) {
        candidate next = base;
        tk_program *program = &next.program;
        if (!(budget = cut_into_stages(c->pool, steps, costs, budget, sizes, &next.cycles)))
            return;
        program->layout = tk_plan_lay_out(c->pool, c->plan, sizes, needs, ALIGNMENT);
        program->ram_bytes = program->layout.bytes + tk_state_ram_bytes(c->plan) + TK_STACK_BYTES;
        for (int n = 0; n < program->layout.stage_count; n++)
            program->flash_bytes += (size_t)program->layout.stages[n].turn_count;
        *TK_APPEND(c->pool, c->candidates, c->candidate_count) = next;
    }
}

/* The usual kernels; then large ones too, again and again without those that needed the most scratch. */
static void add_kernel_choices(chooser *c, bool saves_ram)
{
    const tk_savings savings = {.saves_ram = saves_ram, .spends_ram = c->options->max_ram && !saves_ram};
    tk_code *codes = tk_codes_make(c->pool, c->plan, c->options->target, savings), *larger;
    tk_large_codes large = tk_codes_make_large(c->pool, c->plan, c->options->target, savings);
    codes = tk_codes_shrink(c->pool, c->plan, c->options, savings, codes, &large);
    add_candidates(c, codes);
    for (size_t scratch = SIZE_MAX; scratch > SMALL_SCRATCH_BYTES; scratch = scratch * 3 / 4) {
        if (!(larger = tk_codes_enlarge(c->pool, c->plan, c->options, codes, large, &scratch)))
            return;
        add_candidates(c, larger);
    }
}

static bool fits(size_t bytes, size_t limit)
{
    return !limit || bytes <= limit;
}

static double cost_of(const chooser *c, const candidate *each)
{
    return each->cycles * (c->options->max_ram ? 1 : pow((double)each->program.ram_bytes, WEIGHT_OF_RAM));
}

static const candidate *pick(const chooser *c)
{
    const candidate *best = NULL;
    for (const candidate *each = c->candidates; each < c->candidates + c->candidate_count; each++)
        if (fits(each->program.ram_bytes, c->options->max_ram) &&
            fits(each->program.flash_bytes, c->options->max_flash) &&
            (!best || cost_of(c, each) < cost_of(c, best)))
            best = each;
    return best;
}

static bool say_least(const chooser *c, tk_error *error)
{
    size_t ram = SIZE_MAX, flash = SIZE_MAX;
    for (int i = 0; i < c->candidate_count; i++) {
        const tk_program *program = &c->candidates[i].program;
        flash = TK_MIN(flash, program->flash_bytes);
        if (fits(program->flash_bytes, c->options->max_flash))
            ram = TK_MIN(ram, program->ram_bytes);
    }
    if (ram == SIZE_MAX)
        return tk_fail(error, "the model does not fit in %zu bytes of flash; the least is %zu",
                       c->options->max_flash, flash);
    return tk_fail(error, "the model does not fit in %zu bytes of RAM; the least is %zu", c->options->max_ram,
                   ram);
}

bool tk_program_choose(tk_pool *pool, const tk_graph *graph, const tk_compile_options *options,
                       tk_program *program, tk_error *error)
{
    tk_plan *plan = TK_NEW(pool, tk_plan, 1);
    tk_pool_adopt(pool, &plan->graph.pool);
    if (!tk_plan_build(graph, 0, plan, error))
        return false;
    chooser c = {pool, plan, options};
    find_lifetimes(&c);
    if (options->target->offer)
        add_kernel_choices(&c, false);
    if (options->target->offer && (options->max_ram || options->max_flash))
        add_kernel_choices(&c, true);
    if (!pick(&c))
        add_candidates(&c, tk_codes_make(pool, plan, NULL, (tk_savings){0}));
    const candidate *best = pick(&c);
    if (!best)
        return say_least(&c, error);
    *program = best->program;
    return true;
}
