#include "node/core/ring.h"

#include "common/crc.h"

#include <assert.h>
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

static void set_newest(tk_ring *ring, int32_t slot)
{
    ring->newest = slot;
    ring->kept_block = slot < 0 ? -1 : slot / (int32_t)ring->slots_per_block;
}

void tk_ring_mount(tk_ring *ring, const tk_board *board, tk_area_name area, uint32_t format,
                   uint32_t record_bytes)
{
    *ring = (tk_ring){board, board->areas[area], format, record_bytes, RECORD_AT + record_bytes + SEAL_BYTES};
    ring->slots_per_block = ring->area.block_bytes / ring->slot_bytes;
    ring->slots = ring->slots_per_block * ring->area.blocks;
    assert(record_bytes % sizeof(uint32_t) == 0 && ring->slots_per_block > 0 && ring->area.blocks >= 2);
    set_newest(ring, find_newest(ring));
}

static bool is_blank(const uint8_t *bytes, uint32_t size)
{
    return bytes[0] == 0xff && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static uint32_t next_slot(const tk_ring *ring)
{
    if (ring->newest < 0)
        return (uint32_t)(ring->kept_block + 1) * ring->slots_per_block % ring->slots;
    return (uint32_t)(ring->newest + 1) % ring->slots;
}

bool tk_ring_load(tk_ring *ring, const tk_board *board, tk_area_name area, const tk_ring_format *formats,
                  int count, void *record)
{
    for (int i = 0; i < count; i++) {
        tk_ring found;
        tk_ring_mount(&found, board, area, formats[i].format, formats[i].record_bytes);
        if (i == 0)
            *ring = found;
        const void *newest = tk_ring_newest(&found);
        if (newest) {
            memcpy(record, newest, found.record_bytes);
            ring->kept_block = found.kept_block;
            const uint8_t *next = slot_bytes(&found, next_slot(&found));
            return !is_blank(next, found.slot_bytes);
        }
    }
    return false;
}

static void clear_if_block_starts(const tk_ring *ring, uint32_t slot)
{
    if (slot % ring->slots_per_block != 0)
        return;
    assert((int32_t)(slot / ring->slots_per_block) != ring->kept_block);
    if (!is_blank(slot_bytes(ring, slot), ring->area.block_bytes))
        ring->board->flash_erase(ring->board->context, slot_offset(ring, slot), ring->area.block_bytes);
}

static bool write_slot(const tk_ring *ring, uint32_t slot, uint32_t sequence, const void *record)
{
    const tk_board *board = ring->board;
    assert(is_blank(slot_bytes(ring, slot), ring->slot_bytes));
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
    uint32_t slot = next_slot(ring), usable = ring->slots;
    if (ring->kept_block >= 0) /* stop short of it */
        usable = ((uint32_t)ring->kept_block * ring->slots_per_block + ring->slots - slot) % ring->slots;
    for (int failures = 0; usable-- && failures < MOST_FAILURES; slot = (slot + 1) % ring->slots) {
        clear_if_block_starts(ring, slot);
        if (!is_blank(slot_bytes(ring, slot), ring->slot_bytes))
            continue;
        if (write_slot(ring, slot, sequence + 1, record)) {
            set_newest(ring, (int32_t)slot);
            clear_if_block_starts(ring, next_slot(ring));
            return true;
        }
        failures++;
    }
    return false;
}

void tk_ring_erase_ahead(const tk_ring *ring)
{
    if (ring->newest >= 0)
        clear_if_block_starts(ring, (uint32_t)(ring->kept_block + 1) * ring->slots_per_block % ring->slots);
}
