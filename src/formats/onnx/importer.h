/* What the parts of the ONNX reader share. They turn one node at a time into operators of the graph.
 *
 * The first thing that is wrong ends the import through tk_onnx_refuse(), so no function here reports
 * failure. Constants, whole numbers among them, are float32 tensors, and an operator on constants is run at
 * once. */
#pragma once

#include "formats/onnx/onnx.h"
#include "onnx.pb-c.h"

#define TK_ONNX_TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

typedef struct {
    int count; /* 0 if it was not given */
    const float *at;
} tk_onnx_list;

/* A layout is ONNX's own order, or else the rank of a tensor that is held with its channels last: 4 for NCHW
 * as NHWC, and 3 for NCW as NHWC with a height of 1. */
enum { TK_ONNX_PLAIN };

/* An ONNX tensor. It is held in either layout or in both; a missing one is TK_NO_TENSOR. */
typedef struct {
    tk_shape shape;      /* as ONNX sees it */
    int plain, last;     /* in ONNX's order, and with channels last */
    bool whole;          /* its type is an integer one */
    int type;            /* of a stored tensor */
    bool is_quantized;   /* an int8 activation, which only DequantizeLinear can use */
    tk_onnx_list scales; /* of weights that were stored quantised */
} tk_onnx_value;

typedef struct {
    tk_pool pool;
    tk_graph *graph;
    tk_error *error;
    jmp_buf refused;
    int opset;
    bool turns_images;       /* NCHW ports become NHWC */
    tk_onnx_reading reading; /* input_shapes moves on with each input */
    void *values, *files;    /* search trees, by name */
    size_t budget;           /* the elements of constants that may still be made */
    const Onnx__NodeProto *node;
    tk_op_kind kind;  /* of its row, for functions that serve several */
    const char *name; /* for the tensors that are being made */
} tk_importer;

TK_PRINTF(2) _Noreturn void tk_onnx_refuse(tk_importer *im, const char *format, ...);

/* names.c: values by name, and the inputs, outputs and attributes of the node in hand. */
void tk_onnx_define(tk_importer *im, const char *name, tk_onnx_value value);
tk_onnx_value *tk_onnx_find(tk_importer *im, const char *name); /* NULL if there is none */
bool tk_onnx_has_input(const tk_importer *im, int index);
tk_onnx_value *tk_onnx_input(tk_importer *im, int index);
tk_onnx_value *tk_onnx_any_input(tk_importer *im, int index); /* even a quantised one */
void tk_onnx_output(tk_importer *im, tk_onnx_value value);
/* The same for a tensor that has the element type of the first input, as most outputs do. */
void tk_onnx_result(tk_importer *im, int tensor, int layout);
const Onnx__AttributeProto *tk_onnx_attribute(const tk_importer *im, const char *name);
int tk_onnx_int(const tk_importer *im, const char *name, int fallback);
float tk_onnx_float(const tk_importer *im, const char *name, float fallback);
const char *tk_onnx_text(tk_importer *im, const char *name, const char *fallback);

/* An input that must be constant. */
tk_onnx_list tk_onnx_numbers(tk_importer *im, tk_onnx_value *value);
/* What older opsets give as an attribute and newer ones as an input. The name may be NULL, or the index -1.
 */
tk_onnx_list tk_onnx_setting(tk_importer *im, const char *name, int index);
/* Saturates far beyond any size, since ONNX says "to the end" with the largest int64. */
int tk_onnx_whole(float number);
/* Counts a negative axis from the end. */
int tk_onnx_axis(tk_importer *im, int axis, int rank);
/* A bit for each axis in the list. */
unsigned tk_onnx_axis_set(tk_importer *im, tk_onnx_list axes, int rank);
/* A list as the sizes of a tensor's axes. */
int64_t *tk_onnx_sizes(tk_importer *im, tk_onnx_list list);

static inline int tk_onnx_from_end(int index, int size)
{
    return index < 0 ? index + size : index;
}

/* tensors.c: stored tensors. */
tk_shape tk_onnx_shape(tk_importer *im, const int64_t *dims, size_t rank);
tk_onnx_value tk_onnx_load(tk_importer *im, const Onnx__TensorProto *stored);

/* builder.c: operators, and moving between the layouts. */
float *tk_onnx_allocate(tk_importer *im, size_t count);
/* `data` must be in the graph's pool. */
int tk_onnx_constant(tk_importer *im, tk_shape shape, const float *data);
int tk_onnx_number(tk_importer *im, float number);
int tk_onnx_indices(tk_importer *im, tk_shape shape, const int32_t *indices);
int tk_onnx_emit(tk_importer *im, tk_op_kind kind, const tk_op_options *options, int count,
                 const int *inputs);
#define TK_EMIT(im, kind, options, ...) \
    tk_onnx_emit(im, kind, options, sizeof((int[]){__VA_ARGS__}) / sizeof(int), (int[]){__VA_ARGS__})
int tk_onnx_reshape(tk_importer *im, int tensor, tk_shape shape);
int tk_onnx_transpose(tk_importer *im, int tensor, const int32_t *order);
int tk_onnx_pad(tk_importer *im, int tensor, int32_t amounts[TK_MAX_RANK][2], float fill);
int tk_onnx_swap_with_last(tk_importer *im, int tensor, int axis);
int tk_onnx_gather(tk_importer *im, int tensor, int axis, tk_shape shape, const int32_t *indices);
/* `axes` has a bit for each. */
int tk_onnx_reduce(tk_importer *im, tk_op_kind kind, int tensor, unsigned axes, bool keep_dims);

typedef struct {
    int32_t first[TK_MAX_RANK], step[TK_MAX_RANK];
    tk_shape shape;
} tk_onnx_selection;

tk_onnx_selection tk_onnx_select_all(const tk_importer *im, int tensor);
int tk_onnx_take(tk_importer *im, int tensor, const tk_onnx_selection *selection);

bool tk_onnx_is_constant(const tk_importer *im, const tk_onnx_value *value);
/* Channels last if it is held so. */
int tk_onnx_layout(const tk_onnx_value *value);
/* The value in one layout. For channels last, a lower rank is first filled up as broadcasting would. */
int tk_onnx_tensor(tk_importer *im, tk_onnx_value *value, int layout);
tk_onnx_value tk_onnx_value_of(const tk_importer *im, int tensor, int layout);
/* Where one of ONNX's axes lies in a layout. */
int tk_onnx_place(int axis, int layout);

typedef struct {
    const char *name; /* NULL ends a list */
    void (*import)(tk_importer *im);
    tk_op_kind kind;
} tk_onnx_operator;
/* Those that have no row of their own in the operator table, and become other operators. */
extern const tk_onnx_operator tk_onnx_layers[], tk_onnx_norms[], tk_onnx_constants[], tk_onnx_arithmetic[],
    tk_onnx_shaping[];

void tk_onnx_read_quantize(tk_importer *im);
void tk_onnx_read_dequantize(tk_importer *im);

#define NAMED(name, function) void tk_onnx_read_##function(tk_importer *im);
#define SPELT(function)
#define ABSENT
#define ROW(name, number, operands, types, form, rule, lowering, gradient, onnx, options) onnx
TK_OPERATORS(ROW)
#undef NAMED
#undef SPELT
#undef ABSENT
#undef ROW
