/* On a workstation: takes a node through an update; see core/update.h. */
#pragma once

#include "node/boot/slots.h"
#include "node/host/console.h"

/* An .update file: one firmware, linked for each slot. */
typedef struct {
    const uint8_t *bytes[TK_SLOTS];
    tk_firmware_header headers[TK_SLOTS];
} tk_update_file;

/* Checks both CRCs. */
bool tk_update_file_read(tk_pool *pool, const char *path, tk_update_file *file, tk_error *error);

/* Writes the header of a linked firmware, with its CRC. */
bool tk_firmware_seal(tk_pool *pool, const char *path, const char *header_path, tk_error *error);

/* The command that carries the piece at `offset`. */
const char *tk_upload_command(tk_pool *pool, const uint8_t *firmware, uint32_t bytes, uint32_t offset);

/* The new firmware is kept only if every part that passed the self-test before still does. *changed is false
 * if the node ran it already. */
bool tk_upload(tk_console *console, const tk_update_file *file, bool *changed, tk_error *error);

/* Returns to the firmware before the last update, and waits for it. */
bool tk_roll_back(tk_console *console, tk_error *error);
