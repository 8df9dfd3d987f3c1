#include "engine/float_model.h"

#include "base/numbers.h"
#include "engine/float_step.h"
#include "graph/shapes.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WORKSPACE_ELEMENTS = 1 << 29 };

struct tk_float_model {
    tk_pool pool;
    tk_graph graph; /* a view of the caller's, with its own list of tensors */
    tk_description description;
    tk_float_step *steps;
    int step_count;
    const float **constants;
    size_t *offsets;
};

bool tk_is_mish(const tk_graph *graph, const int *readers, int first)
{
    static const tk_op_kind kinds[TK_MISH_OPS] = {TK_OP_EXP, TK_OP_ADD, TK_OP_LOG, TK_OP_TANH, TK_OP_MUL};
    const tk_op *op = &graph->ops[first];
    for (int i = 0; i < TK_MISH_OPS; i++) {
        if (first + i == graph->op_count || op[i].kind != kinds[i] || op[i].options.activation)
            return false;
        if (i && (op[i].inputs[kinds[i] == TK_OP_MUL] != op[i - 1].outputs[0] ||
                  readers[op[i - 1].outputs[0]] > 1))
            return false;
    }
    return tk_is_number(&graph->tensors[op[1].inputs[1]], 1) && op[4].inputs[0] == op->inputs[0] &&
           tk_shape_equal(&graph->tensors[op->inputs[0]].shape, &graph->tensors[op[4].outputs[0]].shape);
}

static size_t element_count(const tk_float_model *model, int tensor)
{
    return tk_shape_elements(&model->graph.tensors[tensor].shape);
}

static bool check_float(const tk_float_model *model, int index, tk_error *error)
{
    const tk_tensor *tensor = &model->graph.tensors[index];
    if (tensor->type != TK_FLOAT32)
        return tk_fail(error, "\"%s\" is %s, not float32", tensor->name, tk_type_name(tensor->type));
    return element_count(model, index) || tk_fail(error, "\"%s\" is empty", tensor->name);
}

static bool add_operand(tk_float_model *model, int index, tk_error *error)
{
    const float *values = tk_float_constant(&model->pool, &model->graph.tensors[index]);
    size_t count = element_count(model, index);
    if (!values || !count)
        return check_float(model, index, error);
    if (!model->constants[index])
        model->constants[index] =
            memcpy(TK_NEW(&model->pool, float, count + TK_FLOAT_SLACK), values, count * sizeof *values);
    return true;
}

static bool add_step(tk_float_model *model, const tk_op *op, bool mish, tk_error *error)
{
    tk_float_step *step = &model->steps[model->step_count++];
    for (int i = 0; i < op->output_count; i++)
        if (tk_op_is_known(op) && !check_float(model, op->outputs[i], error))
            return false;
    if (mish)
        *step = tk_float_step_mish(&model->pool, &model->graph, op);
    else if (!tk_float_step_prepare(&model->pool, &model->graph, op, step, error))
        return false;
    for (int i = 0; i < op->input_count; i++)
        if (tk_float_step_reads(step, i) && !add_operand(model, op->inputs[i], error))
            return false;
    return !mish || check_float(model, step->op.outputs[0], error);
}

static bool add_steps(tk_float_model *model, tk_error *error)
{
    const tk_graph *graph = &model->graph;
    const int *readers = tk_count_readers(&model->pool, graph);
    model->steps = TK_NEW(&model->pool, tk_float_step, graph->op_count);
    for (int k = 0; k < graph->op_count; k++) {
        bool mish = tk_is_mish(graph, readers, k);
        if (!add_step(model, &graph->ops[k], mish, error))
            return tk_fail_within(error, "operator %d (%s)", k, tk_op_name(&graph->ops[k]));
        k += mish ? TK_MISH_OPS - 1 : 0;
    }
    return true;
}

/* Workspace is handed out in powers of two, and a slot is used again once its last reader has run. */
typedef struct {
    tk_float_model *model;
    int *next_free, first_free[64]; /* lists of tensors whose slots are free, by size; 1 + the index */
    size_t end;
} slots;

static int slot_size(const slots *s, int tensor)
{
    return 64 - __builtin_clzll(element_count(s->model, tensor) + TK_FLOAT_SLACK - 1);
}

static void claim_slot(slots *s, int tensor)
{
    int size = slot_size(s, tensor), old = s->first_free[size] - 1;
    s->model->offsets[tensor] = old < 0 ? s->end : s->model->offsets[old];
    if (old < 0)
        s->end += (size_t)1 << size;
    else
        s->first_free[size] = s->next_free[old];
}

