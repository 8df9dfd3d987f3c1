/* Partial stores for processors without byte masks. */
#pragma once

INLINE void store_piece(int8_t *to, bytes value, int index, int size, int32_t count)
{
    if (count == size) {
        memcpy(to, (const int8_t *)&value + index * size, (size_t)size);
        return;
    }
    int8_t spilled[VECTOR_BYTES];
    store_bytes(spilled, value);
    copy_few(to, spilled + index * size, TK_MIN(count, size));
}

INLINE void store_some(int8_t *to, bytes value, int32_t count)
{
    store_piece(to, value, 0, VECTOR_BYTES, count);
}
