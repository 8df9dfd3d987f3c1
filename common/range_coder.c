#include "common/range_coder.h"

static void write_byte(tk_range_coder *coder)
{
    uint32_t carry = (uint32_t)(coder->low >> 32);
    uint8_t top = (uint8_t)(coder->low >> 24);
    if (top != 0xff || carry || coder->held_count == 0) {
        for (; coder->held_count > 0; coder->held_count--, coder->held = 0xff)
            if (coder->used < coder->size)
                coder->output[coder->used++] = (uint8_t)(coder->held + carry);
        coder->held = top;
        coder->ended = coder->used == coder->size;
    }
    coder->held_count++;
    coder->low = (coder->low & 0xffffff) << 8;
}

static void read_byte(tk_range_coder *coder)
{
    bool known = coder->used < coder->size;
    uint8_t byte = known ? coder->input[coder->used++] : 0;
    coder->least = coder->least << 8 | byte;
    coder->most = coder->most << 8 | (known ? byte : 0xff);
}

void tk_range_renormalise(tk_range_coder *coder)
{
    for (; coder->range < 1u << 24; coder->range <<= 8)
        if (coder->output)
            write_byte(coder);
        else
            read_byte(coder);
}

void tk_range_encode_start(tk_range_coder *coder, uint8_t *bytes, size_t capacity)
{
    *coder = (tk_range_coder){.range = UINT32_MAX, .output = bytes, .size = capacity, .ended = capacity == 0};
}

size_t tk_range_encode_finish(tk_range_coder *coder)
{
    /* The range is at least 2^24, so two more bytes stay inside it whatever follows them. */
    coder->low = (coder->low + 0xffff) & ~(uint64_t)0xffff;
    for (int i = 0; i < 3 && !coder->ended; i++)
        write_byte(coder);
    return coder->used;
}

void tk_range_decode_start(tk_range_coder *coder, const uint8_t *bytes, size_t size)
{
    *coder = (tk_range_coder){.range = UINT32_MAX, .input = bytes, .size = size};
    for (int i = 0; i < 4; i++)
        read_byte(coder);
}
