/* The layers that only move, mask or add values. */
#include "train/cpu/step.h"

/* Input `which` gets the gradient of the step's channels from `first` on. */
static void hand_back(const tk_pass *pass, const tk_cpu_step *step, int which, int first)
{
    const tk_cpu_step *input = step->inputs[which];
    FOR_PART (c, pass, channels_to_teach(pass, input))
        copy_or_add(gradient_of(pass, input, c), gradient_of(pass, step, first + c), step->length,
                    step->adds[which]);
}

static void add_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->channels) {
        const vec *a = output_of(pass, step->inputs[0], c), *b = output_of(pass, step->inputs[1], c);
        vec *out = output_of(pass, step, c);
        for (int i = 0, length = step->length; i < length; i++)
            out[i] = a[i] + b[i];
    }
}

static void add_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    hand_back(pass, step, 0, 0);
    hand_back(pass, step, 1, 0);
}

static void concat_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    int split = step->inputs[0]->channels;
    FOR_PART (c, pass, step->channels)
        copy_or_add(output_of(pass, step, c),
                    output_of(pass, step->inputs[c >= split], c >= split ? c - split : c), step->length,
                    false);
}

static void concat_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    hand_back(pass, step, 0, 0);
    hand_back(pass, step, 1, step->inputs[0]->channels);
}

static void slice_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->channels)
        copy_or_add(output_of(pass, step, c),
                    output_of(pass, step->inputs[0], step->layer->spec.first_channel + c), step->length,
                    false);
}

static void slice_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_cpu_step *input = step->inputs[0];
    FOR_PART (c, pass, channels_to_teach(pass, input)) {
        int own = c - step->layer->spec.first_channel;
        if (own >= 0 && own < step->channels)
            copy_or_add(gradient_of(pass, input, c), gradient_of(pass, step, own), step->length,
                        step->adds[0]);
        else if (!step->adds[0])
            clear(gradient_of(pass, input, c), (size_t)step->length);
    }
}

static void upsample_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    int width = step->width, rows = step->groups * step->height / 2;
    FOR_PART (c, pass, step->channels) {
        const vec *in = output_of(pass, step->inputs[0], c);
        vec *out = output_of(pass, step, c);
        for (int row = 0; row < rows; row++, out += 2 * width)
            for (int x = 0; x < width; x += 2)
                out[x] = out[x + 1] = out[width + x] = out[width + x + 1] = *in++;
    }
}

static void upsample_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    int width = step->width, rows = step->groups * step->height / 2;
    FOR_PART (c, pass, channels_to_teach(pass, step->inputs[0])) {
        const vec *from = gradient_of(pass, step, c);
        vec *to = gradient_of(pass, step->inputs[0], c);
        for (int row = 0; row < rows; row++, from += 2 * width)
            for (int x = 0; x < width; x += 2) {
                vec sum = from[x] + from[x + 1] + from[width + x] + from[width + x + 1];
                copy_or_add(to++, &sum, 1, step->adds[0]);
            }
    }
}

/* Features stand in the order of an NHWC picture, as in the exported model. */
static void flatten_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_cpu_step *input = step->inputs[0];
    int area = input->height * input->width;
    FOR_PART (c, pass, input->channels)
        for (int group = 0; group < step->groups; group++)
            for (int i = 0; i < area; i++)
                output_of(pass, step, i * input->channels + c)[group] =
                    output_of(pass, input, c)[group * area + i];
}

static void flatten_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_cpu_step *input = step->inputs[0];
    int area = input->height * input->width;
    FOR_PART (c, pass, channels_to_teach(pass, input))
        for (int group = 0; group < step->groups; group++)
            for (int i = 0; i < area; i++)
                copy_or_add(gradient_of(pass, input, c) + group * area + i,
                            gradient_of(pass, step, i * input->channels + c) + group, 1, step->adds[0]);
}

static void dropout_prepare(tk_pool *pool, tk_cpu_step *step)
{
    (void)pool;
    step->has_raw = true; /* the factors */
}

static vec draw_factors(tk_random *random, int permille)
{
    ivec draws = {0};
    for (int lane = 0; lane < LANES; lane += 4) {
        uint64_t bits = tk_random_bits(random);
        for (int j = 0; j < 4; j++)
            draws[lane + j] = (int32_t)(bits >> 16 * j & 0xffff);
    }
    return only_where(draws >= permille * 65536 / 1000, splat(1000.0f / (float)(1000 - permille)));
}

static void dropout_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    int permille = pass->mode->training ? step->layer->spec.dropout_permille : 0;
    FOR_PART (c, pass, step->channels) {
        vec *factors = raw_of(pass, step, c);
        tk_random random = tk_random_stream(pass->random.state, (uint64_t)step->index << 32 | (uint64_t)c);
        for (int i = 0; i < step->length; i++) {
            factors[i] = permille ? draw_factors(&random, permille) : splat(1);
            output_of(pass, step, c)[i] = output_of(pass, step->inputs[0], c)[i] * factors[i];
        }
    }
}

static void dropout_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->channels)
        for (int i = 0; i < step->length; i++)
            gradient_of(pass, step, c)[i] *= raw_of(pass, step, c)[i];
    hand_back(pass, step, 0, 0);
}

const tk_cpu_step_kind tk_cpu_step_add = {NULL, NULL, {add_forward}, {add_backward}};
const tk_cpu_step_kind tk_cpu_step_concat = {NULL, NULL, {concat_forward}, {concat_backward}};
const tk_cpu_step_kind tk_cpu_step_slice = {NULL, NULL, {slice_forward}, {slice_backward}};
const tk_cpu_step_kind tk_cpu_step_upsample = {NULL, NULL, {upsample_forward}, {upsample_backward}};
const tk_cpu_step_kind tk_cpu_step_flatten = {NULL, NULL, {flatten_forward}, {flatten_backward}};
const tk_cpu_step_kind tk_cpu_step_dropout = {dropout_prepare, NULL, {dropout_forward}, {dropout_backward}};
