#include "node/core/update.h"

#include "common/bytes.h"

#include <string.h>

_Static_assert(sizeof(tk_firmware_header) <= TK_UPDATE_PIECE_BYTES, "the first piece tells what is coming");

static const char no_loader[] = "this board has no boot loader";
static const char not_kept[] = "the flash does not keep what is written";

static int spare(const tk_slots *slots)
{
    return !slots->running;
}

static bool has_spare(const tk_slots *slots)
{
    return tk_slot_header(slots, slots->running)->bytes <= slots->slot_bytes;
}

static tk_slot_state running_state(const tk_slots *slots)
{
    return tk_slot_state_of(slots, slots->running);
}

static tk_slot_state spare_state(const tk_slots *slots)
{
    return has_spare(slots) ? tk_slot_state_of(slots, spare(slots)) : TK_SLOT_EMPTY;
}

static bool can_go_back(const tk_slots *slots)
{
    return spare_state(slots) == TK_SLOT_PROVEN && tk_slot_is_whole(slots, spare(slots));
}

/* A firmware that runs only for want of another has nothing to prove. */
static bool is_on_trial(const tk_slots *slots)
{
    return running_state(slots) == TK_SLOT_ON_TRIAL && spare_state(slots) == TK_SLOT_PROVEN;
}

static const char *version(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments;
    static const char *const states[] = {"empty", "new", "unproven", "proven", "rejected"};
    const tk_slots *slots = ((tk_update *)self)->board->slots;
    if (!slots)
        return no_loader;
    const tk_firmware_header *header = tk_slot_header(slots, slots->running);
    uint8_t crc[4];
    tk_big_endian_put(crc, sizeof crc, header->crc);
    tk_line line = {0};
    tk_line_add(&line, "running %s %s ", header->build, header->version);
    tk_line_add_hex(&line, crc, sizeof crc);
    tk_line_add(&line, " %s", states[running_state(slots)]);
    reply->line(reply->context, &line);
    if (has_spare(slots))
        tk_say(reply, "spare slot at %u, %s", (unsigned)slots->address[spare(slots)],
               states[spare_state(slots)]);
    return NULL;
}

static const char *check_header(const tk_slots *slots, const tk_firmware_header *header)
{
    if (!has_spare(slots))
        return "the model that runs takes both slots, so only a debug probe can replace it";
    if (is_on_trial(slots))
        return "the firmware that runs is on trial; UPDATE KEEP or UPDATE BACK first";
    if (header->magic != TK_FIRMWARE_MAGIC || header->bytes % 4 || header->bytes <= TK_FIRMWARE_HEADER_BYTES)
        return "that is not a firmware";
    if (memcmp(header->build, tk_slot_header(slots, slots->running)->build, sizeof header->build) != 0)
        return "that firmware is for another board";
    if (header->address != slots->address[spare(slots)])
        return "that firmware is for the other slot";
    return header->bytes > slots->slot_bytes ? "that firmware is too large for a slot" : NULL;
}

static bool write_spare(const tk_slots *slots, uint32_t offset, const void *words, size_t bytes)
{
    slots->write(slots->context, spare(slots), offset, words, bytes);
    return memcmp(slots->memory[spare(slots)] + offset, words, bytes) == 0;
}

/* The magic number, the generation and the marks are left erased. */
static const char *begin(tk_update *update, const uint32_t *words, uint32_t size)
{
    const tk_slots *slots = update->board->slots;
    tk_firmware_header header = {0};
    if (size >= sizeof header)
        memcpy(&header, words, sizeof header);
    const char *reason = check_header(slots, &header);
    if (reason)
        return reason;
    update->received = 0;
    slots->erase(slots->context, spare(slots), header.bytes);
    if (!write_spare(slots, offsetof(tk_firmware_header, crc), &header.crc, sizeof header.crc) ||
        !write_spare(slots, TK_FIRMWARE_CHECKED_FROM, words + TK_FIRMWARE_CHECKED_FROM / 4,
                     size - TK_FIRMWARE_CHECKED_FROM))
        return not_kept;
    update->received = size;
    return NULL;
}

