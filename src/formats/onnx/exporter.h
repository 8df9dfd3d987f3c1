/* Builds the messages of an ONNX graph. A tensor with four axes is always held as NCHW. */
#pragma once

#include "graph/graph.h"
#include "onnx.pb-c.h"

typedef struct {
    tk_pool pool;
    const tk_graph *graph;
    Onnx__GraphProto proto;
    char **names; /* by tensor, once it is made */
    int serial;
} tk_exporter;

#define TK_EXPORT_COPY(ex, ...) tk_pool_copy(&(ex)->pool, &(__VA_ARGS__), sizeof(__VA_ARGS__))

/* Appends a node and returns the name of its output. `inputs` ends at NULL. */
char *tk_export_node(tk_exporter *ex, const char *type, char *const *inputs);
#define TK_NODE(ex, type, ...) tk_export_node(ex, type, (char *const[]){__VA_ARGS__, NULL})

/* Attributes of the last node. */
void tk_export_int(tk_exporter *ex, const char *name, int value);
void tk_export_ints(tk_exporter *ex, const char *name, int count, const int32_t *values);
void tk_export_float(tk_exporter *ex, const char *name, float value);
void tk_export_text(tk_exporter *ex, const char *name, const char *text);

/* Initialisers; each returns its name. `order` permutes the axes, unless it is NULL. */
char *tk_export_floats(tk_exporter *ex, tk_shape shape, const float *values, const int32_t *order);
char *tk_export_number(tk_exporter *ex, float number);
char *tk_export_sizes(tk_exporter *ex, int count, const int32_t *sizes);

/* Appends the nodes for an operator and names its outputs. False if ONNX is not written for its kind. */
bool tk_export_operator(tk_exporter *ex, const tk_op *op);
