/* Whole files. Messages name the path. */
#pragma once

#include "base/pool.h"

#include <stdio.h>

/* A program declares, as it starts, the files that it was told to write. They can then not be read, under any
 * name, so an output never replaces an input. */
void tk_file_declare_output(const char *path);
/* For readers that do not go through tk_file_read(). */
bool tk_file_check_input(const char *path, tk_error *error);

/* The contents, followed by a zero byte that *size leaves out. A file over `limit` bytes is refused. */
void *tk_file_read(tk_pool *pool, const char *path, size_t limit, size_t *size, tk_error *error);

/* The same for text, without its byte order mark. Refuses UTF-16 and whatever else has zero bytes. */
char *tk_file_read_text(tk_pool *pool, const char *path, size_t limit, tk_error *error);

/* A file being written. It replaces the old one only when it is complete and on the disk, and only if
 * both are of one kind (base/file_kind.h). */
typedef struct {
    FILE *stream;
    char *path, *temporary;
} tk_output;

bool tk_output_open(tk_output *output, const char *path, tk_error *error);
/* Whether a commit would be accepted: for files that must be replaced together. Abandons the output if not.
 */
bool tk_output_check(tk_output *output, tk_error *error);
/* Reports any earlier write error on the stream, too. */
bool tk_output_commit(tk_output *output, tk_error *error);
void tk_output_abandon(tk_output *output);

/* Open, write and commit in one. */
bool tk_file_write(const char *path, const void *data, size_t size, tk_error *error);

/* The named file of a folder, or `path` itself if that is no folder. */
const char *tk_file_within(tk_pool *pool, const char *path, const char *name);
/* As in ".csv", in any letter case. */
bool tk_path_has_extension(const char *path, const char *extension);

/* Makes a folder and its missing parents. */
bool tk_folder_make(const char *path, tk_error *error);

/* A new private folder under $TMPDIR, which goes when the pool is freed. */
const char *tk_folder_make_temporary(tk_pool *pool, tk_error *error);
void tk_folder_remove(const char *path);
