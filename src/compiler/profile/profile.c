#include "compiler/profile/profile.h"

#include "compiler/profile/emulator.h"

bool tk_profile_cost_within(const tk_graph *graph, const char *target, size_t max_flash, tk_cost *cost,
                            tk_error *error)
{
    tk_compile_options options = {tk_target_find(target, error), "model", .max_flash = max_flash};
    tk_pool pool = {0};
    tk_program program;
    tk_emulator *emulator;
    tk_run_cost run;
    bool ran = options.target && tk_program_choose(&pool, graph, &options, &program, error) &&
               (emulator = tk_emulator_open(&pool, &program, error)) &&
               tk_emulator_run(emulator, TK_NEW(&pool, char, program.plan->description.input_bytes),
                               TK_NEW(&pool, char, program.plan->description.output_bytes), &run, error);
    if (ran)
        *cost = (tk_cost){run.cycles, run.flash_bytes, run.ram_bytes};
    tk_pool_free(&pool);
    return ran;
}

bool tk_profile_cost(const tk_graph *graph, const char *target, tk_cost *cost, tk_error *error)
{
    return tk_profile_cost_within(graph, target, 0, cost, error);
}
