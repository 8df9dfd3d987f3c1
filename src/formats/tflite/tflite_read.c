#include "formats/tflite/tflite.h"

#include "base/file.h"
#include "base/numbers.h"
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/tflite_schema.h"
#include "graph/fold.h"
#include "graph/state.h"

#include <math.h>
#include <string.h>

enum { MOST_ITEMS = 1 << 16, MOST_OPERANDS = 1024, LONGEST_NAME = 200 };

typedef struct {
    tk_flat file;
    tk_flat_vector buffers, opcodes;
    const void **copies; /* of buffers, which tensors may share */
    size_t scale_budget; /* tensors may share scales too, and must not multiply them without end */
    bool borrows;
    bool *written;
    tk_graph *graph;
    tk_error *error;
} reader;

static const char *read_name(reader *r, tk_flat_table table, int slot)
{
    tk_flat_vector text = tk_flat_list(&r->file, table, slot, 1);
    size_t length = (size_t)TK_MIN(text.count, LONGEST_NAME);
    char *name = memcpy(tk_pool_alloc(&r->graph->pool, length + 1, 1), r->file.data + text.start, length);
    for (char *c = name; *c; c++) /* names end up in messages */
        if (*c < ' ' || *c > '~')
            *c = '?';
    return name;
}

static void *copy_list(reader *r, tk_flat_vector list, size_t element_size)
{
    return tk_pool_copy(&r->graph->pool, r->file.data + list.start, (size_t)list.count * element_size);
}

static tk_flat_vector buffer_bytes(reader *r, uint64_t index)
{
    tk_flat_table buffer = tk_flat_item(&r->file, r->buffers, index);
    uint64_t offset = tk_flat_number(&r->file, buffer, TK_BUFFER_OFFSET, 8, 0);
    uint64_t size = tk_flat_number(&r->file, buffer, TK_BUFFER_SIZE, 8, 0);
    if (offset <= 1) /* larger offsets place the data after the FlatBuffer */
        return tk_flat_list(&r->file, buffer, TK_BUFFER_DATA, 1);
    if (offset <= r->file.size && size <= r->file.size - offset)
        return (tk_flat_vector){offset, (int)size};
    r->file.damaged = true;
    return (tk_flat_vector){0};
}

static bool read_quantization(reader *r, tk_flat_table table, tk_tensor *tensor)
{
    tk_flat_vector scales = tk_flat_list(&r->file, table, TK_QUANTIZATION_SCALE, 4);
    tk_flat_vector zeros = tk_flat_list(&r->file, table, TK_QUANTIZATION_ZERO_POINT, 8);
    if (!scales.count || tensor->type == TK_FLOAT32 || tensor->type == TK_FLOAT16)
        return true;
    if ((size_t)scales.count > r->scale_budget)
        return tk_fail(r->error, "it has too many scales");
    r->scale_budget -= (size_t)scales.count;
    tensor->scale_count = scales.count;
    tensor->scales = copy_list(r, scales, 4);
    /* Some converters give a depthwise bias the axis of its filter. */
    int axis = tensor->shape.rank == 1 ? 0 : (int)tk_flat_number(&r->file, table, TK_QUANTIZATION_AXIS, 4, 0);
    if (scales.count > 1) {
        if (axis < 0 || axis >= tensor->shape.rank || tensor->shape.dims[axis] != scales.count)
            return tk_fail(r->error, "its %d scales do not match its shape", scales.count);
        tensor->scale_axis = axis;
    }
    for (int i = 0; i < scales.count; i++) {
        int64_t zero = 0;
        if (i < zeros.count)
            memcpy(&zero, r->file.data + zeros.start + 8 * (size_t)i, 8);
        if (!isfinite(tensor->scales[i]) || tensor->scales[i] < 0)
            return tk_fail(r->error, "it has the scale %g", tensor->scales[i]);
        if (zero < INT16_MIN || zero > INT16_MAX || (i && zero != tensor->zero_point))
            return tk_fail(r->error, "its zero points are out of range or differ by channel");
        tensor->zero_point = (int32_t)zero;
    }
    return true;
}

