/* Batch normalisation or a bias, and the activation, fused: output = activation(gain * raw + shift).
 * Nothing between them is stored; the backward pass works it out again. */
#include "train/cpu/step.h"

typedef struct {
    float gain, shift, mean;
    float low, high; /* of TK_CLIP */
} affine;

INLINE vec bounded_exponential(vec x, float most)
{
    return exponential(smaller(splat(most), larger(splat(-60), x)));
}

INLINE vec activate(tk_activation activation, affine line, vec x)
{
    switch (activation) {
    case TK_RELU: return larger(splat(0), x);
    case TK_RELU6: return smaller(splat(6), larger(splat(0), x));
    case TK_ELU: return larger(splat(0), x) + (bounded_exponential(x, 0) - 1);
    case TK_SWISH: return x / (1 + bounded_exponential(-x, 60));
    case TK_MISH: { /* tanh(ln(1 + e)) = n / (n + 2), where n = e (e + 2) */
        vec e = bounded_exponential(x, 20), n = e * (e + 2);
        return x * n / (n + 2);
    }
    case TK_CLIP: return smaller(splat(line.high), larger(splat(line.low), x));
    case TK_HARD_SWISH: return x * smaller(splat(6), larger(splat(0), x + 3)) * (1.0f / 6);
    case TK_LOGISTIC: return 1 / (1 + bounded_exponential(-x, 60));
    default: return x;
    }
}

INLINE vec activation_gradient(tk_activation activation, affine line, vec x, vec gradient)
{
    switch (activation) {
    case TK_RELU: return only_where(x > 0, gradient);
    case TK_RELU6: return only_where((x > 0) & (x < 6), gradient);
    case TK_ELU: return gradient * bounded_exponential(x, 0);
    case TK_SWISH: {
        vec sigmoid = 1 / (1 + bounded_exponential(-x, 60));
        return gradient * sigmoid * (1 + x * (1 - sigmoid));
    }
    case TK_MISH: {
        vec e = bounded_exponential(x, 20), n = e * (e + 2), inverse = 1 / (n + 2);
        return gradient * inverse * (n + x * inverse * (e * (4 * e + 4)));
    }
    case TK_CLIP: return only_where((x > line.low) & (x < line.high), gradient);
    case TK_HARD_SWISH:
        return choose(x >= 3, gradient, only_where(x > -3, gradient * (x * (1.0f / 3) + 0.5f)));
    case TK_LOGISTIC: {
        vec sigmoid = activate(TK_LOGISTIC, line, x);
        return gradient * sigmoid * (1 - sigmoid);
    }
    default: return gradient;
    }
}

#define FOR_ACTIVATION(activation, call, ...)                    \
    switch (activation) {                                        \
    case TK_RELU: call(TK_RELU, __VA_ARGS__); break;             \
    case TK_RELU6: call(TK_RELU6, __VA_ARGS__); break;           \
    case TK_ELU: call(TK_ELU, __VA_ARGS__); break;               \
    case TK_SWISH: call(TK_SWISH, __VA_ARGS__); break;           \
    case TK_MISH: call(TK_MISH, __VA_ARGS__); break;             \
    case TK_CLIP: call(TK_CLIP, __VA_ARGS__); break;             \
    case TK_HARD_SWISH: call(TK_HARD_SWISH, __VA_ARGS__); break; \
    case TK_LOGISTIC: call(TK_LOGISTIC, __VA_ARGS__); break;     \
    default: call(TK_LINEAR, __VA_ARGS__); break;                \
    }

/* How many vectors ahead memory is asked for. Channels follow each other, so this runs on into the next. */
enum { AHEAD = 32 };

static bool uses_own_statistics(const tk_pass *pass, const tk_cpu_step *step)
{
    return step->layer->norm && pass->mode->training && !pass->mode->grids && learns(pass, step);
}

static affine channel_affine(const tk_pass *pass, const tk_cpu_step *step, int channel)
{
    const float *weights = pass->mode->weights + channel,
                *moments = pass->moments + step->moments + 2 * channel;
    const tk_layer *layer = step->layer;
    affine line = {1, 0, 0, layer->low, layer->high};
    if (layer->norm)
        line.gain = weights[layer->scale] * moments[1], line.mean = moments[0];
    if (tk_layer_has_kernel(layer) && !step->rereads_output)
        line.shift = weights[layer->bias] - line.gain * line.mean;
    return line;
}

