#pragma once

#include <stdbool.h>

enum { TK_EUI_DIGITS = 16, TK_MAX_NAME_BYTES = 200 };

/* Upper-case digits. */
typedef struct {
    char text[TK_EUI_DIGITS + 1];
} tk_eui;

/* Takes either case, and spaces, colons or dashes between the digits. */
bool tk_eui_parse(const char *text, tk_eui *eui);

/* UTF-8, not empty, not too long, and on one line. */
bool tk_name_valid(const char *name);

/* Only letters, digits, - and _, so that it can stand in a topic or a path. */
bool tk_id_valid(const char *id);
