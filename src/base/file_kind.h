/* The kinds of file that Tusker reads and writes, told by their first bytes. */
#pragma once

/* Every file of generated code has this, or one of the compiler's own headings, in its first line. */
#define TK_GENERATED_MARK "Made by Tusker"

/* Tables, raw tensors and everything else that has no signature. */
extern const char tk_other_data[];

/* In words for a message, such as "a model". Equal kinds give the same pointer. NULL if the file is empty or
 * missing. */
const char *tk_file_kind(const char *path);
