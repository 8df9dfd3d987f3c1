#include "engine/routine.h"

#include "compiler/plan/step.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#ifdef __aarch64__
#include <sys/auxv.h>
#endif

enum { MOST_SETS = 3 };

#define PLAIN_RUN(kind, kernel, ...)                                 \
    static void run_##kernel(const void *layer, const tk_call *call) \
    {                                                                \
        kernel(layer, call);                                         \
    }
TK_STEP_KINDS(PLAIN_RUN)

static tk_routine prepare_plain(tk_pool *pool, const tk_step *step)
{
#define PLAIN_ENTRY(kind, kernel, ...) [TK_STEP_##kind] = run_##kernel,
    static void (*const runs[])(const void *, const tk_call *) = {TK_STEP_KINDS(PLAIN_ENTRY)};
    tk_kernel_parameters *layer = tk_pool_copy(pool, &step->layer, sizeof *layer);
    if (step->kind == TK_STEP_CONV || step->kind == TK_STEP_DEPTHWISE)
        layer->conv.weights = tk_pool_copy(pool, layer->conv.weights, tk_step_weight_count(step));
    return (tk_routine){runs[step->kind], layer, tk_step_scratch_bytes(step)};
}

static const tk_kernel_set portable = {"portable", prepare_plain, tk_floats_128};

/* The fastest comes first. */
static int list_usable_sets(const tk_kernel_set **sets)
{
    int count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        sets[count++] = &tk_kernels_avx512_vnni;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[count++] = &tk_kernels_avx2;
#elif defined(__aarch64__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        sets[count++] = &tk_kernels_neon_dot;
    sets[count++] = &tk_kernels_neon;
#endif
    sets[count++] = &portable;
    return count;
}

const tk_kernel_set *tk_kernel_set_choose(tk_error *error)
{
    const tk_kernel_set *sets[MOST_SETS];
    const int count = list_usable_sets(sets);
    const char *wanted = getenv("TUSKER_KERNELS");
    char names[64];
    for (int i = 0, used = 0; i < count; i++) {
        if (!wanted || !*wanted || !strcasecmp(wanted, sets[i]->name))
            return sets[i];
        used += snprintf(names + used, sizeof names - (size_t)used, "%s%s", i ? ", " : "", sets[i]->name);
    }
    return tk_fail_null(error, "TUSKER_KERNELS asks for \"%s\", but this processor runs only: %s", wanted,
                        names);
}

tk_routine tk_routine_prepare(const tk_kernel_set *set, tk_pool *pool, const tk_step *step, bool fuses)
{
    tk_routine routine = set->prepare_floats(pool, step, fuses);
    if (!routine.run)
        routine = set->prepare(pool, step);
    return routine.run ? routine : prepare_plain(pool, step);
}
