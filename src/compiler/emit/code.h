/* The C for one step. */
#pragma once

#include "base/text.h"
#include "compiler/plan/layout.h"

typedef struct {
    int number;           /* of the step; it ends the names defined here */
    const char *file;     /* the kernel's, in src/compiler/kernels */
    const char *kernel;   /* called as kernel(&layerNUMBER, &call) */
    tk_text data;         /* constant arrays */
    tk_text definitions;  /* layerNUMBER, and any code that it points to */
    size_t scratch_bytes; /* at call->scratch, aligned to 4 */
    int rows_at_once;     /* that the kernel must be given, where there are so many left */
    tk_access_order order;
    size_t data_bytes;
    size_t code_bytes;  /* an estimate, on the high side */
    double cycles;      /* a rough one, to choose between plans */
    double turn_cycles; /* that it wastes in each call, when given no more than `rows_at_once` */
} tk_code;

typedef enum {
    TK_ARRAY_BYTES,
    TK_ARRAY_WORDS,
    TK_ARRAY_FACTORS,
    TK_ARRAY_SOURCES,
    TK_ARRAY_FLOATS,
    TK_ARRAY_HALFWORDS
} tk_array_kind;

/* Adds an array of int8_t, int32_t, tk_factor, tk_resize_source, float or int16_t to the data, and returns
 * its name. For NULL data that is "NULL". */
const char *tk_code_add_array(tk_code *code, const char *name, tk_array_kind kind, const void *data,
                              size_t count);

/* Initialisers. tk_code_integers lists the int32_t that fill `bytes`, without braces. */
const char *tk_code_integers(tk_code *code, const void *values, size_t bytes);
const char *tk_code_finish(tk_code *code, const tk_finish *finish);

const char *tk_code_float(tk_code *code, float value);
/* Of a tk_binary or a tk_copy. */
const char *tk_code_axes(tk_code *code, const void *axes, int32_t rank);
const char *tk_code_binary(tk_code *code, const tk_binary *binary); /* without braces */

/* Defines layerNUMBER with the given members. */
TK_PRINTF(3) void tk_code_define_layer(tk_code *code, const char *type, const char *format, ...);

/* Uses the step's plain kernel. */
void tk_code_plain(tk_code *code, const tk_step *step);
