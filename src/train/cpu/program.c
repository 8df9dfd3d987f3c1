/* A graph's layers as steps, and the passes over them. Step i runs forward at time i, and backward at time
 * 2 * count - 1 - i. */
#include "graph/arena.h"
#include "train/cpu/product.h"

#include <string.h>
#include <sys/mman.h>

struct tk_backend_program {
    const tk_trainable *trainable;
    tk_cpu_step *steps;
    tk_pass *passes;
    int workers, threads;
    tk_mode mode;
    float *rounded;
};

static const tk_cpu_step_kind *const kinds[TK_GRADIENTS] = {
    [TK_GRADIENT_NONE] = &ISA(tk_cpu_step_frozen),
    [TK_GRADIENT_CONVOLUTION] = &ISA(tk_cpu_step_conv),
    [TK_GRADIENT_DEPTHWISE] = &ISA(tk_cpu_step_depthwise),
    [TK_GRADIENT_MAXIMUM] = &ISA(tk_cpu_step_pool),
    [TK_GRADIENT_MEAN] = &ISA(tk_cpu_step_pool),
    [TK_GRADIENT_GATHER] = &ISA(tk_cpu_step_gather),
    [TK_GRADIENT_ELEMENTWISE] = &ISA(tk_cpu_step_elementwise),
    [TK_GRADIENT_DROPOUT] = &ISA(tk_cpu_step_dropout),
    [TK_GRADIENT_ACTIVATION] = &ISA(tk_cpu_step_activation),
};

static bool halves(const tk_window_axis *axis)
{
    return axis->kernel == 2 && axis->stride == 2 && axis->before + axis->after == 0;
}

static bool pools_convolution(const tk_layer *pool, int index, const int *readers)
{
    const tk_layer *conv = pool - 1;
    return pool->gradient == TK_GRADIENT_MAXIMUM && halves(&pool->rows) && halves(&pool->columns) &&
           *pool->inputs == index - 1 && conv->gradient == TK_GRADIENT_CONVOLUTION && !conv->norm &&
           conv->activation <= TK_RELU6 && readers[index - 1] == 1;
}

static bool has_three_taps(const tk_window_axis *axis)
{
    return axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1;
}

/* With fewer channels the transforms cost more than Winograd saves, and so do the tiles of a smaller picture.
 */
enum { WINOGRAD_CHANNELS = 24, WINOGRAD_SIDE = 4 };

static const tk_cpu_step_kind *kind_of(const tk_trainable *trainable, const tk_cpu_step *step)
{
    const tk_layer *layer = step->layer;
    if (layer->gradient == TK_GRADIENT_CONVOLUTION && layer->op->kind == TK_OP_CONV_2D && !step->pooled &&
        has_three_taps(&layer->rows) && has_three_taps(&layer->columns) &&
        TK_MIN(step->channels, trainable->layers[layer->inputs[0]].channels) >= WINOGRAD_CHANNELS &&
        TK_MIN(step->height, step->width) >= WINOGRAD_SIDE)
        return &ISA(tk_cpu_step_winograd);
    return kinds[layer->gradient];
}

static void describe_steps(tk_pool *pool, const tk_trainable *trainable, tk_cpu_step *steps, int groups)
{
    int count = trainable->layer_count, *readers = TK_NEW(pool, int, count),
        *later = TK_NEW(pool, int, count);
    for (int i = 0; i < trainable->graph.output_count; i++)
        later[trainable->outputs[i]] = ++readers[trainable->outputs[i]];
    for (const tk_layer *layer = trainable->layers; layer < trainable->layers + count; layer++)
        for (int i = 0; i < layer->input_count; i++)
            readers[layer->inputs[i]]++;
    for (int index = count - 1; index >= 0; index--) {
        const tk_layer *shape = &trainable->layers[index];
        bool pooled = index > 0 && pools_convolution(shape, index, readers);
        const tk_layer *layer = shape - pooled;
        tk_cpu_step *step = &steps[index];
        *step = (tk_cpu_step){.graph = &trainable->graph,
                              .layer = layer,
                              .index = index,
                              .tensor = shape->tensor,
                              .inputs = TK_NEW(pool, const tk_cpu_step *, layer->input_count),
                              .adds = TK_NEW(pool, bool, layer->input_count),
                              .pooled = pooled,
                              .channels = shape->channels,
                              .groups = groups,
                              .height = shape->height,
                              .width = shape->width,
                              .length = groups * shape->height * shape->width};
        step->stride = spread(step->length);
        step->kind = index > 0 && later[index] > 0 ? kind_of(trainable, step) : NULL;
        for (int i = 0; step->kind && i < layer->input_count; i++) {
            step->inputs[i] = &steps[layer->inputs[i]];
            step->adds[i] = later[layer->inputs[i]]++ > 0;
        }
    }
}

/* Each buffer in turn takes the lowest place that is free for its lifetime, so a gradient mostly lands on an
 * output that was just read and is still in the cache. Returns the arena's size. */
