#include "node/host/upload.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "node/core/update.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 4 << 20, SLOW_S = 60, RESTART_LIMIT_S = TK_WATCHDOG_S + 90 };

static bool read_header(const uint8_t *bytes, size_t size, tk_firmware_header *header, tk_error *error)
{
    if (size >= sizeof *header)
        memcpy(header, bytes, sizeof *header);
    if (size < sizeof *header || header->magic != TK_FIRMWARE_MAGIC || header->bytes % 4 ||
        header->bytes <= TK_FIRMWARE_HEADER_BYTES || header->build[sizeof header->build - 1] ||
        header->version[sizeof header->version - 1])
        return tk_fail(error, "it is not an .update file of the firmware's build");
    return header->bytes <= size || tk_fail(error, "it is cut short; copy or build it again");
}

bool tk_update_file_read(tk_pool *pool, const char *path, tk_update_file *file, tk_error *error)
{
    size_t size;
    const uint8_t *bytes = tk_file_read(pool, path, MOST_FILE_BYTES, &size, error);
    if (!bytes)
        return false;
    for (int slot = 0; slot < TK_SLOTS; slot++) {
        tk_firmware_header *header = &file->headers[slot];
        if (!read_header(bytes, size, header, error))
            return tk_fail_within(error, "%s", path);
        if (tk_firmware_crc(bytes, header->bytes) != header->crc)
            return tk_fail(error, "%s: it is damaged; copy or build it again", path);
        file->bytes[slot] = bytes;
        bytes += header->bytes;
        size -= header->bytes;
    }
    return true;
}

bool tk_firmware_seal(tk_pool *pool, const char *path, const char *header_path, tk_error *error)
{
    size_t size;
    tk_firmware_header header;
    uint8_t *bytes = tk_file_read(pool, path, MOST_FILE_BYTES, &size, error);
    if (!bytes)
        return false;
    if (!read_header(bytes, size, &header, error) || header.bytes != size)
        return tk_fail(error, "%s: it is not one linked firmware", path);
    header.crc = tk_firmware_crc(bytes, header.bytes);
    memcpy(bytes, &header, sizeof header);
    return tk_file_write(header_path, bytes, TK_FIRMWARE_HEADER_BYTES, error);
}

const char *tk_upload_command(tk_pool *pool, const uint8_t *firmware, uint32_t bytes, uint32_t offset)
{
    tk_line line = {0};
    tk_line_add(&line, "PUT %u ", offset);
    tk_line_add_hex(&line, firmware + offset, TK_MIN(bytes - offset, TK_UPDATE_PIECE_BYTES));
    return tk_pool_printf(pool, "%s", line.text);
}

typedef struct {
    const char *build, *state;
    uint32_t crc;
    uint32_t spare_address; /* 0 if it takes both slots */
} running_firmware;

static bool ask_firmware(tk_console *console, running_firmware *running, tk_error *error)
{
    tk_answer answer;
    if (!tk_console_ask(console, "VERSION", &answer, error)) {
        if (answer.refusal && tk_text_after(answer.refusal, "no such command"))
            tk_error_set(error, "its firmware is older than updates; flash the .hex file once with a debug "
                                "probe, which keeps its keys");
        return false;
    }
    const char *line = tk_answer_find(&answer, "running "),
               *spare = tk_answer_find(&answer, "spare slot at ");
    char *words[4];
    if (!line ||
        tk_text_split(tk_pool_printf(console->pool, "%s", line), words, TK_COUNT(words)) < TK_COUNT(words))
        return tk_fail(error, "the node does not say which firmware it runs");
    *running = (running_firmware){words[0], words[3], (uint32_t)strtoul(words[2], NULL, 16),
                                  spare ? (uint32_t)strtoul(spare, NULL, 10) : 0};
    return true;
}

