/* Lowers a graph operator by operator, gathers what cannot be lowered, and runs the passes. */
#include "compiler/plan/lowering.h"

#include "base/numbers.h"
#include "compiler/plan/step.h"
#include "graph/chains.h"
#include "graph/fold.h"
#include "graph/state.h"

#include <assert.h>

enum { MOST_STEPS = 8192, LONGEST_FAULT_LIST = 640, MOST_PORT_BYTES = 1 << 30 };

const char *tk_lower_none(tk_lowering *l, const tk_op *op)
{
    (void)l, (void)op;
    return "";
}

static const char *lower_operator(tk_lowering *l, const tk_op *op)
{
#define ROW(name, number, operands, types, form, rule, lowering, ...) [number] = tk_lower_##lowering,
    static const char *(*const lowerings[])(tk_lowering *, const tk_op *) = {TK_OPERATORS(ROW)};
    const unsigned types = tk_operator_of(op->kind)->types;
    if (!types)
        return tk_op_is_known(op) && (int)op->kind < TK_OWN_OPERATORS ? "on values that are not constant"
                                                                      : "";
    const tk_tensor *in = tk_op_operand(l->graph, op, 'X');
    if (!(types >> in->type & 1))
        return tk_pool_printf(l->pool, "on %s", tk_type_name(in->type));
    for (int i = 0; i < op->output_count; i++)
        if (!tk_shape_elements(&l->graph->tensors[op->outputs[i]].shape))
            return "with an empty output";
    return lowerings[op->kind](l, op);
}

typedef struct {
    const char *list;   /* each fault between ", " and "," */
    const char *advice; /* on the first that has some of its own */
} faults;

static const char *advice_on(const tk_op *op, const char *reason)
{
    const char *name = tk_op_name(op);
    if (strcmp(reason, "on uint8") == 0)
        return "This is TensorFlow 1's uint8 quantisation, which TensorFlow Lite Micro has dropped too. "
               "Convert the float model again with a representative data set and TFLITE_BUILTINS_INT8, or "
               "make it int8 with `tusker quantize MODEL --data DIR`";
    if (strcmp(reason, TK_HYBRID_FAULT) == 0)
        return "Only this model's weights are quantised. Make it int8 throughout with `tusker quantize MODEL "
               "--data DIR` or by converting it with a representative data set, or leave it all in float32";
    if (strcmp(name, "WHILE") == 0 || strcmp(name, "IF") == 0)
        return "A plan has no branches or loops. Convert the model with a fixed batch size, so that an LSTM "
               "becomes one operator, or with its recurrent layers unrolled";
    if (strncmp(name, "Flex", strlen("Flex")) == 0)
        return "Those named Flex need all of TensorFlow. Convert the model without SELECT_TF_OPS";
    return NULL;
}

static void note_fault(tk_pool *pool, faults *found, const tk_op *op, const char *reason)
{
    const char *entry = tk_pool_printf(pool, " %s%s%s,", tk_op_name(op), *reason ? " " : "", reason);
    if (!strstr(found->list, entry) && strlen(found->list) < LONGEST_FAULT_LIST)
        found->list = tk_pool_printf(pool, "%s%s", found->list, entry);
    found->advice = found->advice ? found->advice : advice_on(op, reason);
}

static bool refuse(const faults *found, tk_error *error)
{
    const char *advice = found->advice ? found->advice
                                       : "Build the network from those in the manual's list of operators, or "
                                         "cut it before these and do the rest in your own code";
    return tk_fail(error, "unsupported operators:%.*s. %s", (int)strlen(found->list) - 1, found->list,
                   advice);
}

static bool describe_ports(tk_graph *graph, const int *tensors, int count, const tk_port **ports,
                           size_t *bytes, tk_error *error)
{
    tk_port *port = TK_NEW(&graph->pool, tk_port, count);
    *ports = port;
    for (int i = 0; i < count; i++, port++) {
        const tk_tensor *tensor = &graph->tensors[tensors[i]];
        *port = (tk_port){.type = tensor->type,
                          .rank = tensor->shape.rank,
                          .scale = tensor->scale_count ? tensor->scales[0] : 1,
                          .zero_point = tensor->zero_point,
                          .offset = *bytes,
                          .bytes = tk_tensor_bytes(tensor)};
        memcpy(port->dims, tensor->shape.dims, (size_t)port->rank * sizeof *port->dims);
        *bytes += port->bytes;
        if (tensor->type == TK_FLOAT16 || !port->bytes || *bytes > MOST_PORT_BYTES)
            return tk_fail(error,
                           "%s has %zu bytes of %s; inputs and outputs must be integers, booleans or "
                           "float32, not empty, and under 1 GiB together",
                           tensor->name, port->bytes, tk_type_name(tensor->type));
    }
    return true;
}