static size_t place_buffers(const tk_trainable *trainable, tk_cpu_step *steps)
{
    tk_pool pool = {0};
    int count = trainable->layer_count, end = 2 * count - 1, listed = 0;
    int *dies = TK_NEW(&pool, int, count), *gradient_listed = TK_NEW(&pool, int, count);
    tk_block *blocks = TK_NEW(&pool, tk_block, 3 * count);
    size_t **places = TK_NEW(&pool, size_t *, 3 * count);
#define LIST(step, buffer, first, last) \
    (places[listed] = &(step)->buffer,  \
     blocks[listed++] = (tk_block){(size_t)(step)->channels * (step)->stride, first, last})
    for (int i = 0; i < trainable->graph.output_count; i++)
        dies[trainable->outputs[i]] = count - 1;
    for (int i = 0; i < count; i++)
        for (int k = 0; steps[i].kind && k < steps[i].layer->input_count; k++)
            dies[steps[i].inputs[k]->index] =
                TK_MAX(dies[steps[i].inputs[k]->index], steps[i].rereads_input ? end - i : i);
    for (int i = 0; i < count; i++) {
        if (i == 0 || steps[i].kind)
            LIST(&steps[i], output, i, TK_MAX(dies[i], steps[i].rereads_output ? end - i : i));
        if (steps[i].has_raw)
            LIST(&steps[i], raw, i, end - i);
    }
    for (int i = 0; i < trainable->graph.output_count; i++)
        gradient_listed[trainable->outputs[i]] = true,
        LIST(&steps[trainable->outputs[i]], gradient, count, end - trainable->outputs[i]);
    for (int i = count - 1; i > 0; i--)
        for (int k = 0; steps[i].kind && k < steps[i].layer->input_count; k++) {
            int input = steps[i].inputs[k]->index;
            if (input > 0 && !gradient_listed[input]++)
                LIST(&steps[input], gradient, end - i, end - input);
        }
#undef LIST
    size_t arena = tk_arena_pack_in_order(&pool, blocks, listed);
    for (int i = 0; i < listed; i++)
        *places[i] = blocks[i].offset;
    tk_pool_free(&pool);
    return arena;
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

static tk_backend_program *open_program(tk_pool *pool, const tk_trainable *trainable, int pictures,
                                        int workers, int threads)
{
    int count = trainable->layer_count;
    tk_backend_program *program = TK_NEW(pool, tk_backend_program, 1);
    tk_cpu_step *steps = TK_NEW(pool, tk_cpu_step, count);
    *program = (tk_backend_program){trainable, steps, TK_NEW(pool, tk_pass, workers), workers, threads};
    int parts = TK_CEIL_DIV(threads, workers);
    program->rounded = TK_NEW(pool, float, trainable->weight_count);
    describe_steps(pool, trainable, steps, pictures / LANES);
    size_t scratch = 0, moments = 0;
    for (tk_cpu_step *step = steps; step < steps + count; step++) {
        if (step->kind && step->kind->prepare)
            step->kind->prepare(pool, step);
        scratch = TK_MAX(scratch, step->scratch_size + parts * step->own_scratch_size);
        step->moments = moments;
        moments += step->layer->norm ? 2 * (size_t)step->channels : 0;
    }
    size_t arena = place_buffers(trainable, steps);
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
    const tk_trainable *trainable = program->trainable;
    const float *kernels = mode->grids ? program->rounded : mode->weights;
    program->mode = *mode;
    program->mode.frozen = TK_MAX(mode->frozen, trainable->frozen);
    for (int i = 0; mode->grids && i < trainable->slot_count; i++)
        if (trainable->slots[i].role == TK_ROLE_KERNEL)
            round_kernel(&trainable->slots[i], mode->weights, program->rounded);
#pragma omp parallel for schedule(dynamic) num_threads(program->threads)
    for (int i = trainable->layer_count - 1; i > 0; i--) {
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
    float gain = mode->input_high - mode->input_low, low = mode->input_low;
    for (int group = 0; group < step->groups; group++, images += LANES * size)
        for (size_t first = 0, c = 0, pixel = (size_t)group * area; first < size; first += LANES) {
            vec block[LANES];
            size_t count = TK_MIN(size - first, LANES);
            for (int lane = 0; lane < LANES; lane++)
                if (count == LANES)
                    memcpy(&block[lane], images + lane * size + first, sizeof(vec));
                else
                    block[lane] = splat(0),
                    memcpy(&block[lane], images + lane * size + first, count * sizeof(float));
            transpose(block);
            for (size_t i = 0; i < count; i++) {
                vec value = block[i] * gain + low;
                if (layer->norm)
                    value =
                        (value - mode->weights[layer->mean + first + i]) * mode->weights[layer->scale + c];
                output_of(pass, step, (int)c)[pixel] = value;
                if (++c == (size_t)channels)
                    c = 0, pixel++;
            }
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
    const tk_cpu_step *last = &program->steps[program->trainable->layer_count - 1];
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
    for (int picture = 0; picture < last->groups * LANES; picture++)
        for (int i = 0; i < program->trainable->graph.output_count; i++) {
            const tk_cpu_step *output = &program->steps[program->trainable->outputs[i]];
            logits += take_picture(output, output_of(pass, output, 0), picture, logits);
        }
    restore_tiny_numbers(setting);
}

static void backward(tk_backend_program *program, int worker, const float *logit_gradients)
{
    tk_pass *pass = &program->passes[worker];
    const tk_cpu_step *last = &program->steps[program->trainable->layer_count - 1];
    uint64_t setting = flush_tiny_numbers();
    for (int picture = 0; picture < last->groups * LANES; picture++)
        for (int i = 0; i < program->trainable->graph.output_count; i++) {
            const tk_cpu_step *output = &program->steps[program->trainable->outputs[i]];
            logit_gradients += put_picture(output, gradient_of(pass, output, 0), picture, logit_gradients);
        }
    for (const tk_cpu_step *step = last; learns(pass, step); step--)
        if (step->kind)
            run_phases(pass, step, step->kind->backward);
    restore_tiny_numbers(setting);
}

#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

const tk_backend ISA(tk_backend) = {QUOTE(TK_ISA), open_program, load, forward, backward, tk_matrix_multiply};
