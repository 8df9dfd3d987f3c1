#include "graph/state.h"

#include "graph/fold.h"
#include "graph/moves.h"

#include <string.h>

enum { MOST_VARIABLES = 1024 };

/* A handle has no type or shape, so they come from what is read or assigned. */
static void describe_variable(tk_tensor *variable, const tk_tensor *value)
{
    if (variable->type == TK_OTHER_TYPE || tk_tensor_bytes(value) > tk_tensor_bytes(variable))
        *variable = (tk_tensor){variable->name,     value->type,   value->shape,      NULL,
                                value->scale_count, value->scales, value->scale_axis, value->zero_point,
                                .is_state = true};
}

bool tk_graph_resolve_variables(tk_graph *graph, tk_error *error)
{
    int *variables = NULL, count = 0, kept = 0;
    int *same = TK_NEW(&graph->pool, int, graph->tensor_count); /* by handle: 1 + its variable */
    for (int k = 0; k < graph->op_count; k++) {
        tk_op op = graph->ops[k];
        if (op.kind == TK_OP_VAR_HANDLE && op.output_count == 1) {
            tk_tensor *handle = &graph->tensors[op.outputs[0]];
            int i = 0;
            while (i < count && strcmp(graph->tensors[variables[i]].name, handle->name) != 0)
                i++;
            if (i == MOST_VARIABLES)
                return tk_fail(error, "it has more than %d variables", MOST_VARIABLES);
            if (i == count)
                *TK_APPEND(&graph->pool, variables, count) = op.outputs[0];
            *handle = (tk_tensor){handle->name, TK_OTHER_TYPE, .is_state = true};
            same[op.outputs[0]] = 1 + variables[i];
            continue;
        }
        bool reads = op.kind == TK_OP_READ_VARIABLE && op.input_count == 1 && op.output_count == 1;
        bool assigns =
            op.kind == TK_OP_ASSIGN_VARIABLE && op.input_count == 2 && op.inputs[1] != TK_NO_TENSOR;
        if ((reads || assigns) && op.inputs[0] != TK_NO_TENSOR && same[op.inputs[0]]) {
            op.inputs[0] = same[op.inputs[0]] - 1;
            describe_variable(&graph->tensors[op.inputs[0]],
                              &graph->tensors[reads ? op.outputs[0] : op.inputs[1]]);
        }
        if (assigns && !op.output_count) {
            const tk_tensor value = graph->tensors[op.inputs[1]];
            int output = tk_graph_add_tensor(graph, value.name, value.type, value.shape);
            *TK_APPEND(&graph->pool, op.outputs, op.output_count) = output;
        }
        graph->ops[kept++] = op;
    }
    graph->op_count = kept;
    return true;
}

bool tk_graph_initialise_variables(tk_graph *graph, const tk_graph *initialiser, tk_error *error)
{
    if (initialiser->op_count > MOST_VARIABLES)
        return tk_fail(error, "it has more than %d operators", MOST_VARIABLES);
    for (const tk_op *op = initialiser->ops; op < initialiser->ops + initialiser->op_count; op++) {
        const tk_tensor *value = op->kind == TK_OP_ASSIGN_VARIABLE ? tk_op_input(initialiser, op, 1) : NULL;
        if (!value || !value->data)
            return tk_fail(error, "it does more than assign constants to variables: it has %s",
                           tk_op_name(op));
        for (tk_tensor *state = graph->tensors; state < graph->tensors + graph->tensor_count; state++) {
            if (!state->is_state || state->type == TK_OTHER_TYPE ||
                strcmp(state->name, tk_op_input(initialiser, op, 0)->name) != 0)
                continue;
            if (state->type != value->type || tk_tensor_bytes(state) != tk_tensor_bytes(value))
                return tk_fail(error, "it gives \"%s\" another size or type than it has later", state->name);
            state->initial = value->data;
        }
    }
    return true;
}

bool tk_graph_has_state(const tk_graph *graph)
{
    for (int k = 0; k < graph->op_count; k++)
        if (tk_op_operand(graph, &graph->ops[k], 'S'))
            return true;
    return false;
}