static void lower_inputs(tk_lowering *l)
{
    const tk_description *description = &l->plan->description;
    l->plan->input = tk_lowering_add_buffer(l, TK_OTHER_TYPE, description->input_bytes);
    for (int i = 0; i < description->input_count; i++)
        if (description->input_count == 1)
            l->tensors[l->graph->inputs[i]].buffer = l->plan->input;
        else
            tk_lowering_add_copy(l, "input", l->plan->input, l->graph->inputs[i])->layer.copy.from =
                (int32_t)description->inputs[i].offset;
}

static void lower_outputs(tk_lowering *l)
{
    tk_plan *plan = l->plan;
    plan->output = tk_lowering_buffer(l, l->graph->outputs[0]);
    if (l->graph->output_count == 1 && plan->output != plan->input &&
        tk_buffer_arena_bytes(&plan->buffers[plan->output]))
        return;
    plan->output = tk_lowering_add_buffer(l, TK_OTHER_TYPE, plan->description.output_bytes);
    for (int i = 0; i < l->graph->output_count; i++) {
        tk_step *step = tk_lowering_add_copy(l, "output", tk_lowering_buffer(l, l->graph->outputs[i]),
                                             l->graph->outputs[i]);
        step->output = plan->output;
        step->layer.copy.to = (int32_t)plan->description.outputs[i].offset;
    }
}

static bool lower(tk_plan *plan, tk_error *error)
{
    tk_graph *graph = &plan->graph;
    tk_description *description = &plan->description;
    tk_lowering l = {plan, graph, &graph->pool, .readers = tk_count_readers(&graph->pool, graph),
                     .lower = lower_operator};
    const tk_graph folded = *graph;
    graph->tensors = NULL;
    graph->tensor_count = 0;
    for (int i = 0; i < folded.tensor_count; i++)
        tk_lowering_add_tensor(&l, folded.tensors[i]);
    if (!describe_ports(graph, graph->inputs, graph->input_count, &description->inputs,
                        &description->input_bytes, error))
        return false;
    lower_inputs(&l);
    faults found = {""};
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        l.fault = NULL;
        const char *fault = lower_operator(&l, op);
        if ((fault = fault ? fault : l.fault))
            note_fault(l.pool, &found, op, fault);
        for (int i = 0; i < op->output_count; i++) {
            l.tensors[op->outputs[i]].writer = op;
            if (fault) /* so that later operators can still be judged */
                tk_lowering_buffer(&l, op->outputs[i]);
        }
        if (plan->step_count > MOST_STEPS)
            return tk_fail(error, "the model needs more than %d steps", MOST_STEPS);
    }
    if (*found.list)
        return refuse(&found, error);
    if (!describe_ports(graph, graph->outputs, graph->output_count, &description->outputs,
                        &description->output_bytes, error))
        return false;
    lower_outputs(&l);
    plan->tensor_buffers = TK_NEW(l.pool, int, graph->tensor_count);
    for (int i = 0; i < graph->tensor_count; i++)
        plan->tensor_buffers[i] = l.tensors[i].values ? l.tensors[i].applied : l.tensors[i].buffer;
    return true;
}

/* An unknown operator leaves stale shapes behind it, and is the cause to name if folding then fails. */
static bool blame_unknown_operators(tk_graph *graph, tk_error *error)
{
    faults found = {""};
    for (int i = 0; i < graph->op_count; i++)
        if (!tk_op_is_known(&graph->ops[i]))
            note_fault(&graph->pool, &found, &graph->ops[i], "");
    return *found.list && refuse(&found, error);
}

