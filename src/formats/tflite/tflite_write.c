/* The FlatBuffer is built front to back. Its references point forward, so a table is written with gaps, and
 * each gap is filled in when the thing that it refers to follows. */
#include "base/file.h"
#include "base/numbers.h"
#include "formats/tflite/tflite.h"
#include "formats/tflite/tflite_schema.h"

#include <string.h>

enum { MOST_SLOTS = 8, DATA_ALIGNMENT = 16 };

typedef struct {
    uint8_t *bytes; /* NULL while the size is being measured */
    size_t size;
} writer;

static void put(writer *w, size_t at, const void *data, size_t size)
{
    if (w->bytes && size)
        memcpy(w->bytes + at, data, size);
}

static void put_word(writer *w, size_t at, size_t value)
{
    put(w, at, &(uint32_t){(uint32_t)value}, 4);
}

/* Returns the position of the first element. `data` is NULL for a vector of gaps. */
static size_t add_vector(writer *w, size_t gap, const void *data, size_t count, size_t size, size_t alignment)
{
    size_t first = TK_ROUND_UP(w->size + 4, alignment);
    put_word(w, gap, first - 4 - gap);
    put_word(w, first - 4, count);
    put(w, first, data, data ? count * size : 0);
    w->size = first + count * size;
    return first;
}

static size_t add_words(writer *w, size_t gap, const void *words, int count)
{
    return add_vector(w, gap, words, count, 4, 4);
}

static void add_text(writer *w, size_t gap, const char *text)
{
    add_vector(w, gap, text, strlen(text), 1, 4);
    w->size++;
}

/* Each field in `slots`, a bit for each, takes a word. A narrower value is the word's first bytes. */
typedef struct {
    size_t at[MOST_SLOTS];
} table;

static table add_table(writer *w, size_t gap, unsigned slots)
{
    uint16_t layout[2 + MOST_SLOTS] = {4, 4};
    for (int slot = 0; slots >> slot; slot++, layout[0] += 2)
        if (slots >> slot & 1) {
            layout[2 + slot] = layout[1];
            layout[1] += 4;
        }
    size_t start = TK_ROUND_UP(w->size + layout[0], 4);
    put(w, start - layout[0], layout, layout[0]);
    put_word(w, start, layout[0]);
    put_word(w, gap, start - gap);
    w->size = start + layout[1];
    table fields;
    for (int slot = 0; slot < MOST_SLOTS; slot++)
        fields.at[slot] = start + layout[2 + slot];
    return fields;
}

/* Only the tensors in use are written. Buffer 0 is empty, the constants' follow, and the notes come last. */
typedef struct {
    const tk_graph *graph;
    int *place, *used, used_count; /* 1 + a tensor's index in the file, and the reverse */
    tk_op_kind *kinds;
    int kind_count, constant_count;
    const char *notes;
} contents;

static void add_tensor_list(writer *w, size_t gap, const contents *c, const int *tensors, int count)
{
    size_t first = add_words(w, gap, NULL, count);
    for (int i = 0; i < count; i++)
        put_word(w, first + 4 * i, tensors[i] == TK_NO_TENSOR ? TK_NO_TENSOR : c->place[tensors[i]] - 1);
}

static void add_quantization(writer *w, size_t gap, const tk_tensor *tensor)
{
    table t = add_table(
        w, gap, 1 << TK_QUANTIZATION_SCALE | 1 << TK_QUANTIZATION_ZERO_POINT | 1 << TK_QUANTIZATION_AXIS);
    put_word(w, t.at[TK_QUANTIZATION_AXIS], tensor->scale_axis);
    add_words(w, t.at[TK_QUANTIZATION_SCALE], tensor->scales, tensor->scale_count);
    size_t first = add_vector(w, t.at[TK_QUANTIZATION_ZERO_POINT], NULL, tensor->scale_count, 8, 8);
    for (int i = 0; i < tensor->scale_count; i++)
        put(w, first + 8 * i, &(int64_t){tensor->zero_point}, 8);
}

