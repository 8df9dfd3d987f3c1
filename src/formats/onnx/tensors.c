#include "base/file.h"
#include "formats/onnx/importer.h"
#include "formats/tflite/tflite.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

tk_shape tk_onnx_shape(tk_importer *im, const int64_t *dims, size_t rank)
{
    if (rank > TK_MAX_RANK)
        tk_onnx_refuse(im, "a tensor has %zu axes; the most is %d", rank, TK_MAX_RANK);
    tk_shape shape = {(int)rank};
    int64_t elements = 1;
    for (size_t i = 0; i < rank; i++) {
        if (dims[i] < 0 || dims[i] > TK_MOST_ELEMENTS ||
            (elements *= dims[i] ? dims[i] : 1) > TK_MOST_ELEMENTS)
            tk_onnx_refuse(im, "a tensor has a negative size or more than %d elements", TK_MOST_ELEMENTS);
        shape.dims[i] = (int32_t)dims[i];
    }
    return shape;
}

typedef struct {
    const char *name;
    ProtobufCBinaryData contents;
} side_file;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const side_file *)a)->name, ((const side_file *)b)->name);
}

static ProtobufCBinaryData read_side_file(tk_importer *im, const char *name)
{
    side_file file = {name}, **known = tfind(&file, &im->files, by_name);
    if (known)
        return (*known)->contents;
    if (!im->reading.folder || !*name || strchr(name, '/'))
        tk_onnx_refuse(im, "its weights are in \"%s\", which is not a file beside the model", name);
    const char *path = tk_pool_printf(&im->pool, "%s/%s", im->reading.folder, name);
    file.contents.data = tk_file_read(&im->pool, path, TK_MODEL_FILE_LIMIT, &file.contents.len, im->error);
    if (!file.contents.data)
        longjmp(im->refused, 1);
    im->budget += 4 * file.contents.len;
    tsearch(tk_pool_copy(&im->pool, &file, sizeof file), &im->files, by_name);
    return file.contents;
}

static const char *external_field(const Onnx__TensorProto *stored, const char *key)
{
    for (size_t i = 0; i < stored->n_external_data; i++) {
        const Onnx__StringStringEntryProto *field = stored->external_data[i];
        if (field->key && field->value && strcmp(field->key, key) == 0)
            return field->value;
    }
    return "";
}

static ProtobufCBinaryData external_bytes(tk_importer *im, const Onnx__TensorProto *stored, size_t wanted)
{
    const char *name = external_field(stored, "location");
    ProtobufCBinaryData file = read_side_file(im, name);
    size_t offset = strtoull(external_field(stored, "offset"), NULL, 10);
    if (offset > file.len || wanted > file.len - offset)
        tk_onnx_refuse(im, "\"%s\", which holds the weights, is cut short", name);
    return (ProtobufCBinaryData){wanted, file.data + offset};
}

/* The bytes of an element when it is stored raw, and in its typed field. */
static ProtobufCBinaryData typed_bytes(tk_importer *im, const Onnx__TensorProto *stored, size_t *raw,
                                       size_t *typed)
{
    *raw = *typed =
        stored->data_type == TK_ONNX_TYPE(INT64) || stored->data_type == TK_ONNX_TYPE(DOUBLE) ? 8 : 4;
    switch (stored->data_type) {
    case TK_ONNX_TYPE(FLOAT):
        return (ProtobufCBinaryData){stored->n_float_data * 4, (void *)stored->float_data};
    case TK_ONNX_TYPE(DOUBLE):
        return (ProtobufCBinaryData){stored->n_double_data * 8, (void *)stored->double_data};
    case TK_ONNX_TYPE(INT64):
        return (ProtobufCBinaryData){stored->n_int64_data * 8, (void *)stored->int64_data};
    case TK_ONNX_TYPE(INT32): break;
    case TK_ONNX_TYPE(FLOAT16): *raw = 2; break;
    case TK_ONNX_TYPE(BOOL):
    case TK_ONNX_TYPE(INT8):
    case TK_ONNX_TYPE(UINT8): *raw = 1; break;
    default: tk_onnx_refuse(im, "ONNX's element type %d is not supported", stored->data_type);
    }
    return (ProtobufCBinaryData){stored->n_int32_data * 4, (void *)stored->int32_data};
}

static float element(int type, const uint8_t *bytes, size_t size)
{
    union {
        int64_t int64;
        double real64;
        int32_t int32;
    } bits = {0};
    memcpy(&bits, bytes, size);
    switch (type) {
    case TK_ONNX_TYPE(INT64): return (float)bits.int64;
    case TK_ONNX_TYPE(DOUBLE): return (float)bits.real64;
    case TK_ONNX_TYPE(FLOAT16):
        return (float)tk_tensor_element(&(tk_tensor){.type = TK_FLOAT16, .data = &bits}, 0);
    case TK_ONNX_TYPE(INT8): return (float)(int8_t)bits.int32;
    default: return (float)bits.int32;
    }
}

tk_onnx_value tk_onnx_load(tk_importer *im, const Onnx__TensorProto *stored)
{
    tk_shape shape = tk_onnx_shape(im, stored->dims, stored->n_dims);
    size_t count = tk_shape_elements(&shape), raw_size, size;
    ProtobufCBinaryData bytes = typed_bytes(im, stored, &raw_size, &size);
    if (stored->n_external_data || stored->has_raw_data) {
        size = raw_size;
        bytes = stored->n_external_data ? external_bytes(im, stored, count * size) : stored->raw_data;
    }
    if (bytes.len != count * size)
        tk_onnx_refuse(im, "it holds %zu bytes where its shape needs %zu", bytes.len, count * size);
    float *numbers = tk_onnx_allocate(im, count);
    int type = stored->data_type;
    if (type == TK_ONNX_TYPE(FLOAT) && count)
        memcpy(numbers, bytes.data, bytes.len);
    else
        for (size_t i = 0; i < count; i++)
            numbers[i] = element(type, bytes.data + i * size, size);
    tk_onnx_value value = tk_onnx_value_of(im, tk_onnx_constant(im, shape, numbers), TK_ONNX_PLAIN);
    value.whole =
        type != TK_ONNX_TYPE(FLOAT) && type != TK_ONNX_TYPE(DOUBLE) && type != TK_ONNX_TYPE(FLOAT16);
    value.type = type;
    return value;
}