static size_t place_tensors(tk_float_model *model)
{
    const tk_graph *graph = &model->graph;
    slots s = {model, TK_NEW(&model->pool, int, graph->tensor_count)};
    int *readers = tk_count_readers(&model->pool, graph);
    for (int i = 0; i < graph->input_count; i++)
        claim_slot(&s, graph->inputs[i]);
    for (int k = 0; k < model->step_count; k++) {
        const tk_op *op = &model->steps[k].op;
        for (int i = 0; i < op->output_count; i++)
            claim_slot(&s, op->outputs[i]);
        for (int i = 0; i < op->input_count; i++) {
            int input = op->inputs[i];
            if (!tk_float_step_reads(&model->steps[k], i) || model->constants[input])
                continue;
            if (--readers[input] == 0) {
                s.next_free[input] = s.first_free[slot_size(&s, input)];
                s.first_free[slot_size(&s, input)] = input + 1;
            }
        }
    }
    return s.end;
}

static tk_port *describe_ports(tk_float_model *model, const int *tensors, int count, size_t *bytes,
                               tk_error *error)
{
    tk_port *ports = TK_NEW(&model->pool, tk_port, count);
    for (int i = 0; i < count; i++) {
        const tk_tensor *tensor = &model->graph.tensors[tensors[i]];
        if (tensor->data)
            tk_error_set(error, "its input or output \"%s\" is a constant", tensor->name);
        if (tensor->data || !check_float(model, tensors[i], error))
            return NULL;
        ports[i] = (tk_port){TK_FLOAT32, tensor->shape.rank, {0}, 1, 0, *bytes, tk_tensor_bytes(tensor)};
        memcpy(ports[i].dims, tensor->shape.dims, sizeof ports[i].dims);
        *bytes += ports[i].bytes;
    }
    return ports;
}

static bool build(tk_float_model *model, tk_error *error)
{
    tk_graph *graph = &model->graph;
    tk_description *about = &model->description;
    graph->tensors = tk_pool_copy(&model->pool, graph->tensors, graph->tensor_count * sizeof *graph->tensors);
    model->constants = TK_NEW(&model->pool, const float *, graph->tensor_count);
    model->offsets = TK_NEW(&model->pool, size_t, graph->tensor_count);
    *about = (tk_description){graph->input_count, graph->output_count,
                              .label_count = graph->notes.label_count, .labels = graph->notes.labels};
    if (!add_steps(model, error))
        return false;
    about->inputs = describe_ports(model, graph->inputs, graph->input_count, &about->input_bytes, error);
    about->outputs = describe_ports(model, graph->outputs, graph->output_count, &about->output_bytes, error);
    if (!about->inputs || !about->outputs)
        return false;
    size_t elements = place_tensors(model);
    about->workspace_bytes = elements * sizeof(float);
    return elements <= MOST_WORKSPACE_ELEMENTS || tk_fail(error, "running it would take more than 2 GiB");
}

tk_float_model *tk_float_open(const tk_graph *graph, tk_error *error)
{
    tk_pool pool = {0};
    tk_float_model *model = TK_NEW(&pool, tk_float_model, 1);
    *model = (tk_float_model){pool, *graph};
    if (build(model, error))
        return model;
    tk_float_close(model);
    return NULL;
}

void tk_float_close(tk_float_model *model)
{
    if (model)
        tk_pool_free(&(tk_pool){model->pool.blocks});
}

const tk_description *tk_float_describe(const tk_float_model *model)
{
    return &model->description;
}

void tk_float_watch(const tk_float_model *model, const float *input, float *output, void *workspace,
                    tk_float_watcher *watcher, void *context)
{
    const tk_graph *graph = &model->graph;
    tk_float_memory memory = {model->constants, model->offsets, workspace};
    for (int i = 0; i < graph->input_count; i++) {
        size_t count = element_count(model, graph->inputs[i]);
        float *values =
            memcpy(memory.workspace + model->offsets[graph->inputs[i]], input, count * sizeof *input);
        input += count;
        if (watcher)
            watcher(context, graph->inputs[i], values, count);
    }
    for (const tk_float_step *step = model->steps; step < model->steps + model->step_count; step++) {
        step->run(step, &memory);
        for (int i = 0; watcher && i < step->op.output_count; i++) {
            int tensor = step->op.outputs[i];
            watcher(context, tensor, memory.workspace + model->offsets[tensor], element_count(model, tensor));
        }
    }
    for (int i = 0; output && i < graph->output_count; i++) {
        size_t count = element_count(model, graph->outputs[i]);
        memcpy(output, memory.workspace + model->offsets[graph->outputs[i]], count * sizeof *output);
        output += count;
    }
}

void tk_float_run(const tk_float_model *model, const float *input, float *output, void *workspace)
{
    tk_float_watch(model, input, output, workspace, NULL, NULL);
}
