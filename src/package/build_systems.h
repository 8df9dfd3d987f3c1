/* A compiled model as a library of Arduino, PlatformIO, Zephyr or ESP-IDF. */
#pragma once

#include "compiler/emit/compile.h"

typedef struct tk_build_system tk_build_system;

const tk_build_system *tk_build_system_find(const char *name, tk_error *error);

/* Moves the files into src/, and adds those that describe them. */
void tk_build_system_add(const tk_build_system *system, const tk_program *program, tk_files *files);
