#include "formats/tflite/flatbuffer.h"

#include <string.h>

uint64_t tk_flat_read(tk_flat *file, uint64_t position, uint64_t size)
{
    uint64_t value = 0;
    if (size > sizeof value || position > file->size || size > file->size - position)
        file->damaged = true;
    else
        memcpy(&value, file->data + position, size);
    return value;
}

static size_t follow(tk_flat *file, size_t position)
{
    return position + tk_flat_read(file, position, 4);
}

/* 0 if the field is absent. */
static size_t field_position(tk_flat *file, tk_flat_table table, int slot)
{
    if (!table)
        return 0;
    size_t directory = table - (size_t)(int32_t)tk_flat_read(file, table, 4);
    size_t entry = 4 + 2 * (size_t)slot;
    size_t offset =
        entry + 2 <= tk_flat_read(file, directory, 2) ? tk_flat_read(file, directory + entry, 2) : 0;
    return offset ? table + offset : 0;
}

tk_flat_table tk_flat_root(tk_flat *file)
{
    return follow(file, 0);
}

uint64_t tk_flat_number(tk_flat *file, tk_flat_table table, int slot, size_t size, uint64_t absent)
{
    size_t position = field_position(file, table, slot);
    return position ? tk_flat_read(file, position, size) : absent;
}

tk_flat_table tk_flat_child(tk_flat *file, tk_flat_table table, int slot)
{
    size_t position = field_position(file, table, slot);
    return position ? follow(file, position) : 0;
}

tk_flat_vector tk_flat_list(tk_flat *file, tk_flat_table table, int slot, size_t element_size)
{
    size_t position = tk_flat_child(file, table, slot);
    size_t count = position ? tk_flat_read(file, position, 4) : 0;
    if (count && (count > INT32_MAX || count > (file->size - position - 4) / element_size))
        file->damaged = true;
    return file->damaged || !count ? (tk_flat_vector){0} : (tk_flat_vector){position + 4, (int)count};
}

tk_flat_table tk_flat_item(tk_flat *file, tk_flat_vector vector, uint64_t index)
{
    if (index < (uint64_t)vector.count)
        return follow(file, vector.start + 4 * index);
    file->damaged = true;
    return 0;
}
