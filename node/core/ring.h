/* Records of one size in a ring of flash blocks, which wear evenly.
 *
 * A slot holds a format number, a sequence number, the record and, written last, a seal with their CRC.
 * Invariants, which hold whenever the power fails:
 *   1. A record is whole or absent: only a sealed slot counts.
 *   2. A slot is written only while all of it is blank.
 *   3. The block that holds the newest record is never erased, even if that record has an older format.
 *   4. Each append has the next sequence number, so the newest record is the sealed one with the highest.
 * The block after the newest record is erased ahead of need. */
#pragma once

#include "node/board.h"

typedef struct {
    const tk_board *board;
    tk_area area;
    uint32_t format; /* a magic number with a version; records of another format are passed over */
    uint32_t record_bytes, slot_bytes, slots_per_block, slots;
    int32_t newest;     /* slot, or -1 */
    int32_t kept_block; /* holds the newest record of this or an older format; -1 if there is none */
} tk_ring;

void tk_ring_mount(tk_ring *ring, const tk_board *board, tk_area_name area, uint32_t format,
                   uint32_t record_bytes);

typedef struct {
    uint32_t format, record_bytes;
} tk_ring_format;

/* Mounts the first of `count` formats, which are listed newest first, and copies the newest record of any to
 * `record`. An older one fills only its beginning, and with none it stays as it is. True if an append was cut
 * short after that record. */
bool tk_ring_load(tk_ring *ring, const tk_board *board, tk_area_name area, const tk_ring_format *formats,
                  int count, void *record);

/* The record in a slot, in place, or NULL. `sequence`, which counts from 1, may be NULL. */
const void *tk_ring_record(const tk_ring *ring, int32_t slot, uint32_t *sequence);

static inline const void *tk_ring_newest(const tk_ring *ring)
{
    return tk_ring_record(ring, ring->newest, NULL);
}

/* False if the flash will not keep it. `record` is word-aligned. */
bool tk_ring_append(tk_ring *ring, const void *record);
/* Erases the next block now, so that no append of this one has to wait for it. */
void tk_ring_erase_ahead(const tk_ring *ring);
