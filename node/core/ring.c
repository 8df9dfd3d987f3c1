#include "node/core/ring.h"

#include "common/crc.h"

#include <string.h>

enum { FORMAT_AT = 0, SEQUENCE_AT = 4, RECORD_AT = 8, SEAL_BYTES = 4, SEAL_MARK = 0x5ea1 };

static uint32_t slot_offset(const tk_ring *ring, uint32_t slot)
{
    return ring->area.offset + slot / ring->slots_per_block * ring->area.block_bytes +
           slot % ring->slots_per_block * ring->slot_bytes;
}

static const uint8_t *slot_bytes(const tk_ring *ring, uint32_t slot)
{
    return ring->board->flash + slot_offset(ring, slot);
}

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t make_seal(const tk_ring *ring, const void *header, const void *record)
{
    return (uint32_t)SEAL_MARK << 16 | tk_crc16(tk_crc16(0, header, RECORD_AT), record, ring->record_bytes);
}

const void *tk_ring_record(const tk_ring *ring, int32_t slot, uint32_t *sequence)
{
    if (slot < 0 || (uint32_t)slot >= ring->slots)
        return NULL;
    const uint8_t *bytes = slot_bytes(ring, (uint32_t)slot), *record = bytes + RECORD_AT;
    if (word_at(bytes + FORMAT_AT) != ring->format ||
        word_at(record + ring->record_bytes) != make_seal(ring, bytes, record))
        return NULL;
    if (sequence)
        *sequence = word_at(bytes + SEQUENCE_AT);
    return record;
}

/* Ranks the slots by their headers, so that usually only one CRC is needed. */
static int32_t find_newest(const tk_ring *ring)
{
    for (uint64_t ceiling = UINT64_MAX;;) {
        uint64_t best = 0;
        for (uint32_t slot = 0; slot < ring->slots; slot++) {
            const uint8_t *bytes = slot_bytes(ring, slot);
            uint64_t rank = (uint64_t)word_at(bytes + SEQUENCE_AT) << 32 | slot;
            if (word_at(bytes + FORMAT_AT) == ring->format && rank > best && rank < ceiling)
                best = rank;
        }
        if (!best)
            return -1;
        if (tk_ring_record(ring, (int32_t)(uint32_t)best, NULL))
            return (int32_t)(uint32_t)best;
        ceiling = best;
    }
}

void tk_ring_mount(tk_ring *ring, const tk_board *board, tk_area_name area, uint32_t format,
                   uint32_t record_bytes)
{
    *ring = (tk_ring){board, board->areas[area], format, record_bytes, RECORD_AT + record_bytes + SEAL_BYTES};
    ring->slots_per_block = ring->area.block_bytes / ring->slot_bytes;
    ring->slots = ring->slots_per_block * ring->area.blocks;
    ring->newest = find_newest(ring);
}

static bool is_blank(const uint8_t *bytes, uint32_t size)
{
    return bytes[0] == 0xff && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static uint32_t slot_after_newest(const tk_ring *ring)
{
    return (uint32_t)(ring->newest + 1) % ring->slots;
}

bool tk_ring_torn(const tk_ring *ring)
{
    return ring->newest >= 0 && !is_blank(slot_bytes(ring, slot_after_newest(ring)), ring->slot_bytes);
}

static void clear_if_block_starts(const tk_ring *ring, uint32_t slot)
{
    if (slot % ring->slots_per_block == 0 && !is_blank(slot_bytes(ring, slot), ring->area.block_bytes))
        ring->board->flash_erase(ring->board->context, slot_offset(ring, slot), ring->area.block_bytes);
}

static bool write_slot(const tk_ring *ring, uint32_t slot, uint32_t sequence, const void *record)
{
    const tk_board *board = ring->board;
    uint32_t offset = slot_offset(ring, slot), header[] = {ring->format, sequence};
    uint32_t seal = make_seal(ring, header, record);
    board->flash_write(board->context, offset, header, sizeof header);
    board->flash_write(board->context, offset + RECORD_AT, record, ring->record_bytes);
    board->flash_write(board->context, offset + RECORD_AT + ring->record_bytes, &seal, sizeof seal);
    return tk_ring_record(ring, (int32_t)slot, NULL) != NULL;
}

bool tk_ring_append(tk_ring *ring, const void *record)
{
    enum { MOST_FAILURES = 3 };
    uint32_t sequence =
        ring->newest < 0 ? 0 : word_at(slot_bytes(ring, (uint32_t)ring->newest) + SEQUENCE_AT);
    uint32_t slot = slot_after_newest(ring);
    /* Stop short of the block with the newest record. */
    uint32_t usable = ring->newest < 0 ? ring->slots : ring->slots - 1 - ring->newest % ring->slots_per_block;
    for (int failures = 0; usable-- && failures < MOST_FAILURES; slot = (slot + 1) % ring->slots) {
        clear_if_block_starts(ring, slot);
        if (!is_blank(slot_bytes(ring, slot), ring->slot_bytes))
            continue;
        if (write_slot(ring, slot, sequence + 1, record)) {
            ring->newest = (int32_t)slot;
            clear_if_block_starts(ring, slot_after_newest(ring));
            return true;
        }
        failures++;
    }
    return false;
}