bool tk_plan_is_sound(tk_plan *plan)
{
    enum {
        UNWRITTEN,
        BEING_COPIED,
        FINISHED
    } *states = tk_pool_alloc(&plan->graph.pool, (size_t)plan->buffer_count, sizeof *states);
    for (int i = 0; i < plan->buffer_count; i++)
        states[i] = plan->buffers[i].data || plan->buffers[i].state == TK_VARIABLE || i == plan->input
                        ? FINISHED
                        : UNWRITTEN;
    bool sound = true;
    for (const tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++) {
            sound &= states[step->inputs[i]] != UNWRITTEN || !plan->buffers[step->inputs[i]].bytes;
            states[step->inputs[i]] = FINISHED;
        }
        bool shares = step->kind == TK_STEP_COPY || step->kind == TK_STEP_FILL;
        bool assigns = plan->buffers[step->output].state == TK_VARIABLE;
        sound &= states[step->output] == UNWRITTEN ||
                 (shares && (assigns || states[step->output] == BEING_COPIED));
        sound &= (step->kind == TK_STEP_HISTORY) == (plan->buffers[step->output].state == TK_HISTORY);
        states[step->output] = shares ? BEING_COPIED : FINISHED;
        for (int side = 0; side < 2; side++)
            if (tk_step_element_bytes(step, side)) {
                size_t size = tk_type_size(plan->buffers[side ? step->output : step->inputs[0]].type);
                sound &= !size || size == tk_step_element_bytes(step, side);
            }
    }
    return sound && states[plan->output] != UNWRITTEN;
}

/* State that no step reads or writes any longer stops being state. */
static void place_state(tk_plan *plan)
{
    bool *used = TK_NEW(&plan->graph.pool, bool, plan->buffer_count);
    for (const tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        used[step->output] = true;
        for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++)
            used[step->inputs[i]] = true;
    }
    for (int i = 0; i < plan->buffer_count; i++) {
        tk_buffer *buffer = &plan->buffers[i];
        buffer->state = used[i] ? buffer->state : TK_NO_STATE;
        buffer->state_offset = plan->state_bytes;
        size_t bytes = tk_buffer_initial_bytes(buffer) + (buffer->state == TK_HISTORY ? buffer->bytes : 0);
        plan->state_bytes += TK_ROUND_UP(bytes, sizeof(int32_t));
    }
}

static void mark_conv_readers(tk_plan *plan)
{
    bool *from_conv = TK_NEW(&plan->graph.pool, bool, plan->buffer_count);
    for (tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        step->follows_conv = step->inputs[0] != TK_NO_BUFFER && from_conv[step->inputs[0]];
        from_conv[step->output] = (step->kind == TK_STEP_CONV || step->kind == TK_STEP_DEPTHWISE) &&
                                  step->layer.conv.window.pool == 1;
    }
}

bool tk_plan_build(const tk_graph *graph, unsigned flags, tk_plan *plan, tk_error *error)
{
    assert(tk_graph_is_sound(graph));
    *plan = (tk_plan){.graph = *graph,
                      .flags = flags,
                      .description = {.input_count = graph->input_count,
                                      .output_count = graph->output_count,
                                      .label_count = graph->notes.label_count,
                                      .labels = graph->notes.labels}};
    tk_graph *own = &plan->graph;
    own->pool = (tk_pool){.out_of_memory = graph->pool.out_of_memory};
    own->tensors = NULL;
    for (own->tensor_count = 0; own->tensor_count < graph->tensor_count;) {
        const tk_tensor *tensor = &graph->tensors[own->tensor_count];
        *TK_APPEND(&own->pool, own->tensors, own->tensor_count) = *tensor;
    }
    own->ops = tk_pool_copy(&own->pool, graph->ops, (size_t)graph->op_count * sizeof *graph->ops);
    if (!tk_graph_fold(own, error))
        return blame_unknown_operators(own, error);
    tk_graph_join_mish(&own->pool, own);
    tk_graph_find_histories(own);
    if (!lower(plan, error))
        return false;
    own->tensor_count = graph->tensor_count; /* which tk_graph_identity() goes through */
    static void (*const passes[])(tk_plan *) = {tk_plan_drop_unused, tk_plan_fuse, tk_plan_prune};
    for (int i = 0; i < (flags & TK_PLAN_KEEPS_TENSORS ? 1 : TK_COUNT(passes)); i++) {
        passes[i](plan);
        assert(tk_plan_is_sound(plan));
    }
    mark_conv_readers(plan);
    place_state(plan);
    return plan->state_bytes <= MOST_PORT_BYTES || tk_fail(error, "the model keeps more than 1 GiB of state");
}