static void add_tensor(writer *w, size_t gap, const tk_tensor *tensor, int buffer)
{
    table t = add_table(w, gap,
                        1 << TK_TENSOR_SHAPE | 1 << TK_TENSOR_TYPE | 1 << TK_TENSOR_BUFFER |
                            1 << TK_TENSOR_NAME | (tensor->scale_count > 0) << TK_TENSOR_QUANTIZATION |
                            tensor->is_state << TK_TENSOR_IS_VARIABLE);
    if (tensor->is_state)
        put_word(w, t.at[TK_TENSOR_IS_VARIABLE], true);
    put_word(w, t.at[TK_TENSOR_TYPE], tk_tflite_types[tensor->type]);
    put_word(w, t.at[TK_TENSOR_BUFFER], buffer);
    add_words(w, t.at[TK_TENSOR_SHAPE], tensor->shape.dims, tensor->shape.rank);
    add_text(w, t.at[TK_TENSOR_NAME], tensor->name);
    if (tensor->scale_count)
        add_quantization(w, t.at[TK_TENSOR_QUANTIZATION], tensor);
}

static void add_options(writer *w, size_t gap, const tk_options_layout *layout, const tk_op_options *options)
{
    unsigned slots = 0;
    for (int slot = 0; slot < TK_COUNT(layout->fields); slot++)
        slots |= (layout->fields[slot].size > 0) << slot;
    table t = add_table(w, gap, slots);
    for (int slot = 0; slot < TK_COUNT(layout->fields); slot++)
        put(w, t.at[slot], (const char *)options + layout->fields[slot].offset, layout->fields[slot].size);
}

static int kind_index(const contents *c, tk_op_kind kind)
{
    int index = 0;
    while (index < c->kind_count && c->kinds[index] != kind)
        index++;
    return index;
}

static void add_operator(writer *w, size_t gap, const contents *c, const tk_op *op)
{
    const tk_options_layout *layout = tk_tflite_options_layout(op->kind);
    bool detects = op->kind == TK_OP_TFLite_Detection_PostProcess;
    table t = add_table(w, gap,
                        detects << TK_OPERATOR_CUSTOM_OPTIONS | 1 << TK_OPERATOR_OPCODE |
                            1 << TK_OPERATOR_INPUTS | 1 << TK_OPERATOR_OUTPUTS |
                            (layout ? 1 << TK_OPERATOR_OPTIONS_TYPE | 1 << TK_OPERATOR_OPTIONS : 0));
    put_word(w, t.at[TK_OPERATOR_OPCODE], kind_index(c, op->kind));
    add_tensor_list(w, t.at[TK_OPERATOR_INPUTS], c, op->inputs, op->input_count);
    add_tensor_list(w, t.at[TK_OPERATOR_OUTPUTS], c, op->outputs, op->output_count);
    uint8_t custom[TK_DETECTION_OPTIONS_BYTES];
    if (detects)
        add_vector(w, t.at[TK_OPERATOR_CUSTOM_OPTIONS], custom,
                   tk_detection_options_format(&op->options, custom), 1, 4);
    if (layout) {
        put_word(w, t.at[TK_OPERATOR_OPTIONS_TYPE], layout->union_type);
        add_options(w, t.at[TK_OPERATOR_OPTIONS], layout, &op->options);
    }
}

static void add_subgraph(writer *w, size_t gap, const contents *c)
{
    const tk_graph *graph = c->graph;
    table t = add_table(w, gap,
                        1 << TK_SUBGRAPH_TENSORS | 1 << TK_SUBGRAPH_INPUTS | 1 << TK_SUBGRAPH_OUTPUTS |
                            1 << TK_SUBGRAPH_OPERATORS);
    add_tensor_list(w, t.at[TK_SUBGRAPH_INPUTS], c, graph->inputs, graph->input_count);
    add_tensor_list(w, t.at[TK_SUBGRAPH_OUTPUTS], c, graph->outputs, graph->output_count);
    size_t tensors = add_words(w, t.at[TK_SUBGRAPH_TENSORS], NULL, c->used_count);
    for (int i = 0, buffer = 0; i < c->used_count; i++) {
        const tk_tensor *tensor = &graph->tensors[c->used[i]];
        add_tensor(w, tensors + 4 * i, tensor, tensor->data ? ++buffer : 0);
    }
    size_t operators = add_words(w, t.at[TK_SUBGRAPH_OPERATORS], NULL, graph->op_count);
    for (int i = 0; i < graph->op_count; i++)
        add_operator(w, operators + 4 * i, c, &graph->ops[i]);
}

static void add_buffer(writer *w, size_t gap, const void *data, size_t size)
{
    add_vector(w, add_table(w, gap, 1 << TK_BUFFER_DATA).at[TK_BUFFER_DATA], data, size, 1, DATA_ALIGNMENT);
}

