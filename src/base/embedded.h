/* Files built into the program by tusker_embed() in CMake. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; /* without its folder; NULL ends an array */
    const char *data; /* followed by a zero byte */
    size_t size;
} tk_embedded;

/* NULL if there is no such file. */
const tk_embedded *tk_embedded_find(const tk_embedded *files, const char *name);
