#include "formats/safetensors/safetensors.h"

#include "base/file.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define METADATA "__metadata__"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

size_t tk_stored_tensor_bytes(const tk_stored_tensor *tensor)
{
    size_t bytes = strcmp(tensor->type, "F64") == 0 ? 8 : 4;
    for (int i = 0; i < tensor->rank; i++)
        bytes *= tensor->dims[i];
    return bytes;
}

/* The checksum is the CRC-32 of the data and then of the header without it, compact and with sorted keys. */
static json_t *finish_checksum(uLong crc, const json_t *header)
{
    char *text = json_dumps(header, JSON_COMPACT | JSON_SORT_KEYS);
    crc = crc32_z(crc, (const Bytef *)text, text ? strlen(text) : 0);
    free(text);
    return json_sprintf("%08lx", crc);
}

static json_t *make_header(json_t *metadata, const tk_stored_tensor *tensors, int count)
{
    json_t *header = json_pack("{so}", METADATA, metadata);
    json_int_t offset = 0;
    uLong crc = 0;
    for (const tk_stored_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_t *shape = json_array();
        for (int i = 0; i < tensor->rank; i++)
            json_array_append_new(shape, json_integer((json_int_t)tensor->dims[i]));
        json_int_t end = offset + (json_int_t)tk_stored_tensor_bytes(tensor);
        json_object_set_new(
            header, tensor->name,
            json_pack("{ss so s[II]}", "dtype", tensor->type, "shape", shape, "data_offsets", offset, end));
        crc = crc32_z(crc, tensor->data, tk_stored_tensor_bytes(tensor));
        offset = end;
    }
    json_object_set_new(metadata, "crc32", finish_checksum(crc, header));
    return header;
}

bool tk_safetensors_write(const char *path, json_t *metadata, const tk_stored_tensor *tensors, int count,
                          tk_error *error)
{
    json_t *header = make_header(metadata, tensors, count);
    char *text = json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (!text)
        return tk_fail(error, "cannot write %s: out of memory", path);
    tk_output output;
    bool opened = tk_output_open(&output, path, error);
    if (opened) {
        uint64_t length = TK_ROUND_UP(strlen(text), 8);
        fwrite(&length, sizeof length, 1, output.stream);
        fprintf(output.stream, "%-*s", (int)length, text);
        for (int i = 0; i < count; i++)
            fwrite(tensors[i].data, 1, tk_stored_tensor_bytes(&tensors[i]), output.stream);
    }
    free(text);
    return opened && tk_output_commit(&output, error);
}

bool tk_safetensors_parse(const void *bytes, size_t size, tk_safetensors *file, tk_error *error)
{
    uint64_t length = UINT64_MAX;
    *file = (tk_safetensors){0};
    if (size >= sizeof length)
        memcpy(&length, bytes, sizeof length);
    if (size < sizeof length || length > size - sizeof length)
        return tk_fail(error, "it is cut short, or is not a safetensors file");
    const char *text = (const char *)bytes + sizeof length;
    *file = (tk_safetensors){json_loadb(text, length, 0, NULL), text + length, size - sizeof length - length};
    json_t *metadata = json_object_get(file->header, METADATA);
    json_t *stored = json_incref(json_object_get(metadata, "crc32"));
    if (!stored)
        return tk_fail(error, "its header is damaged, or Tusker did not write it");
    json_object_del(metadata, "crc32");
    json_t *actual = finish_checksum(crc32_z(0, (const Bytef *)file->data, file->size), file->header);
    bool whole = json_equal(stored, actual);
    json_decref(stored);
    json_decref(actual);
    return whole || tk_fail(error, "it is damaged or cut short (the checksum does not match)");
}

const char *tk_safetensors_text(const tk_safetensors *file, const char *key)
{
    const char *text = json_string_value(json_object_get(json_object_get(file->header, METADATA), key));
    return text ? text : "";
}

const void *tk_safetensors_find(const tk_safetensors *file, const char *name, size_t *size)
{
    json_int_t start, end;
    if (json_unpack(json_object_get(file->header, name), "{s[II]}", "data_offsets", &start, &end) != 0 ||
        start < 0 || end < start || (uint64_t)end > file->size)
        return NULL;
    *size = (size_t)(end - start);
    return file->data + start;
}
