/* Layers that work element by element: any such operator, an activation alone, and dropout. */
#include "graph/elementwise.h"
#include "train/cpu/step.h"

/* Slopes that have no formula here are measured over this share of the value, or of SMALL_VALUE. */
#define SLOPE_STEP 1e-3f
#define SMALL_VALUE 0.1f

typedef struct {
    int input;             /* of the step, or -1 */
    const float *constant; /* if it is no input */
    int *at; /* for each channel and pixel of the output, the element that is read; NULL: its own */
} operand;

typedef struct {
    tk_op op; /* without its fused activation, which is the layer's */
    operand operands[2];
} elementwise_plan;

static int *broadcast_places(tk_pool *pool, const tk_cpu_step *step, const tk_shape *part,
                             const tk_shape *whole)
{
    int32_t steps[TK_MAX_RANK];
    tk_broadcast_steps(part, whole, steps);
    int area = step->height * step->width, *at = TK_NEW(pool, int, (size_t)area * step->channels);
    for (int i = 0; i < area * step->channels; i++)
        for (int axis = whole->rank - 1, rest = i; axis >= 0; rest /= whole->dims[axis--])
            at[i % step->channels * area + i / step->channels] += rest % whole->dims[axis] * steps[axis];
    return at;
}

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    const tk_layer *layer = step->layer;
    const tk_shape *shape = &step->graph->tensors[layer->own_tensor].shape;
    elementwise_plan *plan = step->plan = TK_NEW(pool, elementwise_plan, 1);
    plan->op = *layer->op;
    plan->op.options.activation = TK_FUSED_NONE;
    for (int i = 0, input = 0; i < plan->op.input_count; i++) {
        const tk_tensor *tensor = tk_op_input(step->graph, layer->op, i);
        operand *own = &plan->operands[i];
        *own = (operand){tensor->data ? -1 : input++, tk_float_constant(pool, tensor)};
        if (tensor->data || !tk_shape_equal(&tensor->shape, shape))
            own->at = broadcast_places(pool, step, &tensor->shape, shape);
    }
    step->has_raw = layer->activation != TK_LINEAR;
    step->rereads_input = plan->op.kind != TK_OP_ADD && plan->op.kind != TK_OP_SUB;
    step->own_scratch_size = 3 * (size_t)step->length;
}

static size_t place_of(const tk_cpu_step *input, int group, int element)
{
    return (size_t)(element % input->channels) * input->stride + group * input->height * input->width +
           element / input->channels;
}

/* An operand's values for one channel of the output. An operator with one input has it twice. */
static const vec *fetch(const tk_pass *pass, const tk_cpu_step *step, int which, int channel)
{
    const elementwise_plan *plan = step->plan;
    const operand *own = &plan->operands[TK_MIN(which, plan->op.input_count - 1)];
    if (!own->at)
        return output_of(pass, step->inputs[own->input], channel);
    int area = step->height * step->width;
    vec *values = own_scratch(pass, step) + which * step->length;
    for (int i = 0; i < step->length; i++) {
        int element = own->at[channel * area + i % area];
        if (own->constant)
            values[i] = splat(own->constant[element]);
        else
            values[i] = output_of(pass, step->inputs[own->input],
                                  0)[place_of(step->inputs[own->input], i / area, element)];
    }
    return values;
}

static vec apply(const tk_op *op, vec a, vec b)
{
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = tk_elementwise_apply(op, a[lane], b[lane]);
    return a;
}

static void forward(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_op *op = &((const elementwise_plan *)step->plan)->op;
    int length = step->length;
    FOR_PART (c, pass, step->channels) {
        const vec *a = fetch(pass, step, 0, c), *b = fetch(pass, step, 1, c);
        vec *out = step->has_raw ? raw_of(pass, step, c) : output_of(pass, step, c);
        if (op->kind == TK_OP_ADD)
            for (int i = 0; i < length; i++)
                out[i] = a[i] + b[i];
        else
            for (int i = 0; i < length; i++)
                out[i] = op->kind == TK_OP_MUL ? a[i] * b[i] : apply(op, a[i], b[i]);
        if (step->has_raw)
            tk_norm_forward(pass, step, c, out, output_of(pass, step, c));
    }
}

static void backward_through_activation(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->has_raw ? step->channels : 0)
        tk_norm_backward(pass, step, c, raw_of(pass, step, c), gradient_of(pass, step, c));
}

