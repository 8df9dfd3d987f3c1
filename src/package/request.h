/* From a graph to a folder of C, as `tusker compile` and Python's tusker.compile ask for it. */
#pragma once

#include "compiler/emit/compile.h"

/* As the user gave them; NULL or 0 if not. python/tusker/_compile.py mirrors this. */
typedef struct {
    const char *target, *name, *max_ram, *max_flash;
    const char *start_at, *end_at; /* see graph/edges.h */
    const char *package;           /* see package/build_systems.h */
    int integer_ports, caller_arena;
} tk_compile_request;

/* A zeroed one can be freed. */
typedef struct {
    tk_graph graph;
    tk_plan plan;
    tk_program program;
} tk_compilation;

/* Fails on a request that no model could satisfy. */
bool tk_compile_request_check(const tk_compile_request *request, tk_compile_options *options,
                              tk_error *error);

/* Plans compilation->graph, which the caller has read. */
bool tk_compilation_plan(tk_compilation *compilation, const tk_compile_request *request, tk_error *error);

/* The program's files, its self-test, and what the requested build system needs. */
bool tk_compilation_write(tk_compilation *compilation, const tk_compile_request *request, const char *folder,
                          tk_error *error);

void tk_compilation_free(tk_compilation *compilation);
