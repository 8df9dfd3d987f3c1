/* The CPU back end. Each lane of a vector is another picture, and a tensor is [channel][group][row][column]
 * vectors, where a group is LANES pictures. So every layer runs on full vectors whatever its channel count or
 * size, and a channel, which is all that a norm or a depthwise filter needs at once, stays in the cache. */
#pragma once

#include "base/numbers.h"
#include "train/backend.h"
#include "train/cpu/vector.h"

#define tk_norm_forward ISA(tk_norm_forward)
#define tk_norm_backward ISA(tk_norm_backward)

typedef struct tk_cpu_step tk_cpu_step;

/* One worker's memory, and the pass that it is running. */
typedef struct {
    const tk_mode *mode;
    const float *kernels; /* laid out as the weights, and rounded if the mode says so */
    float *gradients;
    float *moments; /* the mean and 1 / deviation that each norm used, at step->moments */
    vec *arena, *scratch;
    tk_random random;
    int part,
        parts; /* threads that have no pass of their own share a step's work, each with a copy of this */
} tk_pass;

/* A stretch of a step whose parts write to different places, and so can run at once. */
typedef void tk_phase(const tk_pass *pass, const tk_cpu_step *step);

enum { MOST_PHASES = 4 };

/* The pass's part of 0 to count - 1. */
#define FOR_PART(i, pass, count) \
    for (int(i) = part_start(pass, 0, count), i##_end = part_start(pass, 1, count); (i) < i##_end; (i)++)

static inline int part_start(const tk_pass *pass, int later, int count)
{
    return (int)((int64_t)count * (pass->part + later) / pass->parts);
}

typedef struct {
    void (*prepare)(tk_pool *pool, tk_cpu_step *step);     /* may be NULL */
    void (*load)(tk_cpu_step *step, const float *kernels); /* may be NULL */
    tk_phase *forward[MOST_PHASES],
        *backward[MOST_PHASES]; /* backward may overwrite the step's own gradient */
} tk_cpu_step_kind;

/* A layer as it is run. Sizes and places count vectors. */
struct tk_cpu_step {
    const tk_cpu_step_kind
        *kind; /* NULL for the input, a convolution that its pool runs, and what nothing reads */
    const tk_graph *graph;
    const tk_layer *layer;
    int index, tensor;
    const tk_cpu_step **inputs;
    bool *adds;  /* a later layer, or the loss, has already written that input's gradient */
    bool pooled; /* a convolution and the 2x2 max pool after it */
    int channels, groups, height, width;
    int length, stride; /* of a channel, and from one to the next */
    bool rereads_input, rereads_output, has_raw;
    size_t output, raw, gradient;          /* in the arena; `raw` is what else the backward pass needs */
    size_t scratch_size, own_scratch_size; /* for all parts together, and then for each */
    size_t moments;
    void *plan;
};

extern const tk_cpu_step_kind ISA(tk_cpu_step_conv), ISA(tk_cpu_step_winograd), ISA(tk_cpu_step_depthwise),
    ISA(tk_cpu_step_pool), ISA(tk_cpu_step_gather), ISA(tk_cpu_step_elementwise), ISA(tk_cpu_step_activation),
    ISA(tk_cpu_step_dropout), ISA(tk_cpu_step_frozen);

/* One channel's norm or bias, if the layer has a kernel, and activation. */
void tk_norm_forward(const tk_pass *pass, const tk_cpu_step *step, int channel, const vec *raw, vec *output);
/* Turns the output's gradient into that of `raw`, which is the output itself if step->rereads_output. */
void tk_norm_backward(const tk_pass *pass, const tk_cpu_step *step, int channel, const vec *raw,
                      vec *gradient);

/* Channels a power of two apart would fight for the same few cache sets. */
static inline int spread(int length)
{
    return length >= 16 && length % 8 == 0 ? length + 4 : length;
}

static inline vec *output_of(const tk_pass *pass, const tk_cpu_step *step, int channel)
{
    return pass->arena + step->output + (size_t)channel * step->stride;
}

static inline vec *raw_of(const tk_pass *pass, const tk_cpu_step *step, int channel)
{
    return pass->arena + step->raw + (size_t)channel * step->stride;
}

static inline vec *gradient_of(const tk_pass *pass, const tk_cpu_step *step, int channel)
{
    return pass->arena + step->gradient + (size_t)channel * step->stride;
}

static inline vec *own_scratch(const tk_pass *pass, const tk_cpu_step *step)
{
    return pass->scratch + step->scratch_size + pass->part * step->own_scratch_size;
}

static inline bool learns(const tk_pass *pass, const tk_cpu_step *step)
{
    return step->index >= pass->mode->frozen;
}

/* Those of an input whose gradient is wanted: all or none. */
static inline int channels_to_teach(const tk_pass *pass, const tk_cpu_step *input)
{
    return learns(pass, input) ? input->channels : 0;
}

static inline void clear(vec *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = splat(0);
}

static inline void copy_or_add(vec *to, const vec *from, int count, bool add)
{
    for (int i = 0; i < count; i++)
        to[i] = add ? to[i] + from[i] : from[i];
}

/* One picture of a tensor with the step's shape, channels last as in the graph. Returns how many values it
 * has. */
static inline size_t take_picture(const tk_cpu_step *step, const vec *tensor, int picture, float *to)
{
    int area = step->height * step->width;
    for (int i = 0; i < area; i++)
        for (int c = 0; c < step->channels; c++)
            *to++ = tensor[(size_t)c * step->stride + picture / LANES * area + i][picture % LANES];
    return (size_t)area * step->channels;
}

static inline size_t put_picture(const tk_cpu_step *step, vec *tensor, int picture, const float *from)
{
    int area = step->height * step->width;
    for (int i = 0; i < area; i++)
        for (int c = 0; c < step->channels; c++)
            ((float *)&tensor[(size_t)c * step->stride + picture / LANES * area + i])[picture % LANES] =
                *from++;
    return (size_t)area * step->channels;
}

/* A pooled convolution keeps which corner of the window won in the two lowest bits of its output. */
enum { CORNER_BITS = 3 };

INLINE vec with_corner(vec value, ivec corner)
{
    return (vec)(((ivec)value & ~CORNER_BITS) | corner);
}

INLINE ivec corner_of(vec value)
{
    return (ivec)value & CORNER_BITS;
}
