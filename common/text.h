/* The lines of text that nodes speak on serial ports. The C library's own printf would bring a heap. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TK_LINE_BYTES = 200 };

/* A zeroed line is empty. What does not fit is dropped. */
typedef struct {
    char text[TK_LINE_BYTES];
    size_t length;
} tk_line;

/* Appends. Knows %s, %d and %u. */
__attribute__((format(printf, 2, 3))) void tk_line_add(tk_line *line, const char *format, ...);
void tk_line_add_list(tk_line *line, const char *format, va_list arguments);
void tk_line_add_hex(tk_line *line, const uint8_t *bytes, size_t size);

/* Programs end each line with a star and its CRC in four hex digits. People need not. */
typedef enum { TK_LINE_PLAIN, TK_LINE_SEALED, TK_LINE_DAMAGED } tk_line_seal;
void tk_line_add_seal(tk_line *line);
tk_line_seal tk_line_remove_seal(tk_line *line);

/* Gathers lines from bytes. Starts zeroed. */
typedef struct {
    tk_line line;
    bool complete, spoiled; /* spoiled: too long, or with a byte that is not text */
} tk_line_reader;

/* True when `byte` ends a line that is not empty. The line lasts until the next call. */
bool tk_line_read(tk_line_reader *reader, int byte);

/* Cuts the text at spaces and gives the number of words, of which at most `most` are stored. */
int tk_text_split(char *text, char **words, int most);

/* Equal but for letter case. */
bool tk_text_same(const char *a, const char *b);
/* What follows the prefix, or NULL if the text does not start with it. */
const char *tk_text_after(const char *text, const char *prefix);

/* A whole decimal number, at most `most`. */
bool tk_text_number(const char *text, uint32_t most, uint32_t *number);
/* Pairs of hex digits, with or without : or - between them. Gives the number of bytes, or -1. */
int tk_text_hex(const char *text, uint8_t *bytes, int most);
