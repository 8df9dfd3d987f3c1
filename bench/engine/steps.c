/* bench_steps MODEL: the shortest time of each step of a model, and of opening it. */
#include "engine/steps.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "base/random.h"
#include "compiler/plan/step.h"

#include <stdio.h>

enum { OPENINGS = 20, RUNS = 300 };

static void print_step(const tk_step *step, double seconds)
{
    const tk_window *w = tk_step_window(step);
    printf("%8.2f us %6.1f MAC/ns  %-28s", seconds * 1e6,
           (double)tk_step_multiply_adds(step) / seconds * 1e-9, step->title);
    for (int axis = 0; axis < step->shape.rank; axis++)
        printf("%c%d", axis ? 'x' : ' ', step->shape.dims[axis]);
    if (w)
        printf(" from %d channels, window %dx%d, stride %d", w->in_c, w->kernel_h, w->kernel_w, w->stride_w);
    putchar('\n');
}

static void time_steps(const tk_model *model)
{
    tk_pool pool = {0};
    tk_random random = {1};
    const tk_plan *plan = tk_model_plan(model);
    int8_t *workspace = tk_pool_alloc(&pool, plan->description.workspace_bytes, 1);
    double *best = TK_NEW(&pool, double, plan->step_count), total = 0;
    for (size_t i = 0; i < plan->description.workspace_bytes; i++)
        workspace[i] = (int8_t)tk_random_bits(&random);
    for (int run = 0; run < RUNS; run++)
        for (int k = 0; k < plan->step_count; k++) {
            const double start = tk_seconds();
            tk_model_run_step(model, k, workspace, NULL);
            const double taken = tk_seconds() - start;
            best[k] = run ? TK_MIN(best[k], taken) : taken;
        }
    for (int k = 0; k < plan->step_count; total += best[k++])
        print_step(&plan->steps[k], best[k]);
    printf("%8.2f us in all, on %s\n", total * 1e6, plan->description.kernels);
    tk_pool_free(&pool);
}

int main(int argc, char **argv)
{
    tk_error error = {"usage: bench_steps MODEL.tflite"};
    tk_model *model = NULL;
    double opening = INFINITY;
    for (int i = 0; i < OPENINGS && argc == 2; i++) {
        tk_model_close(model);
        const double start = tk_seconds();
        model = tk_model_open(argv[1], &error);
        opening = fmin(opening, tk_seconds() - start);
    }
    if (!model) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    time_steps(model);
    printf("%8.2f us to open\n", opening * 1e6);
    tk_model_close(model);
    return 0;
}