static const char *put(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    tk_update *update = self;
    const tk_slots *slots = update->board->slots;
    uint32_t offset, words[TK_UPDATE_PIECE_BYTES / 4];
    int size = tk_text_hex(arguments[1], (uint8_t *)words, sizeof words);
    if (!slots)
        return no_loader;
    if (!tk_text_number(arguments[0], slots->slot_bytes, &offset) || size <= 0 || size % 4)
        return "expected an offset and whole words in hex";
    if (offset == 0)
        return begin(update, words, (uint32_t)size);
    uint32_t end = offset + (uint32_t)size;
    if (end == update->received && memcmp(slots->memory[spare(slots)] + offset, words, (size_t)size) == 0)
        return NULL;
    if (offset != update->received || end > tk_slot_header(slots, spare(slots))->bytes)
        return "that piece is out of order; begin again";
    update->received = write_spare(slots, offset, words, (size_t)size) ? end : 0;
    return update->received ? NULL : not_kept;
}

static const char *start(tk_update *update)
{
    const tk_slots *slots = update->board->slots;
    const tk_firmware_header *header = tk_slot_header(slots, spare(slots));
    if (!update->received || update->received != header->bytes)
        return "no whole firmware has arrived";
    update->received = 0;
    if (tk_firmware_crc(slots->memory[spare(slots)], header->bytes) != header->crc)
        return "the firmware is damaged";
    uint32_t generation = tk_slot_header(slots, slots->running)->generation + 1, magic = TK_FIRMWARE_MAGIC;
    update->restart_due =
        write_spare(slots, offsetof(tk_firmware_header, generation), &generation, sizeof generation) &&
        write_spare(slots, offsetof(tk_firmware_header, magic), &magic, sizeof magic);
    return update->restart_due ? NULL : not_kept;
}

/* Also accepts that an update has failed. */
static const char *keep(const tk_slots *slots)
{
    if (spare_state(slots) == TK_SLOT_ON_TRIAL && !tk_slot_mark(slots, spare(slots), TK_SLOT_REJECTED))
        return not_kept;
    return running_state(slots) != TK_SLOT_ON_TRIAL || tk_slot_mark(slots, slots->running, TK_SLOT_PROVEN)
               ? NULL
               : not_kept;
}

static const char *go_back(tk_update *update)
{
    const tk_slots *slots = update->board->slots;
    if (!can_go_back(slots))
        return "there is no earlier firmware to go back to";
    update->restart_due = tk_slot_mark(slots, slots->running, TK_SLOT_REJECTED);
    return update->restart_due ? NULL : not_kept;
}

static const char *decide(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    tk_update *update = self;
    if (!update->board->slots)
        return no_loader;
    if (tk_text_same(arguments[0], "START"))
        return start(update);
    if (tk_text_same(arguments[0], "KEEP"))
        return keep(update->board->slots);
    return tk_text_same(arguments[0], "BACK") ? go_back(update) : "it is UPDATE START, KEEP or BACK";
}

const tk_shell_command tk_update_commands[] = {
    {"VERSION", "", "which firmware runs", 0, 0, version},
    {"UPDATE", "START|KEEP|BACK", "try the firmware that has arrived, keep it, or return to the one before",
     1, 1, decide},
    {"PUT", "offset hex", NULL, 2, 2, put},
    {0},
};

void tk_update_serve(const tk_update *update)
{
    const tk_board *board = update->board;
    if (update->restart_due ||
        (board->slots && is_on_trial(board->slots) && tk_board_now(board) > TK_SECONDS(TK_TRIAL_S))) {
        tk_board_wait(board, TK_MS(20)); /* for the answer to leave */
        board->restart(board->context);
    }
}

bool tk_update_failed(const tk_update *update)
{
    return update->board->slots && spare_state(update->board->slots) == TK_SLOT_ON_TRIAL;
}
