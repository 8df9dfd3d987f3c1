#include "formats/onnx/importer.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 20000 };

static bool is_standard(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static const tk_onnx_operator *find_operator(const Onnx__NodeProto *node)
{
#define NAMED(name, function) name, tk_onnx_read_##function
#define SPELT(function) "", NULL
#define ABSENT "", NULL
#define ROW(name, number, operands, types, form, rule, lowering, gradient, onnx, options) \
    {onnx, TK_OP_##name},
    static const tk_onnx_operator table[] = {TK_OPERATORS(ROW){0}};
    static const tk_onnx_operator *const lists[] = {
        table, tk_onnx_layers, tk_onnx_norms, tk_onnx_constants, tk_onnx_arithmetic, tk_onnx_shaping, NULL};
    for (int i = 0; lists[i] && node->op_type && is_standard(node->domain); i++)
        for (const tk_onnx_operator *known = lists[i]; known->name; known++)
            if (known->import && strcmp(known->name, node->op_type) == 0)
                return known;
    return NULL;
}

/* Names them all at once, which saves the user a round of exporting for each. */
static void refuse_unknown_operators(tk_importer *im, const Onnx__GraphProto *graph)
{
    const char *names = ",";
    for (size_t i = 0; i < graph->n_node && strlen(names) < 300; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        if (find_operator(node))
            continue;
        bool standard = is_standard(node->domain);
        const char *name = tk_pool_printf(&im->pool, " %.60s%s%.60s,", standard ? "" : node->domain,
                                          standard ? "" : ".", node->op_type ? node->op_type : "(unnamed)");
        if (!strstr(names, name))
            names = tk_pool_printf(&im->pool, "%s%s", names, name);
    }
    if (strstr(names, "DynamicQuantize") || strstr(names, "QLinear") || strstr(names, "Integer"))
        tk_onnx_refuse(
            im, "it is quantised with%s so give the float model, or quantise it statically in the QDQ format",
            names + 1);
    if (names[1])
        tk_onnx_refuse(im, "unsupported operators:%.*s", (int)strlen(names) - 2, names + 1);
}

/* The next shape of --input-shape. */
static void read_given_shape(tk_importer *im, int64_t *dims, size_t rank)
{
    const char **text = &im->reading.input_shapes;
    for (size_t i = 0; i < rank; i++) {
        char *end;
        dims[i] = strtoll(*text, &end, 10);
        if (dims[i] < 1 || (i + 1 < rank ? *end != 'x' : *end && *end != ','))
            tk_onnx_refuse(im, "--input-shape must give its %zu sizes, joined by x; a comma parts inputs",
                           rank);
        *text = end + (*end != 0);
    }
}

static tk_shape input_shape(tk_importer *im, const Onnx__ValueInfoProto *input)
{
    const Onnx__TypeProto *type = input->type;
    if (!type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE || !type->tensor_type->shape ||
        type->tensor_type->elem_type != ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT)
        tk_onnx_refuse(im, "an input must be a float32 tensor with a known shape");
    const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
    int64_t *dims = TK_NEW(&im->pool, int64_t, shape->n_dim);
    if (im->reading.input_shapes)
        read_given_shape(im, dims, shape->n_dim);
    for (size_t i = 0; i < shape->n_dim; i++) {
        const Onnx__TensorShapeProto__Dimension *dim = shape->dim[i];
        bool fixed =
            dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value > 0;
        if (fixed && dims[i] && dims[i] != dim->dim_value)
            tk_onnx_refuse(im, "the file fixes axis %zu at %lld, not %lld", i, (long long)dim->dim_value,
                           (long long)dims[i]);
        if (!fixed && !dims[i] && i > 0)
            tk_onnx_refuse(im, "axis %zu has no fixed size; give all %zu with --input-shape, as in 1x3x96x96",
                           i, shape->n_dim);
        if (!dims[i])
            dims[i] = fixed ? dim->dim_value : 1;
    }
    return tk_onnx_shape(im, dims, shape->n_dim);
}

/* A model converted from TensorFlow keeps its channels last, which shows in their small number. */
static bool has_channels_first(const tk_shape *shape)
{
    return shape->rank == 4 && !(shape->dims[3] <= 4 && shape->dims[1] > 4);
}

static void import_input(tk_importer *im, const Onnx__ValueInfoProto *input)
{
    im->name = input->name ? input->name : "";
    tk_shape shape = input_shape(im, input);
    bool last = im->reading.layout == TK_PORTS_NHWC && has_channels_first(&shape);
    im->turns_images |= last;
    if (last)
        shape = TK_SHAPE(shape.dims[0], shape.dims[2], shape.dims[3], shape.dims[1]);
    int tensor = tk_graph_add_tensor(im->graph, im->name, TK_FLOAT32, shape);
    tk_graph_add_input(im->graph, tensor);
    tk_onnx_define(im, input->name, tk_onnx_value_of(im, tensor, last ? 4 : TK_ONNX_PLAIN));
}

static void import_output(tk_importer *im, const Onnx__ValueInfoProto *output)
{
    im->name = output->name ? output->name : "";
    tk_onnx_value *value = tk_onnx_find(im, output->name);
    if (!value || tk_onnx_is_constant(im, value))
        tk_onnx_refuse(im, "this output is not computed from the inputs");
    if (value->is_quantized)
        tk_onnx_refuse(im, "an output must be float32");
    int layout = im->turns_images && value->shape.rank == 4 ? 4 : TK_ONNX_PLAIN;
    tk_graph_add_output(im->graph, tk_onnx_tensor(im, value, layout));
}

static void import_notes(tk_importer *im, const Onnx__ModelProto *model)
{
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        const Onnx__StringStringEntryProto *entry = model->metadata_props[i];
        if (entry->key && entry->value && strcmp(entry->key, TK_NOTES_KEY) == 0 &&
            !tk_notes_parse(&im->graph->pool, entry->value, strlen(entry->value), &im->graph->notes,
                            im->error))
            longjmp(im->refused, 1);
    }
}

static void import_model(tk_importer *im, const Onnx__ModelProto *model)
{
    const Onnx__GraphProto *graph = model->graph;
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_standard(model->opset_import[i]->domain))
            im->opset = tk_onnx_whole((float)model->opset_import[i]->version);
    if (!graph || !graph->n_output || im->opset < 1)
        tk_onnx_refuse(im, "the ONNX model is damaged: its graph, outputs or opset are missing");
    if (graph->n_node > MOST_NODES || graph->n_input > MOST_NODES || graph->n_output > MOST_NODES)
        tk_onnx_refuse(im, "it has more than %d nodes, inputs or outputs", MOST_NODES);
    refuse_unknown_operators(im, graph);
    import_notes(im, model);
    for (size_t i = 0; i < graph->n_initializer; i++) {
        im->name = graph->initializer[i]->name ? graph->initializer[i]->name : "";
        tk_onnx_define(im, graph->initializer[i]->name, tk_onnx_load(im, graph->initializer[i]));
    }
    for (size_t i = 0; i < graph->n_input; i++)
        if (!tk_onnx_find(im, graph->input[i]->name)) /* old files list their weights as inputs too */
            import_input(im, graph->input[i]);
    for (size_t i = 0; i < graph->n_node; i++) {
        im->node = graph->node[i];
        im->name = im->node->n_output ? im->node->output[0] : "";
        if (!*im->name)
            tk_onnx_refuse(im, "it has no output");
        const tk_onnx_operator *known = find_operator(im->node);
        im->kind = known->kind;
        known->import(im);
    }
    im->node = NULL;
    for (size_t i = 0; i < graph->n_output; i++)
        import_output(im, graph->output[i]);
}

