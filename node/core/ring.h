/* Records of one size in a ring of flash blocks, which wear evenly.
 *
 * A slot holds a format number, a sequence number, the record and, written last, a seal with their CRC. So a
 * power cut leaves a record whole or absent. The block after the newest record is erased ahead of need, and
 * the block that holds the newest record never is. */
#pragma once

#include "node/board.h"

typedef struct {
    const tk_board *board;
    tk_area area;
    uint32_t format; /* a magic number with a version; records of another format are passed over */
    uint32_t record_bytes, slot_bytes, slots_per_block, slots;
    int32_t newest; /* slot, or -1 */
} tk_ring;

void tk_ring_mount(tk_ring *ring, const tk_board *board, tk_area_name area, uint32_t format,
                   uint32_t record_bytes);

/* The record in a slot, in place, or NULL. `sequence`, which counts from 1, may be NULL. */
const void *tk_ring_record(const tk_ring *ring, int32_t slot, uint32_t *sequence);

static inline const void *tk_ring_newest(const tk_ring *ring)
{
    return tk_ring_record(ring, ring->newest, NULL);
}

/* Whether an append was cut short after the newest record. */
bool tk_ring_torn(const tk_ring *ring);

/* False if the flash will not keep it. `record` is word-aligned. */
bool tk_ring_append(tk_ring *ring, const void *record);
