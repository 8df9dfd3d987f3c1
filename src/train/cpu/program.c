/* A network as a list of steps, and the passes over it. */
#include "train/cpu/product.h"

#include <sys/mman.h>

struct tk_backend_program {
    const tk_network *network;
    tk_cpu_step *steps;
    tk_pass *passes;
    int workers, threads;
    tk_mode mode;
    float *rounded;
};

static const tk_cpu_step_kind *const kinds[TK_LAYER_KINDS] = {
    [TK_LAYER_CONV] = &tk_cpu_step_conv,
    [TK_LAYER_DEPTHWISE] = &tk_cpu_step_depthwise,
    [TK_LAYER_MAX_POOL] = &tk_cpu_step_max_pool,
    [TK_LAYER_AVERAGE_POOL] = &tk_cpu_step_average_pool,
    [TK_LAYER_GLOBAL_MAX] = &tk_cpu_step_max_pool,
    [TK_LAYER_GLOBAL_MEAN] = &tk_cpu_step_average_pool,
    [TK_LAYER_FLATTEN] = &tk_cpu_step_flatten,
    [TK_LAYER_DROPOUT] = &tk_cpu_step_dropout,
    [TK_LAYER_ADD] = &tk_cpu_step_add,
    [TK_LAYER_SLICE] = &tk_cpu_step_slice,
    [TK_LAYER_CONCAT] = &tk_cpu_step_concat,
    [TK_LAYER_UPSAMPLE] = &tk_cpu_step_upsample,
};

static int count_readers(const tk_network *network, int layer, int from)
{
    int readers = 0;
    for (int i = from; i < network->layer_count; i++) {
        const tk_layer_spec *spec = &network->layers[i].spec;
        readers += (spec->input == layer) + (tk_layer_input_count(spec) == 2 && spec->other == layer);
    }
    return readers;
}

static bool pools_convolution(const tk_network *network, int index)
{
    const tk_layer_spec *pool = &network->layers[index].spec, *conv = &network->layers[pool->input].spec;
    return pool->kind == TK_LAYER_MAX_POOL && pool->height == 2 && pool->width == 2 && pool->stride == 2 &&
           pool->input == index - 1 && conv->kind == TK_LAYER_CONV && !conv->norm &&
           conv->activation <= TK_RELU6 && count_readers(network, index - 1, index) == 1;
}

static void describe_step(const tk_network *network, tk_cpu_step *steps, int index, int groups)
{
    const tk_layer *shape = &network->layers[index];
    tk_cpu_step *step = &steps[index];
    *step = (tk_cpu_step){.index = index,
                          .pooled = pools_convolution(network, index),
                          .channels = shape->channels,
                          .groups = groups,
                          .height = shape->height,
                          .width = shape->width};
    step->length = groups * shape->height * shape->width;
    step->stride = spread(step->length);
    step->layer = shape - step->pooled;
    const tk_layer_spec *spec = &step->layer->spec;
    step->kind = kinds[spec->kind];
    if (step->pooled)
        steps[index - 1].kind = NULL;
    for (int i = 0; i < tk_layer_input_count(spec); i++) {
        int input = i ? spec->other : spec->input;
        step->inputs[i] = &steps[input];
        step->adds[i] = count_readers(network, input, index + 1) > 0 || (i && spec->other == spec->input);
    }
}

/* A pass walks through far more memory than the processor can map in small pages. */
static vec *allocate_large(tk_pool *pool, size_t count)
{
    const size_t huge_page = 2 << 20, bytes = count * sizeof(vec);
    char *memory = tk_pool_alloc(pool, bytes + huge_page, 1);
    memory += -(uintptr_t)memory % huge_page;
    madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
    return (vec *)memory;
}

static tk_backend_program *open_program(tk_pool *pool, const tk_network *network, int pictures, int workers,
                                        int threads)
{
    int count = network->layer_count;
    tk_backend_program *program = TK_NEW(pool, tk_backend_program, 1);
    tk_cpu_step *steps = TK_NEW(pool, tk_cpu_step, count);
    *program = (tk_backend_program){network, steps, TK_NEW(pool, tk_pass, workers), workers, threads};
    int parts = TK_CEIL_DIV(threads, workers);
    program->rounded = TK_NEW(pool, float, network->weight_count);
    for (int i = 0; i < count; i++)
        describe_step(network, steps, i, pictures / LANES);
    size_t scratch = 0, moments = 0;
    for (tk_cpu_step *step = steps; step < steps + count; step++) {
        if (step->kind && step->kind->prepare)
            step->kind->prepare(pool, step);
        scratch = TK_MAX(scratch, step->scratch_size + parts * step->own_scratch_size);
        step->moments = moments;
        moments += step->layer->spec.norm ? 2 * (size_t)step->channels : 0;
    }
    size_t arena = tk_cpu_steps_place(steps, count);
    for (int i = 0; i < workers; i++) {
        vec *memory = allocate_large(pool, arena + scratch);
        program->passes[i] = (tk_pass){.mode = &program->mode,
                                       .moments = TK_NEW(pool, float, moments),
                                       .arena = memory,
                                       .scratch = memory + arena,
                                       .parts = parts};
    }
    return program;
}

/* Each output channel has its own scale, so rounding before a norm is folded in equals rounding after. */
static void round_kernel(const tk_slot *slot, const float *weights, float *rounded)
{
    for (size_t row = slot->start; row < slot->start + slot->count; row += (size_t)slot->columns) {
        float largest = 1e-30f;
        for (int i = 0; i < slot->columns; i++)
            largest = TK_MAX(largest, fabsf(weights[row + i]));
        for (int i = 0; i < slot->columns; i++)
            rounded[row + i] = rintf(weights[row + i] * (127 / largest)) * (largest / 127);
    }
}