/* One pass. Measuring from a value in the middle of the picture keeps a large mean from swamping the
 * variance. */
static void measure(const tk_cpu_step *step, const vec *raw, float *mean, float *variance)
{
    int length = step->length, i = 0;
    float origin = raw[step->height / 2 * step->width + step->width / 2][0];
    vec sums[4] = {0}, squares[4] = {0};
    for (; i + 4 <= length; i += 4) {
        UNROLLED
        for (int j = 0; j < 4; j++) {
            vec x = raw[i + j] - origin;
            sums[j] += x;
            squares[j] += x * x;
        }
    }
    for (; i < length; i++) {
        vec x = raw[i] - origin;
        sums[0] += x;
        squares[0] += x * x;
    }
    quad means = sum_each(sums[0] + sums[1] + sums[2] + sums[3],
                          squares[0] + squares[1] + squares[2] + squares[3], splat(0), splat(0)) /
                 (float)(length * LANES);
    *mean = origin + means[0];
    *variance = TK_MAX(0, means[1] - means[0] * means[0]);
}

static void find_moments(const tk_pass *pass, const tk_cpu_step *step, int channel, const vec *raw)
{
    size_t mean_at = step->layer->mean + channel, variance_at = step->layer->variance + channel;
    float mean = pass->mode->weights[mean_at], variance = pass->mode->weights[variance_at];
    if (uses_own_statistics(pass, step)) {
        float count = (float)(step->length * LANES);
        measure(step, raw, &mean, &variance);
        pass->gradients[mean_at] += mean;
        pass->gradients[variance_at] += variance * count / (count - 1);
    }
    float *moments = pass->moments + step->moments + 2 * channel;
    moments[0] = mean;
    moments[1] = 1 / sqrtf(variance + TK_NORM_EPSILON);
}

INLINE void forward_loop(tk_activation activation, affine line, int length, const vec *raw, vec *output)
{
    for (int i = 0; i < length; i++) {
        __builtin_prefetch(output + i + AHEAD, 1);
        output[i] = activate(activation, line, raw[i] * line.gain + line.shift);
    }
}

void tk_norm_forward(const tk_pass *pass, const tk_cpu_step *step, int channel, const vec *raw, vec *output)
{
    if (step->layer->norm)
        find_moments(pass, step, channel, raw);
    affine line = channel_affine(pass, step, channel);
    FOR_ACTIVATION(step->layer->activation, forward_loop, line, step->length, raw, output)
}

INLINE void backward_loop(tk_activation activation, affine line, int length, const vec *raw, vec *gradient,
                          quad *sums)
{
    vec plain = {0}, weighted = {0};
    for (int i = 0; i < length; i++) {
        __builtin_prefetch(raw + i + AHEAD);
        vec x = raw[i], dx = activation_gradient(activation, line, x * line.gain + line.shift, gradient[i]);
        if (activation != TK_LINEAR)
            gradient[i] = dx;
        plain += dx;
        weighted += dx * (x - line.mean);
    }
    *sums = sum_each(plain, weighted, splat(0), splat(0));
}

void tk_norm_backward(const tk_pass *pass, const tk_cpu_step *step, int channel, const vec *raw,
                      vec *gradient)
{
    const tk_layer *layer = step->layer;
    affine line = channel_affine(pass, step, channel);
    int length = step->length;
    quad sums;
    FOR_ACTIVATION(layer->activation, backward_loop, line, length, raw, gradient, &sums)
    if (tk_layer_has_kernel(layer))
        pass->gradients[layer->bias + channel] += sums[0];
    if (!layer->norm)
        return;
    float inverse = pass->moments[step->moments + 2 * channel + 1];
    pass->gradients[layer->scale + channel] += sums[1] * inverse;
    float share = uses_own_statistics(pass, step) ? -line.gain / (float)(length * LANES) : 0;
    float slope = share * sums[1] * inverse * inverse, offset = share * sums[0] - slope * line.mean;
    for (int i = 0; i < length; i++)
        gradient[i] = gradient[i] * line.gain + (raw[i] * slope + offset);
}