static bool read_tensor(reader *r, tk_flat_table table, tk_tensor *tensor)
{
    uint64_t type = tk_flat_number(&r->file, table, TK_TENSOR_TYPE, 1, 0);
    while (tensor->type < TK_OTHER_TYPE && tk_tflite_types[tensor->type] != type)
        tensor->type++;
    tk_flat_vector dims = tk_flat_list(&r->file, table, TK_TENSOR_SHAPE, 4);
    if (dims.count > TK_MAX_RANK)
        return tk_fail(r->error, "it has %d axes; the limit is %d", dims.count, TK_MAX_RANK);
    tensor->shape.rank = dims.count;
    memcpy(tensor->shape.dims, r->file.data + dims.start, 4 * (size_t)dims.count);
    if (!tk_shape_check(&tensor->shape, r->error))
        return false;
    if (tk_flat_child(&r->file, table, TK_TENSOR_SPARSITY))
        return tk_fail(r->error, "it is sparse; convert the model without sparsity");

    uint64_t buffer = tk_flat_number(&r->file, table, TK_TENSOR_BUFFER, 4, 0);
    tk_flat_vector bytes = buffer ? buffer_bytes(r, buffer) : (tk_flat_vector){0};
    if ((size_t)bytes.count < tk_tensor_bytes(tensor) && bytes.count)
        return tk_fail(r->error, "it holds %d bytes but needs %zu", bytes.count, tk_tensor_bytes(tensor));
    if (!bytes.count)
        tensor->data = tk_shape_elements(&tensor->shape) ? NULL : "";
    else if (r->borrows && tensor->type == TK_INT8)
        tensor->data = r->file.data + bytes.start;
    else
        tensor->data = r->copies[buffer] = r->copies[buffer] ? r->copies[buffer] : copy_list(r, bytes, 1);
    return read_quantization(r, tk_flat_child(&r->file, table, TK_TENSOR_QUANTIZATION), tensor);
}

static bool read_tensors(reader *r, tk_flat_vector tensors)
{
    tk_graph *graph = r->graph;
    r->written = TK_NEW(&graph->pool, bool, tensors.count);
    for (int i = 0; i < tensors.count && !r->file.damaged; i++) {
        tk_flat_table table = tk_flat_item(&r->file, tensors, (uint64_t)i);
        tk_tensor *tensor = TK_APPEND(&graph->pool, graph->tensors, graph->tensor_count);
        tensor->name = read_name(r, table, TK_TENSOR_NAME);
        if (!read_tensor(r, table, tensor))
            return tk_fail_within(r->error, "tensor %d (%s)", i, tensor->name);
        tensor->is_state = tk_flat_number(&r->file, table, TK_TENSOR_IS_VARIABLE, 1, 0);
        if (tensor->is_state) /* it starts at zero, whatever the file holds */
            tensor->data = NULL;
        r->written[i] = tensor->data || tensor->is_state;
    }
    return true;
}

typedef enum { READ, READ_OPTIONAL, WRITTEN } operand_use;

static bool read_operands(reader *r, tk_flat_table table, int slot, operand_use use, int **indices,
                          int *count)
{
    tk_flat_vector list = tk_flat_list(&r->file, table, slot, 4);
    if (list.count > MOST_OPERANDS)
        return tk_fail(r->error, "it has %d tensors; the limit is %d", list.count, MOST_OPERANDS);
    for (int i = 0; i < list.count; i++) {
        int index;
        memcpy(&index, r->file.data + list.start + 4 * (size_t)i, 4);
        *TK_APPEND(&r->graph->pool, *indices, *count) = index;
        if (index == TK_NO_TENSOR && use == READ_OPTIONAL)
            continue;
        if (index < 0 || index >= r->graph->tensor_count)
            return tk_fail(r->error, "there is no tensor %d", index);
        /* An empty tensor counts as a constant until something writes it. */
        if (use == WRITTEN && !tk_shape_elements(&r->graph->tensors[index].shape))
            r->graph->tensors[index].data = NULL;
        else if (r->written[index] == (use == WRITTEN))
            return tk_fail(r->error, "tensor %d is %s", index,
                           use == WRITTEN ? "written twice" : "read before it is written");
        r->written[index] = true;
    }
    return true;
}

static void read_options(reader *r, tk_flat_table table, tk_op *op)
{
    const tk_options_layout *layout = tk_tflite_options_layout(op->kind);
    if (!layout)
        return;
    bool present = tk_flat_number(&r->file, table, TK_OPERATOR_OPTIONS_TYPE, 1, 0) == layout->union_type;
    tk_flat_table options = present ? tk_flat_child(&r->file, table, TK_OPERATOR_OPTIONS) : 0;
    for (int slot = 0; slot < TK_COUNT(layout->fields); slot++) {
        const tk_option_field *field = &layout->fields[slot];
        if (field->size) {
            uint32_t bits = (uint32_t)tk_flat_number(&r->file, options, slot, field->size, field->absent);
            memcpy((char *)&op->options + field->offset, &bits, sizeof bits);
        }
    }
}