static void load(tk_backend_program *program, const tk_mode *mode)
{
    const tk_network *network = program->network;
    const float *kernels = mode->grids ? program->rounded : mode->weights;
    program->mode = *mode;
    for (int i = 0; mode->grids && i < network->slot_count; i++)
        if (network->slots[i].role == TK_ROLE_KERNEL)
            round_kernel(&network->slots[i], mode->weights, program->rounded);
#pragma omp parallel for schedule(dynamic) num_threads(program->threads)
    for (int i = network->layer_count - 1; i > 0; i--) {
        tk_cpu_step *step = &program->steps[i];
        if (step->kind && step->kind->load)
            step->kind->load(step, kernels);
    }
    for (int i = 0; i < program->workers; i++)
        program->passes[i].kernels = kernels;
}

static void take_images(tk_pass *pass, const tk_cpu_step *step, const float *images)
{
    const tk_mode *mode = pass->mode;
    const tk_layer *layer = step->layer;
    int area = step->height * step->width, channels = step->channels;
    size_t size = tk_layer_values(layer);
    for (int group = 0; group < step->groups; group++, images += LANES * size)
        for (int i = 0; i < area; i++)
            for (int c = 0; c < channels; c++) {
                size_t at = (size_t)i * channels + c;
                vec value = {0};
                for (int lane = 0; lane < LANES; lane++)
                    value[lane] = images[lane * size + at];
                value = value * (mode->input_high - mode->input_low) + mode->input_low;
                if (layer->spec.norm)
                    value = (value - mode->weights[layer->mean + at]) * mode->weights[layer->scale + c];
                output_of(pass, step, c)[group * area + i] = value;
            }
}

/* The backward pass takes no notice of this rounding. */
static void round_output(tk_pass *pass, const tk_cpu_step *step, tk_grid grid)
{
    vec low = splat((float)(-128 - grid.zero_point)), high = splat((float)(127 - grid.zero_point));
    for (int c = 0; c < step->channels; c++) {
        vec *values = output_of(pass, step, c);
        for (int i = 0; i < step->length; i++) {
            vec level = smaller(high, larger(low, values[i] * (1 / grid.scale)));
            vec rounded = (level + ROUNDER - ROUNDER) * grid.scale;
            values[i] =
                step->pooled ? only_where(rounded != 0, with_corner(rounded, corner_of(values[i]))) : rounded;
        }
    }
}

static void run_part(tk_phase *phase, tk_pass pass, const tk_cpu_step *step)
{
    uint64_t setting = flush_tiny_numbers();
    phase(&pass, step);
    restore_tiny_numbers(setting);
}

/* The parts are OpenMP tasks, which the threads that wait for the workers pick up. How many there are changes
 * no result. */
static void run_phases(const tk_pass *pass, const tk_cpu_step *step, tk_phase *const *phases)
{
    enum { LEAST_WORK = 100000 }; /* vector operations, to be worth waking a thread for */
    size_t work = (step->layer->multiply_adds + 16 * tk_layer_values(step->layer)) * step->groups;
    tk_pass own = *pass;
    own.parts = (int)TK_CLAMP(work / LEAST_WORK, 1, (size_t)pass->parts);
    for (int i = 0; i < MOST_PHASES && phases[i]; i++) {
        tk_phase *phase = phases[i];
        for (own.part = own.parts - 1; own.part > 0; own.part--) {
#pragma omp task firstprivate(phase, own, step)
            run_part(phase, own, step);
        }
        phase(&own, step);
#pragma omp taskwait
    }
}

static void forward(tk_backend_program *program, int worker, const float *images, tk_random random,
                    float *logits, float *gradients)
{
    tk_pass *pass = &program->passes[worker];
    const tk_cpu_step *last = &program->steps[program->network->layer_count - 1];
    const tk_grid *grids = program->mode.grids;
    uint64_t setting = flush_tiny_numbers();
    pass->random = random;
    pass->gradients = gradients;
    take_images(pass, program->steps, images);
    for (const tk_cpu_step *step = program->steps + 1; step <= last; step++) {
        if (!step->kind)
            continue;
        run_phases(pass, step, step->kind->forward);
        if (grids && grids[step->index].scale > 0)
            round_output(pass, step, grids[step->index]);
    }
    for (int c = 0; c < last->channels; c++)
        for (int i = 0; i < last->groups * LANES; i++)
            logits[(size_t)i * last->channels + c] = output_of(pass, last, c)[i / LANES][i % LANES];
    restore_tiny_numbers(setting);
}

static void backward(tk_backend_program *program, int worker, const float *logit_gradients)
{
    tk_pass *pass = &program->passes[worker];
    const tk_cpu_step *last = &program->steps[program->network->layer_count - 1];
    uint64_t setting = flush_tiny_numbers();
    for (int c = 0; c < last->channels; c++)
        for (int i = 0; i < last->groups * LANES; i++)
            gradient_of(pass, last, c)[i / LANES][i % LANES] =
                logit_gradients[(size_t)i * last->channels + c];
    for (const tk_cpu_step *step = last; learns(pass, step); step--)
        if (step->kind)
            run_phases(pass, step, step->kind->backward);
    restore_tiny_numbers(setting);
}

#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

const tk_backend ISA(tk_backend) = {QUOTE(TK_ISA), open_program, load, forward, backward, tk_matrix_multiply};