static void add_buffers(writer *w, size_t gap, const contents *c)
{
    size_t next = add_words(w, gap, NULL, c->constant_count + 2);
    add_table(w, next, 0);
    for (int i = 0; i < c->used_count; i++) {
        const tk_tensor *tensor = &c->graph->tensors[c->used[i]];
        if (tensor->data)
            add_buffer(w, next += 4, tensor->data, tk_tensor_bytes(tensor));
    }
    add_buffer(w, next + 4, c->notes, strlen(c->notes));
}

static void add_model(writer *w, const contents *c)
{
    put(w, 4, TK_TFLITE_IDENTIFIER, 4);
    w->size = 8;
    table t = add_table(w, 0,
                        1 << TK_MODEL_VERSION | 1 << TK_MODEL_OPCODES | 1 << TK_MODEL_SUBGRAPHS |
                            1 << TK_MODEL_DESCRIPTION | 1 << TK_MODEL_BUFFERS | 1 << TK_MODEL_METADATA);
    put_word(w, t.at[TK_MODEL_VERSION], TK_TFLITE_VERSION);
    add_text(w, t.at[TK_MODEL_DESCRIPTION], "Tusker");
    size_t codes = add_words(w, t.at[TK_MODEL_OPCODES], NULL, c->kind_count);
    for (int i = 0; i < c->kind_count; i++) {
        bool named = c->kinds[i] == TK_OP_TFLite_Detection_PostProcess;
        size_t number = named ? TK_TFLITE_CUSTOM : (size_t)c->kinds[i];
        table code =
            add_table(w, codes + 4 * i,
                      1 << TK_OPCODE_SMALL_NUMBER | 1 << TK_OPCODE_NUMBER | named << TK_OPCODE_CUSTOM_NAME);
        put_word(w, code.at[TK_OPCODE_SMALL_NUMBER], TK_MIN(number, INT8_MAX));
        put_word(w, code.at[TK_OPCODE_NUMBER], number);
        if (named)
            add_text(w, code.at[TK_OPCODE_CUSTOM_NAME], tk_operator_of(c->kinds[i])->name);
    }
    table notes = add_table(w, add_words(w, t.at[TK_MODEL_METADATA], NULL, 1),
                            1 << TK_METADATA_NAME | 1 << TK_METADATA_BUFFER);
    put_word(w, notes.at[TK_METADATA_BUFFER], c->constant_count + 1);
    add_text(w, notes.at[TK_METADATA_NAME], TK_NOTES_KEY);
    add_subgraph(w, add_words(w, t.at[TK_MODEL_SUBGRAPHS], NULL, 1), c);
    add_buffers(w, t.at[TK_MODEL_BUFFERS], c);
}

static void mark_used(contents *c, const int *tensors, int count)
{
    for (int i = 0; i < count; i++)
        if (tensors[i] != TK_NO_TENSOR && !c->place[tensors[i]]) {
            c->used[c->used_count++] = tensors[i];
            c->place[tensors[i]] = c->used_count;
            c->constant_count += c->graph->tensors[tensors[i]].data != NULL;
        }
}

const void *tk_tflite_serialize(tk_pool *pool, const tk_graph *graph, size_t *size)
{
    contents c = {graph, TK_NEW(pool, int, graph->tensor_count), TK_NEW(pool, int, graph->tensor_count),
                  .notes = tk_notes_format(pool, &graph->notes)};
    mark_used(&c, graph->inputs, graph->input_count);
    for (int i = 0; i < graph->op_count; i++) {
        const tk_op *op = &graph->ops[i];
        mark_used(&c, op->inputs, op->input_count);
        mark_used(&c, op->outputs, op->output_count);
        if (kind_index(&c, op->kind) == c.kind_count)
            *TK_APPEND(pool, c.kinds, c.kind_count) = op->kind;
    }
    mark_used(&c, graph->outputs, graph->output_count);
    writer w = {0};
    add_model(&w, &c);
    w.bytes = tk_pool_alloc(pool, w.size, 1);
    add_model(&w, &c);
    *size = w.size;
    return w.bytes;
}

bool tk_tflite_write(const char *path, const tk_graph *graph, tk_error *error)
{
    for (int i = 0; i < graph->op_count; i++)
        if (graph->ops[i].kind == TK_OP_READ_VARIABLE || graph->ops[i].kind == TK_OP_ASSIGN_VARIABLE)
            return tk_fail(error,
                           "a model with resource variables can be run and compiled, but not written to %s",
                           path);
    tk_pool pool = {0};
    size_t size;
    const void *bytes = tk_tflite_serialize(&pool, graph, &size);
    bool ok = tk_file_write(path, bytes, size, error);
    tk_pool_free(&pool);
    return ok;
}
