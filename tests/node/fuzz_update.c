/* The update commands, one to a line. Whatever they are, the firmware that runs stays whole and can be
 * started. */
#include "node/core/update.h"

#include <assert.h>
#include <string.h>

enum { SLOT_BYTES = 1024, RUNNING_BYTES = TK_FIRMWARE_HEADER_BYTES + 4 };

static _Alignas(4) uint8_t memory[TK_SLOTS][SLOT_BYTES];

static void write_slot(void *context, int slot, uint32_t offset, const void *words, size_t bytes)
{
    (void)context;
    assert(offset % 4 == 0 && bytes % 4 == 0 && offset + bytes <= SLOT_BYTES);
    for (size_t i = 0; i < bytes; i++)
        assert(memory[slot][offset + i] == 0xff);
    memcpy(memory[slot] + offset, words, bytes);
}

static void erase_slot(void *context, int slot, size_t bytes)
{
    (void)context;
    assert(slot == 1 && bytes <= SLOT_BYTES);
    memset(memory[slot], 0xff, bytes);
}

static void ignore(void *context, tk_line *line)
{
    (void)context, (void)line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    memset(memory, 0xff, sizeof memory);
    tk_firmware_header *header = (tk_firmware_header *)memory[0];
    *header = (tk_firmware_header){TK_FIRMWARE_MAGIC, .rejected = TK_UNMARKED, RUNNING_BYTES, .build = "a"};
    header->crc = tk_firmware_crc(memory[0], RUNNING_BYTES);
    tk_slots slots = {
        NULL, {memory[0], memory[1]}, {0, SLOT_BYTES}, SLOT_BYTES, sizeof memory, write_slot, erase_slot};
    tk_board board = {.slots = &slots};
    tk_update update = {&board};
    tk_line_reader reader = {0};
    for (size_t i = 0; i < size && !update.restart_due; i++)
        if (tk_line_read(&reader, data[i]))
            tk_shell_run(tk_update_commands, &update, reader.line.text, &(tk_reply){NULL, ignore});
    assert(tk_slot_is_whole(&slots, 0) && tk_slots_choose(&slots) == update.restart_due);
    return 0;
}
