/* Two slots of flash, each of which can hold a whole firmware that runs in place. Nothing is ever moved.
 *
 *     empty -> new -> on trial -> proven -> rejected        and from any of them back to empty
 *
 * - An update is written only to the slot that is not running, and only while the running one is proven.
 * - A slot is empty until its magic number, which is written last, is whole.
 * - Each mark is one word that is written once. Any trace of that write counts, so a power cut decides
 *   nothing that a moment's difference would not have.
 * - A new firmware gets one start. If that ends before it is proven, the other one runs again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TK_FIRMWARE_MAGIC 0x544b4601u /* "TKF", version 1 */
#define TK_UNMARKED UINT32_MAX

enum { TK_SLOTS = 2, TK_FIRMWARE_HEADER_BYTES = 512 }; /* the vector table follows, and must be so aligned */

/* Loaders in the field read this, so it can only grow. */
typedef struct {
    uint32_t magic, crc;
    uint32_t generation; /* 0 from a debug probe, and one more with each update */
    uint32_t tried, proven, rejected;
    /* The CRC covers all from here. */
    uint32_t bytes;   /* with the header; a multiple of four */
    uint32_t address; /* of the slot that it is linked for */
    char build[24];   /* "one-chip-rak3172" */
    char version[16];
} tk_firmware_header;

enum { TK_FIRMWARE_CHECKED_FROM = offsetof(tk_firmware_header, bytes) };

typedef struct tk_slots {
    void *context;
    const uint8_t *memory[TK_SLOTS]; /* the second follows the first */
    uint32_t address[TK_SLOTS];
    uint32_t slot_bytes;
    uint32_t both_bytes; /* what a firmware in the first slot may take, if it does without updates */
    void (*write)(void *context, int slot, uint32_t offset, const void *words, size_t bytes);
    void (*erase)(void *context, int slot, size_t bytes); /* at least so many, from its start upward */
    int running;
} tk_slots;

typedef enum { TK_SLOT_EMPTY, TK_SLOT_NEW, TK_SLOT_ON_TRIAL, TK_SLOT_PROVEN, TK_SLOT_REJECTED } tk_slot_state;

static inline const tk_firmware_header *tk_slot_header(const tk_slots *slots, int slot)
{
    return (const tk_firmware_header *)slots->memory[slot];
}

uint32_t tk_firmware_crc(const uint8_t *firmware, uint32_t bytes);

/* By its header alone. */
tk_slot_state tk_slot_state_of(const tk_slots *slots, int slot);
/* Not empty, and its CRC is right. */
bool tk_slot_is_whole(const tk_slots *slots, int slot);
/* Moves it to on trial, proven or rejected. False if the flash does not keep that. */
bool tk_slot_mark(const tk_slots *slots, int slot, tk_slot_state state);

/* The loader's work: gives the slot to run, or -1 if neither is whole. */
int tk_slots_choose(const tk_slots *slots);