static bool read_operator(reader *r, tk_flat_table table)
{
    tk_flat *file = &r->file;
    tk_flat_table code =
        tk_flat_item(file, r->opcodes, tk_flat_number(file, table, TK_OPERATOR_OPCODE, 4, 0));
    uint64_t small_number = tk_flat_number(file, code, TK_OPCODE_SMALL_NUMBER, 1, 0);
    uint64_t number = tk_flat_number(file, code, TK_OPCODE_NUMBER, 4, 0);
    tk_op *op =
        tk_graph_add_op(r->graph, (tk_op_kind)TK_CLAMP(number, small_number, 0xffff), 0, NULL, 0, NULL);
    op->inputs = op->outputs = NULL;
    if (tk_flat_child(file, code, TK_OPCODE_CUSTOM_NAME) && !tk_op_is_known(op))
        op->custom_name = read_name(r, code, TK_OPCODE_CUSTOM_NAME);
    read_options(r, table, op);
    if (!read_operands(r, table, TK_OPERATOR_INPUTS, READ_OPTIONAL, &op->inputs, &op->input_count) ||
        !read_operands(r, table, TK_OPERATOR_OUTPUTS, WRITTEN, &op->outputs, &op->output_count))
        return tk_fail_within(r->error, "operator %d (%s)", r->graph->op_count - 1, tk_op_name(op));
    if (op->kind == TK_OP_VAR_HANDLE && op->output_count == 1) {
        tk_flat_table options = tk_flat_child(file, table, TK_OPERATOR_OPTIONS);
        r->graph->tensors[op->outputs[0]].name =
            tk_pool_printf(&r->graph->pool, "%s/%s", read_name(r, options, TK_VARIABLE_CONTAINER),
                           read_name(r, options, TK_VARIABLE_NAME));
    }
    if (!op->custom_name ||
        strcmp(op->custom_name, tk_operator_of(TK_OP_TFLite_Detection_PostProcess)->name) != 0)
        return true;
    op->kind = TK_OP_TFLite_Detection_PostProcess;
    tk_flat_vector options = tk_flat_list(file, table, TK_OPERATOR_CUSTOM_OPTIONS, 1);
    return tk_detection_options_parse(file->data + options.start, (size_t)options.count, &op->options) ||
           tk_fail(r->error, "the options of %s are damaged", op->custom_name);
}

static bool read_notes(reader *r, tk_flat_table model)
{
    tk_flat_vector entries = tk_flat_list(&r->file, model, TK_MODEL_METADATA, 4);
    for (int i = 0; i < TK_MIN(entries.count, MOST_ITEMS); i++) {
        tk_flat_table entry = tk_flat_item(&r->file, entries, (uint64_t)i);
        if (strcmp(read_name(r, entry, TK_METADATA_NAME), TK_NOTES_KEY) != 0)
            continue;
        tk_flat_vector text = buffer_bytes(r, tk_flat_number(&r->file, entry, TK_METADATA_BUFFER, 4, 0));
        return tk_notes_parse(&r->graph->pool, (const char *)r->file.data + text.start, (size_t)text.count,
                              &r->graph->notes, r->error);
    }
    return true;
}

static bool read_subgraph(reader *r, uint64_t index)
{
    tk_flat *file = &r->file;
    tk_graph *graph = r->graph;
    tk_flat_table subgraph =
        tk_flat_item(file, tk_flat_list(file, tk_flat_root(file), TK_MODEL_SUBGRAPHS, 4), index);
    tk_flat_vector tensors = tk_flat_list(file, subgraph, TK_SUBGRAPH_TENSORS, 4);
    tk_flat_vector operators = tk_flat_list(file, subgraph, TK_SUBGRAPH_OPERATORS, 4);
    graph->ops = tk_pool_grow(&graph->pool, NULL, 0, sizeof(tk_op)); /* even an empty loop needs a base */
    if (tensors.count > MOST_ITEMS || operators.count > MOST_ITEMS)
        return tk_fail(r->error, "it has more than %d tensors or operators", MOST_ITEMS);
    if (!read_tensors(r, tensors))
        return false;
    if (!read_operands(r, subgraph, TK_SUBGRAPH_INPUTS, WRITTEN, &graph->inputs, &graph->input_count))
        return tk_fail_within(r->error, "the model's inputs");
    for (int i = 0; i < operators.count && !file->damaged; i++)
        if (!read_operator(r, tk_flat_item(file, operators, (uint64_t)i)))
            return false;
    if (!read_operands(r, subgraph, TK_SUBGRAPH_OUTPUTS, READ, &graph->outputs, &graph->output_count))
        return tk_fail_within(r->error, "the model's outputs");
    return tk_graph_resolve_variables(graph, r->error);
}

