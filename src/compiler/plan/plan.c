/* Lowers a graph operator by operator, gathers what cannot be lowered, and runs the passes. */
#include "compiler/plan/lowering.h"

#include "graph/elementwise.h"
#include "graph/fold.h"
#include "graph/moves.h"
#include "graph/shapes.h"

enum { MOST_STEPS = 8192, LONGEST_FAULT_LIST = 640, MOST_PORT_BYTES = 1 << 30 };

static const char *lower_operator(tk_lowering *l, const tk_op *op)
{
    if (!tk_op_is_known(op))
        return "";
    for (int i = 0; i < op->output_count; i++)
        if (!tk_shape_elements(&l->graph->tensors[op->outputs[i]].shape))
            return "with an empty output";
    if (tk_op_only_reshapes(op->kind)) {
        if (tk_op_input(l->graph, op, 0)->data)
            tk_lowering_buffer(l, op->inputs[0]);
        l->tensors[op->outputs[0]] = l->tensors[op->inputs[0]];
        return NULL;
    }
    if (tk_op_moves_elements(op->kind))
        return tk_lower_moves(l, op);
    if (tk_elementwise_arity(op->kind) || op->kind == TK_OP_QUANTIZE || op->kind == TK_OP_DEQUANTIZE)
        return tk_lower_elementwise(l, op);
    switch (op->kind) {
    case TK_OP_CONV_2D:
    case TK_OP_DEPTHWISE_CONV_2D:
    case TK_OP_FULLY_CONNECTED: return tk_lower_convolution(l, op);
    case TK_OP_AVERAGE_POOL_2D:
    case TK_OP_MAX_POOL_2D: return tk_lower_pool(l, op);
    case TK_OP_MEAN:
    case TK_OP_REDUCE_MAX: return tk_lower_reduction(l, op);
    case TK_OP_RESIZE_BILINEAR:
    case TK_OP_RESIZE_NEAREST_NEIGHBOR: return tk_lower_resize(l, op);
    case TK_OP_SOFTMAX: return tk_lower_softmax(l, op);
    default: return "";
    }
}

typedef struct {
    const char *list; /* each fault between ", " and "," */
    bool needs_int8;
} faults;

static void note_fault(tk_pool *pool, faults *found, const tk_op *op, const char *reason)
{
    const char *entry = tk_pool_printf(pool, " %s%s%s,", tk_op_name(op), *reason ? " " : "", reason);
    if (!strstr(found->list, entry) && strlen(found->list) < LONGEST_FAULT_LIST)
        found->list = tk_pool_printf(pool, "%s%s", found->list, entry);
    found->needs_int8 |= strstr(reason, "float") || strstr(reason, "uint8") || strstr(reason, "int16");
}

static bool refuse(const faults *found, tk_error *error)
{
    const char *advice =
        found->needs_int8
            ? "Tusker compiles models that are int8 throughout. Make one from the float model with `tusker "
              "quantize "
              "MODEL --data DIR`, or convert it again with a representative data set and TFLITE_BUILTINS_INT8"
            : "Build the network from the operators listed in the compiler's manual, or cut it before these "
              "and "
              "do the rest in your own code";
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
        if (tensor->type > TK_FLOAT32 || !port->bytes || *bytes > MOST_PORT_BYTES)
            return tk_fail(error,
                           "%s has %zu bytes of %s; inputs and outputs must be int8, uint8 or float32, not "
                           "empty, and under 1 GiB together",
                           tensor->name, port->bytes, tk_type_name(tensor->type));
    }
    return true;
}

static tk_step *add_port_copy(tk_lowering *l, const char *title, int tensor, int from)
{
    tk_step *step = tk_lowering_add_step(l, TK_STEP_COPY, title, tensor);
    step->inputs[0] = from;
    step->rows = 1;
    step->layer.copy =
        tk_copy_of(&(tk_shape){0}, NULL, NULL, (int32_t)tk_tensor_bytes(&l->graph->tensors[tensor]));
    return step;
}

static void lower_inputs(tk_lowering *l)
{
    const tk_description *description = &l->plan->description;
    l->plan->input = tk_lowering_add_buffer(l, description->input_bytes);
    for (int i = 0; i < description->input_count; i++)
        if (description->input_count == 1)
            l->tensors[l->graph->inputs[i]].buffer = l->plan->input;
        else
            add_port_copy(l, "input", l->graph->inputs[i], l->plan->input)->layer.copy.from =
                (int32_t)description->inputs[i].offset;
}

static void lower_outputs(tk_lowering *l)
{
    tk_plan *plan = l->plan;
    plan->output = tk_lowering_buffer(l, l->graph->outputs[0]);
    if (l->graph->output_count == 1 && plan->output != plan->input && !plan->buffers[plan->output].data)
        return;
    plan->output = tk_lowering_add_buffer(l, plan->description.output_bytes);
    for (int i = 0; i < l->graph->output_count; i++) {
        tk_step *step =
            add_port_copy(l, "output", l->graph->outputs[i], tk_lowering_buffer(l, l->graph->outputs[i]));
        step->output = plan->output;
        step->layer.copy.to = (int32_t)plan->description.outputs[i].offset;
    }
}

static bool lower(tk_plan *plan, tk_error *error)
{
    tk_graph *graph = &plan->graph;
    tk_description *description = &plan->description;
    tk_lowering l = {plan, graph, &graph->pool, TK_NEW(&graph->pool, tk_lowered, graph->tensor_count)};
    for (int i = 0; i < graph->tensor_count; i++)
        l.tensors[i] = (tk_lowered){.buffer = TK_NO_BUFFER, .applied = TK_NO_BUFFER};
    if (!describe_ports(graph, graph->inputs, graph->input_count, &description->inputs,
                        &description->input_bytes, error))
        return false;
    lower_inputs(&l);
    faults found = {""};
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        const char *fault = lower_operator(&l, op);
        if (fault)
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

bool tk_plan_build(const tk_graph *graph, tk_plan *plan, tk_error *error)
{
    *plan = (tk_plan){.graph = *graph,
                      .description = {.input_count = graph->input_count,
                                      .output_count = graph->output_count,
                                      .label_count = graph->notes.label_count,
                                      .labels = graph->notes.labels}};
    tk_graph *own = &plan->graph;
    own->pool.blocks = NULL;
    own->tensors =
        tk_pool_copy(&own->pool, graph->tensors, (size_t)graph->tensor_count * sizeof *graph->tensors);
    own->ops = tk_pool_copy(&own->pool, graph->ops, (size_t)graph->op_count * sizeof *graph->ops);
    if (!tk_graph_fold(own, error))
        return blame_unknown_operators(own, error);
    if (!lower(plan, error))
        return false;
    tk_plan_drop_unused(plan);
    tk_plan_fuse(plan);
    tk_plan_prune(plan);
    return true;
}

void tk_plan_free(tk_plan *plan)
{
    tk_graph_free(&plan->graph);
    *plan = (tk_plan){0};
}
