#include "graph/edges.h"

#include "graph/fold.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_LISTING = 700 };

static bool refuse_name(tk_graph *graph, const char *name, tk_error *error)
{
    const char *listing = "";
    for (int k = graph->op_count - 1; k >= 0 && strlen(listing) < LONGEST_LISTING; k--)
        listing = tk_pool_printf(&graph->pool, "%s\n  #%d %s: %.80s", listing, graph->ops[k].outputs[0],
                                 tk_op_name(&graph->ops[k]), graph->tensors[graph->ops[k].outputs[0]].name);
    return tk_fail(error,
                   "no operator makes a tensor \"%.100s\". Give a name or a #number; the last ones are:%s",
                   name, listing);
}

static bool find_tensors(tk_graph *graph, const char *names, int **tensors, int *count, tk_error *error)
{
    const int *producers = tk_graph_producers(&graph->pool, graph);
    *tensors = NULL;
    *count = 0;
    for (char *rest = tk_pool_printf(&graph->pool, "%s", names), *name; (name = strsep(&rest, ","));) {
        int found = TK_NO_TENSOR;
        for (int t = 0; t < graph->tensor_count;
             t++) { /* of several that share a name, the last is the result */
            char number[16];
            snprintf(number, sizeof number, "#%d", t);
            if (producers[t] >= 0 && (strcmp(graph->tensors[t].name, name) == 0 || strcmp(number, name) == 0))
                found = t;
        }
        if (found == TK_NO_TENSOR)
            return refuse_name(graph, name, error);
        for (int i = 0; i < *count; i++)
            if ((*tensors)[i] == found)
                return tk_fail(error, "the tensor \"%s\" is named twice", name);
        *TK_APPEND(&graph->pool, *tensors, *count) = found;
    }
    return true;
}

bool tk_graph_end_at(tk_graph *graph, const char *names, tk_error *error)
{
    int *outputs, count;
    if (!find_tensors(graph, names, &outputs, &count, error))
        return false;
    graph->outputs = outputs;
    graph->output_count = count;
    tk_notes *notes = &graph->notes; /* what they say of the scores no longer holds */
    notes->label_count = notes->grid_rows = notes->grid_columns = 0;
    notes->has_threshold = false;
    return tk_graph_fold(graph, error);
}

/* The tensor becomes an input, and its operator writes to one that nothing reads. */
static void detach(tk_graph *graph, int tensor)
{
    tk_op *op = &graph->ops[tk_graph_producers(&graph->pool, graph)[tensor]];
    int unread = tk_graph_add_tensor(graph, "", TK_FLOAT32, (tk_shape){0});
    graph->tensors[unread] = graph->tensors[tensor];
    op->outputs = tk_pool_copy(&graph->pool, op->outputs, op->output_count * sizeof *op->outputs);
    for (int i = 0; i < op->output_count; i++)
        if (op->outputs[i] == tensor)
            op->outputs[i] = unread;
}

bool tk_graph_start_at(tk_graph *graph, const char *names, tk_error *error)
{
    int *inputs, count;
    if (!find_tensors(graph, names, &inputs, &count, error))
        return false;
    for (int i = 0; i < count; i++)
        detach(graph, inputs[i]);
    tk_graph_drop_unneeded(&graph->pool, graph);
    const int *readers = tk_count_readers(&graph->pool, graph);
    for (int i = 0; i < graph->input_count; i++)
        if (readers[graph->inputs[i]])
            *TK_APPEND(&graph->pool, inputs, count) = graph->inputs[i];
    graph->inputs = inputs;
    graph->input_count = count;
    graph->notes.has_preparation = false;
    return tk_graph_fold(graph, error);
}

bool tk_graph_drop_float_ports(tk_graph *graph, tk_error *error)
{
    const int *producers = tk_graph_producers(&graph->pool, graph),
              *readers = tk_count_readers(&graph->pool, graph);
    for (int *port = graph->outputs; port < graph->outputs + graph->output_count; port++) {
        tk_tensor *real = &graph->tensors[*port];
        if (real->type != TK_FLOAT32)
            continue;
        if (producers[*port] < 0 || graph->ops[producers[*port]].kind != TK_OP_DEQUANTIZE)
            return tk_fail(error, "the output \"%s\" is computed in float; end the model earlier",
                           real->name);
        *port = graph->ops[producers[*port]].inputs[0];
        graph->tensors[*port].name = real->name;
    }
    for (int *port = graph->inputs; port < graph->inputs + graph->input_count; port++) {
        const char *name = graph->tensors[*port].name;
        if (graph->tensors[*port].type != TK_FLOAT32)
            continue;
        const tk_op *op = graph->ops, *end = op + graph->op_count;
        while (op < end && (op->kind != TK_OP_QUANTIZE || op->inputs[0] != *port))
            op++;
        if (op == end || readers[*port] != 1)
            return tk_fail(error, "the input \"%s\" is used in float; start the model later", name);
        detach(graph, *port = op->outputs[0]);
        graph->tensors[*port].name = name;
    }
    tk_graph_drop_unneeded(&graph->pool, graph);
    return tk_graph_fold(graph, error);
}
