/* Generated files, which are replaced together or not at all. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *path; /* within the folder */
    tk_text text;
} tk_generated_file;

typedef struct {
    tk_pool *pool;
    tk_generated_file *items;
    int count;
} tk_files;

/* The text of a new file. The pointer is good until the next one is added. */
TK_PRINTF(2) tk_text *tk_files_add(tk_files *files, const char *path_format, ...);

/* As a C constant of type float that has exactly this value. */
void tk_text_add_float(tk_text *text, float value);

/* Folders are made if need be. */
bool tk_files_write(const tk_files *files, const char *folder, tk_error *error);
