/* Bounds-checked reading of a FlatBuffer. A read outside the file gives zeros and sets `damaged`, so a caller
 * can read a whole structure and check once. The host is little-endian, like the format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
    bool damaged;
} tk_flat;

/* A table is its position in the file; 0 is an absent table, in which every field is absent. */
typedef size_t tk_flat_table;

typedef struct {
    size_t start;
    int count;
} tk_flat_vector;

/* An unsigned number of up to 8 bytes. */
uint64_t tk_flat_read(tk_flat *file, uint64_t position, uint64_t size);
tk_flat_table tk_flat_root(tk_flat *file);
/* An unsigned field of `size` bytes. */
uint64_t tk_flat_number(tk_flat *file, tk_flat_table table, int slot, size_t size, uint64_t absent);
tk_flat_table tk_flat_child(tk_flat *file, tk_flat_table table, int slot);
/* All its elements lie inside the file. Strings are vectors of bytes. */
tk_flat_vector tk_flat_list(tk_flat *file, tk_flat_table table, int slot, size_t element_size);
/* An element of a vector of tables. */
tk_flat_table tk_flat_item(tk_flat *file, tk_flat_vector vector, uint64_t index);