static vec slope(const tk_op *op, int which, vec a, vec b)
{
    if (op->kind == TK_OP_MUL)
        return which ? a : b;
    vec x = which ? b : a, change = SLOPE_STEP * larger(splat(SMALL_VALUE), larger(x, -x));
    vec rise = which ? apply(op, a, b + change) - apply(op, a, b - change)
                     : apply(op, a + change, b) - apply(op, a - change, b);
    return only_where(larger(rise, -rise) < INFINITY,
                      rise / (2 * change)); /* none at the edge of its domain */
}

/* What one channel of the output hands back to an operand. */
static const vec *operand_gradient(const tk_pass *pass, const tk_cpu_step *step, int which, int channel)
{
    const tk_op *op = &((const elementwise_plan *)step->plan)->op;
    const vec *douts = gradient_of(pass, step, channel);
    if (op->kind == TK_OP_ADD || (op->kind == TK_OP_SUB && which == 0))
        return douts;
    vec *result = own_scratch(pass, step) + 2 * step->length;
    if (op->kind == TK_OP_SUB) {
        for (int i = 0; i < step->length; i++)
            result[i] = -douts[i];
        return result;
    }
    const vec *a = fetch(pass, step, 0, channel), *b = fetch(pass, step, 1, channel);
    for (int i = 0; i < step->length; i++)
        result[i] = douts[i] * slope(op, which, a[i], b[i]);
    return result;
}

/* Many outputs read each element, so one part does it all. */
static void hand_back_broadcast(const tk_pass *pass, const tk_cpu_step *step, int which, const operand *own)
{
    const tk_cpu_step *input = step->inputs[own->input];
    int area = step->height * step->width;
    vec *to = gradient_of(pass, input, 0);
    if (!step->adds[own->input])
        clear(to, (size_t)input->channels * input->stride);
    for (int c = 0; c < step->channels; c++) {
        const vec *from = operand_gradient(pass, step, which, c);
        for (int i = 0; i < step->length; i++)
            to[place_of(input, i / area, own->at[c * area + i % area])] += from[i];
    }
}

static void backward(const tk_pass *pass, const tk_cpu_step *step)
{
    const elementwise_plan *plan = step->plan;
    for (int which = 0; which < plan->op.input_count; which++) {
        const operand *own = &plan->operands[which];
        if (own->input < 0 || !learns(pass, step->inputs[own->input]))
            continue;
        if (own->at && pass->part == 0)
            hand_back_broadcast(pass, step, which, own);
        FOR_PART (c, pass, own->at ? 0 : step->channels)
            copy_or_add(gradient_of(pass, step->inputs[own->input], c),
                        operand_gradient(pass, step, which, c), step->length, step->adds[own->input]);
    }
}

/* An activation's gradient needs its input, and dropout's the factors, which it keeps in `raw`. */
static void prepare_unary(tk_pool *pool, tk_cpu_step *step)
{
    (void)pool;
    step->has_raw = step->layer->gradient == TK_GRADIENT_DROPOUT;
    step->rereads_input = !step->has_raw;
}

static void activation_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->channels)
        tk_norm_forward(pass, step, c, output_of(pass, step->inputs[0], c), output_of(pass, step, c));
}

static void activation_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_cpu_step *input = step->inputs[0];
    FOR_PART (c, pass, channels_to_teach(pass, input)) {
        tk_norm_backward(pass, step, c, output_of(pass, input, c), gradient_of(pass, step, c));
        copy_or_add(gradient_of(pass, input, c), gradient_of(pass, step, c), step->length, step->adds[0]);
    }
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
    int permille = pass->mode->training ? (int)lrintf(1000 * step->layer->op->options.rate) : 0;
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
    FOR_PART (c, pass, channels_to_teach(pass, step->inputs[0])) {
        for (int i = 0; i < step->length; i++)
            gradient_of(pass, step, c)[i] *= raw_of(pass, step, c)[i];
        copy_or_add(gradient_of(pass, step->inputs[0], c), gradient_of(pass, step, c), step->length,
                    step->adds[0]);
    }
}

const tk_cpu_step_kind ISA(tk_cpu_step_elementwise) = {
    prepare, NULL, {forward}, {backward_through_activation, backward}};
const tk_cpu_step_kind ISA(tk_cpu_step_activation) = {
    prepare_unary, NULL, {activation_forward}, {activation_backward}};
const tk_cpu_step_kind ISA(tk_cpu_step_dropout) = {
    prepare_unary, NULL, {dropout_forward}, {dropout_backward}};
