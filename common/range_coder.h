/* A binary arithmetic coder whose output can be cut anywhere. The encoder writes a byte only when no carry
 * can change it; the decoder stops at the first bit that its bytes leave open. One call serves both
 * directions, so a model is written once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t range;
    bool ended; /* the bytes are used up; the last bit and all later ones mean nothing */
    size_t size, used;
    uint8_t *output; /* NULL when decoding */
    uint64_t low;
    uint8_t held;        /* the byte that a carry would raise */
    uint32_t held_count; /* with the 0xff bytes after it */
    const uint8_t *input;
    uint32_t least, most; /* the code value if the missing bytes are all 0, or all 0xff */
} tk_range_coder;

void tk_range_encode_start(tk_range_coder *coder, uint8_t *bytes, size_t capacity);
/* Returns the length. */
size_t tk_range_encode_finish(tk_range_coder *coder);
void tk_range_decode_start(tk_range_coder *coder, const uint8_t *bytes, size_t size);
void tk_range_renormalise(tk_range_coder *coder);

/* Encodes and returns `bit`, or ignores it and returns the decoded one. `chance` of a 1 is 1 to 65535 of
 * 65536. */
static inline bool tk_range_code(tk_range_coder *coder, uint32_t chance, bool bit)
{
    uint32_t bound = (coder->range >> 16) * chance;
    if (!coder->output) {
        bit = coder->least < bound;
        coder->ended |= bit != (coder->most < bound);
        coder->least -= bit ? 0 : bound;
        coder->most -= bit ? 0 : bound;
    } else if (!bit) {
        coder->low += bound;
    }
    coder->range = bit ? bound : coder->range - bound;
    if (coder->range < 1u << 24)
        tk_range_renormalise(coder);
    return bit;
}