/* The subgraph of the first CALL_ONCE gives the variables their initial values. Other subgraphs are only
 * reached through IF and WHILE, which are refused by name. */
static bool read_initialiser(reader *r)
{
    tk_graph *graph = r->graph;
    tk_op *call = graph->ops, *end = graph->ops + graph->op_count;
    while (call < end && call->kind != TK_OP_CALL_ONCE)
        call++;
    if (call == end || call->output_count)
        return true;
    uint32_t index = (uint32_t)call->options.subgraph;
    memmove(call, call + 1, (size_t)(end - call - 1) * sizeof *call);
    graph->op_count--;
    tk_graph first = *graph;
    *graph = (tk_graph){first.pool}; /* it is read in the same place, to share the pool */
    bool read = read_subgraph(r, index) && tk_graph_fold(graph, r->error) &&
                tk_graph_initialise_variables(&first, graph, r->error);
    first.pool = graph->pool;
    *graph = first;
    return read || tk_fail_within(r->error, "the subgraph of CALL_ONCE");
}

static bool read_model(reader *r)
{
    tk_flat_table model = tk_flat_root(&r->file);
    r->buffers = tk_flat_list(&r->file, model, TK_MODEL_BUFFERS, 4);
    r->copies = TK_NEW(&r->graph->pool, const void *, r->buffers.count);
    if (!read_subgraph(r, 0) || !read_initialiser(r))
        return false;
    if (!r->graph->input_count || !r->graph->output_count)
        return tk_fail(r->error, "the model has no input or no output");
    if (!read_notes(r, model))
        return false;
    tk_tflite_read_packed_labels(r->file.data, r->file.size, r->graph);
    return true;
}

/* Such a file holds a program for another processor, and is no ordinary model in other ways too. */
static bool check_for_accelerators(reader *r)
{
    static const char *const accelerators[][3] = {{"ethos-u", "an Ethos-U", "Vela"},
                                                  {"edgetpu-custom-op", "the Edge TPU", "edgetpu_compiler"}};
    for (int i = 0; i < TK_MIN(r->opcodes.count, MOST_ITEMS); i++) {
        const char *name =
            read_name(r, tk_flat_item(&r->file, r->opcodes, (uint64_t)i), TK_OPCODE_CUSTOM_NAME);
        for (int k = 0; k < TK_COUNT(accelerators); k++)
            if (strcmp(name, accelerators[k][0]) == 0)
                return tk_fail(r->error,
                               "the model has been compiled for %s, and only that can run it; give Tusker "
                               "the int8 .tflite file that went into %s",
                               accelerators[k][1], accelerators[k][2]);
    }
    return true;
}

static bool parse(const void *data, size_t size, bool borrows, tk_graph *graph, tk_error *error)
{
    if (size < 8 || memcmp((const char *)data + 4, TK_TFLITE_IDENTIFIER, 4) != 0)
        return tk_fail(error, size ? "not a .tflite model" : "the file is empty");
    if (size > TK_MODEL_FILE_LIMIT)
        return tk_fail(error, "the model is larger than %d MiB", TK_MODEL_FILE_LIMIT >> 20);
    reader r = {
        .file = {data, size}, .scale_budget = size, .borrows = borrows, .graph = graph, .error = error};
    r.opcodes = tk_flat_list(&r.file, tk_flat_root(&r.file), TK_MODEL_OPCODES, 4);
    if (!check_for_accelerators(&r))
        return false;
    bool read = read_model(&r);
    if (r.file.damaged)
        return tk_fail(error, "the model is cut short or damaged: part of it lies outside its %zu bytes",
                       size);
    return read || tk_fail_within(error, "the model is damaged or cannot be used");
}

bool tk_tflite_parse(const void *data, size_t size, tk_graph *graph, tk_error *error)
{
    return parse(data, size, false, graph, error);
}

bool tk_tflite_borrow(const void *data, size_t size, tk_graph *graph, tk_error *error)
{
    return parse(data, size, true, graph, error);
}

bool tk_tflite_read(const char *path, tk_graph *graph, tk_error *error)
{
    size_t size;
    tk_pool contents = {.out_of_memory = graph->pool.out_of_memory};
    const void *data = tk_file_read(&contents, path, TK_MODEL_FILE_LIMIT, &size, error);
    bool read = data && (tk_tflite_parse(data, size, graph, error) || tk_fail_within(error, "%s", path));
    tk_pool_free(&contents);
    return read;
}
