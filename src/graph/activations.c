#include "graph/activations.h"

/* `b` is TK_NO_TENSOR for an operator with one input. */
static int add_step(tk_graph *graph, tk_op_kind kind, const char *name, const char *part, int a, int b)
{
    const char *full = tk_pool_printf(&graph->pool, "%s%s", name, part);
    return tk_graph_add_result(graph, full, TK_FLOAT32, kind, b == TK_NO_TENSOR ? 1 : 2, (int[]){a, b});
}

static int add_number(tk_graph *graph, const char *name, float value)
{
    const char *full = tk_pool_printf(&graph->pool, "%s/%g", name, value);
    return tk_graph_add_constant(graph, full, TK_FLOAT32, TK_SHAPE(1), &value);
}

static int add_log_one_plus_exp(tk_graph *graph, const char *name, const char *part, int input)
{
    int power = add_step(graph, TK_OP_EXP, name, "/exp", input, TK_NO_TENSOR);
    int sum = add_step(graph, TK_OP_ADD, name, "/sum", power, add_number(graph, name, 1));
    return add_step(graph, TK_OP_LOG, name, part, sum, TK_NO_TENSOR);
}

/* Above 30 the result is the input, and further up the exponential would overflow. */
int tk_graph_add_softplus(tk_graph *graph, const char *name, int input)
{
    int bounded = add_step(graph, TK_OP_MINIMUM, name, "/bounded", input, add_number(graph, name, 30));
    int curve = add_log_one_plus_exp(graph, name, "/log", bounded);
    return add_step(graph, TK_OP_MAXIMUM, name, "", curve, input);
}

/* Here an overflow does no harm: the tanh of infinity is 1. */
int tk_graph_add_mish(tk_graph *graph, const char *name, int input)
{
    int softplus = add_log_one_plus_exp(graph, name, "/softplus", input);
    int gate = add_step(graph, TK_OP_TANH, name, "/gate", softplus, TK_NO_TENSOR);
    return add_step(graph, TK_OP_MUL, name, "", input, gate);
}

int tk_graph_add_swish(tk_graph *graph, const char *name, int input)
{
    int gate = add_step(graph, TK_OP_LOGISTIC, name, "/gate", input, TK_NO_TENSOR);
    return add_step(graph, TK_OP_MUL, name, "", input, gate);
}