/* Two bytes of a damaged file can ask for hundreds, so protobuf-c gets an allowance. */
typedef struct {
    tk_pool *pool;
    size_t left;
} allowance;

static void *allocate(void *context, size_t bytes)
{
    allowance *a = context;
    if (bytes + 128 > a->left)
        return NULL;
    a->left -= bytes + 128;
    return tk_pool_alloc(a->pool, bytes, 1);
}

static void release(void *context, void *memory)
{
    (void)context, (void)memory;
}

static void keep(void *entry)
{
    (void)entry;
}

static bool try_import(tk_importer *im, const Onnx__ModelProto *model)
{
    if (!setjmp(im->refused)) {
        import_model(im, model);
        return true;
    }
    if (im->name)
        tk_error_prefix(im->error, "%s \"%.200s\"", im->node ? im->node->op_type : "tensor", im->name);
    return false;
}

bool tk_onnx_parse(const void *data, size_t size, const tk_onnx_reading *reading, tk_graph *graph,
                   tk_error *error)
{
    tk_importer im = {.graph = graph, .error = error, .reading = *reading, .budget = 4 * size + (1 << 22)};
    ProtobufCAllocator allocator = {allocate, release, &(allowance){&im.pool, 8 * size + (256 << 20)}};
    const Onnx__ModelProto *model = onnx__model_proto__unpack(&allocator, size, data);
    bool ok = model && model->has_ir_version
                  ? try_import(&im, model)
                  : tk_fail(error, "it is damaged or cut short, or is neither a .tflite nor an ONNX model");
    tdestroy(im.values, keep);
    tdestroy(im.files, keep);
    tk_pool_free(&im.pool);
    return ok;
}