static bool send_firmware(tk_console *console, const uint8_t *firmware, uint32_t bytes, tk_error *error)
{
    tk_progress progress = tk_progress_start("sending the firmware", 0, bytes);
    int usual_s = console->silence_s;
    bool done = true;
    for (uint32_t offset = 0; done && offset < bytes; offset += TK_UPDATE_PIECE_BYTES) {
        console->silence_s = offset ? usual_s : SLOW_S; /* the first piece erases the slot */
        done =
            tk_console_ask(console, tk_upload_command(console->pool, firmware, bytes, offset), NULL, error);
        tk_progress_update(&progress, offset, "");
    }
    tk_progress_clear(&progress);
    return done;
}

static bool test_parts(tk_console *console, tk_answer *findings, tk_error *error)
{
    int usual_s = console->silence_s;
    console->silence_s = SLOW_S;
    bool done = tk_console_ask(console, "SELFTEST 0", findings, error);
    console->silence_s = usual_s;
    return done;
}

/* A part that passed before and now fails, or NULL. */
static const char *find_regression(tk_pool *pool, const tk_answer *before, const tk_answer *after)
{
    for (int i = 0; i < after->count; i++) {
        const char *finding = tk_text_after(after->lines[i], "FAIL ");
        if (finding &&
            !tk_answer_find(before, tk_pool_printf(pool, "FAIL %.*s:", (int)strcspn(finding, ":"), finding)))
            return finding;
    }
    return NULL;
}

/* The node restarts as it answers, so a lost answer is no reason to ask again. */
static bool restart_with(tk_console *console, const char *command, running_firmware *running, tk_error *error)
{
    tk_answer answer = tk_console_exchange(console, command, NULL);
    if (answer.refusal)
        return tk_fail(error, "the node says: %s", answer.refusal);
    return tk_console_await(console, RESTART_LIMIT_S, error) && ask_firmware(console, running, error);
}

bool tk_roll_back(tk_console *console, tk_error *error)
{
    running_firmware before, after;
    return ask_firmware(console, &before, error) && restart_with(console, "UPDATE BACK", &after, error) &&
           (after.spare_address != before.spare_address ||
            tk_fail(error, "the node did not go back; try again"));
}

static bool prove(tk_console *console, const tk_answer *before, tk_error *error)
{
    tk_answer after;
    if (!test_parts(console, &after, error))
        return tk_fail_within(
            error, "the new firmware does not finish its self-test, so the old one will return by itself");
    const char *regression = find_regression(console->pool, before, &after);
    if (!regression)
        return tk_console_ask(console, "UPDATE KEEP", NULL, error);
    return tk_roll_back(console, error) &&
           tk_fail(error, "the old firmware is back, because the new one fails its self-test: %s",
                   regression);
}

bool tk_upload(tk_console *console, const tk_update_file *file, bool *changed, tk_error *error)
{
    running_firmware running;
    if (!ask_firmware(console, &running, error))
        return false;
    if (strcmp(running.build, file->headers[0].build) != 0)
        return tk_fail(error, "the node is a %s, but the update is for a %s", running.build,
                       file->headers[0].build);
    if (!running.spare_address)
        return tk_fail(error, "its model takes both slots, so only a debug probe can replace it");
    /* An earlier run was cut off in the trial. */
    if (strcmp(running.state, "unproven") == 0 && !restart_with(console, "UPDATE BACK", &running, error) &&
        !ask_firmware(console, &running, error))
        return false;
    int slot = running.spare_address == file->headers[1].address;
    *changed = running.crc != file->headers[!slot].crc;
    if (!*changed)
        return true;
    tk_answer before;
    if (!test_parts(console, &before, error) ||
        !send_firmware(console, file->bytes[slot], file->headers[slot].bytes, error) ||
        !restart_with(console, "UPDATE START", &running, error))
        return false;
    if (running.crc != file->headers[slot].crc)
        return tk_fail(error, "the new firmware did not start, and the old one is back");
    return prove(console, &before, error);
}