const void *tk_state_initial(tk_pool *pool, const tk_tensor *state)
{
    if (state->initial)
        return state->initial;
    return memset(tk_pool_alloc(pool, tk_tensor_bytes(state), 1),
                  state->type == TK_INT8 ? state->zero_point : 0, tk_tensor_bytes(state));
}

typedef struct {
    tk_graph *graph;
    const int *producers, *readers;
} finder;

static size_t elements_of(const tk_graph *graph, int tensor)
{
    return tk_shape_elements(&graph->tensors[tensor].shape);
}

/* The tensor of which this one is the last elements in order, by a slice or a reshape; else TK_NO_TENSOR. */
static int whole_of(const finder *f, int tensor)
{
    const tk_op *op = f->producers[tensor] < 0 ? NULL : &f->graph->ops[f->producers[tensor]];
    if (op && tk_operator_of(op->kind)->form == TK_FORM_RESHAPES)
        return op->inputs[0];
    tk_moves moves;
    if (!op || (op->kind != TK_OP_SLICE && op->kind != TK_OP_STRIDED_SLICE) ||
        !tk_op_moves(&f->graph->pool, f->graph, op, &moves, &(tk_error){""}))
        return TK_NO_TENSOR;
    const tk_move *move = moves.items;
    for (int axis = 0; axis < move->dims.rank; axis++)
        if (move->dims.dims[axis] > 1 && move->from_steps[axis] != move->to_steps[axis])
            return TK_NO_TENSOR;
    return (size_t)move->from + elements_of(f->graph, tensor) == elements_of(f->graph, move->input)
               ? move->input
               : TK_NO_TENSOR;
}

/* The operator that makes the whole of which a tensor is the end, if it is of this kind. */
static tk_op *origin_of(const finder *f, int tensor, tk_op_kind kind, bool unshared)
{
    for (int whole; !(unshared && f->readers[tensor] > 1); tensor = whole)
        if ((whole = whole_of(f, tensor)) == TK_NO_TENSOR) {
            tk_op *op = f->producers[tensor] < 0 ? NULL : &f->graph->ops[f->producers[tensor]];
            return op && op->kind == kind ? op : NULL;
        }
    return NULL;
}

static bool make_history(const finder *f, const tk_op *assignment)
{
    tk_graph *graph = f->graph;
    int variable = assignment->inputs[0], axis;
    tk_op *join = origin_of(f, assignment->inputs[1], TK_OP_CONCATENATION, false);
    if (f->readers[variable] != 2 || !join || join->input_count != 2 || join->options.activation)
        return false;
    const tk_op *reading = origin_of(f, join->inputs[0], TK_OP_READ_VARIABLE, true);
    tk_tensor past = graph->tensors[join->inputs[0]];
    if (!reading || reading->inputs[0] != variable || !tk_tensor_bytes(&past) ||
        !elements_of(graph, join->inputs[1]) ||
        !tk_axis_resolve(join->options.axis, past.shape.rank, &axis, &(tk_error){""}))
        return false;
    for (int outer = 0; outer < axis; outer++)
        if (past.shape.dims[outer] > 1)
            return false;
    const tk_tensor *whole = &graph->tensors[variable];
    past.is_state = true;
    past.initial = (const char *)tk_state_initial(&graph->pool, whole) +
                   (tk_tensor_bytes(whole) - tk_tensor_bytes(&past));
    *TK_APPEND(&graph->pool, graph->tensors, graph->tensor_count) = past;
    join->kind = TK_OP_HISTORY;
    join->options.axis = axis;
    join->inputs =
        tk_pool_copy(&graph->pool, (int[]){graph->tensor_count - 1, join->inputs[1]}, 2 * sizeof(int));
    return true;
}

void tk_graph_find_histories(tk_graph *graph)
{
    const finder f = {graph, tk_graph_producers(&graph->pool, graph), tk_count_readers(&graph->pool, graph)};
    for (tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (op->kind == TK_OP_ASSIGN_VARIABLE && make_history(&f, op))
            op->kind = TK_OP_READ_VARIABLE; /* which nothing needs */
    tk_graph_drop_unneeded(&graph->pool, graph);
}
