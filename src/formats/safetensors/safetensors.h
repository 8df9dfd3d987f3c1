/* safetensors files: the length of a JSON header, the header, then the tensors back to back. Tusker adds a
 * checksum to the header's metadata. */
#pragma once

#include "base/pool.h"

#include <jansson.h>

typedef struct {
    const char *name, *type; /* "F32", "F64" or "I32" */
    int rank;
    size_t dims[4];
    const void *data;
} tk_stored_tensor;

size_t tk_stored_tensor_bytes(const tk_stored_tensor *tensor);

/* Takes over `metadata`, an object of strings. The file is replaced whole or not at all. */
bool tk_safetensors_write(const char *path, json_t *metadata, const tk_stored_tensor *tensors, int count,
                          tk_error *error);

typedef struct {
    json_t *header;
    const char *data;
    size_t size;
} tk_safetensors;

/* The caller releases file->header whatever the result. */
bool tk_safetensors_parse(const void *bytes, size_t size, tk_safetensors *file, tk_error *error);

/* "" if there is no such entry. */
const char *tk_safetensors_text(const tk_safetensors *file, const char *key);

/* NULL if there is no such tensor. The bytes need not be aligned. */
const void *tk_safetensors_find(const tk_safetensors *file, const char *name, size_t *size);
