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

/* Fails on a request that no model could satisfy. */
bool tk_compile_request_check(const tk_compile_request *request, tk_compile_options *options,
                              tk_error *error);

/* Cuts the graph as requested, and plans it. The graph must outlive the pool, in which the program lives. */
bool tk_compile_graph(tk_pool *pool, tk_graph *graph, const tk_compile_request *request, tk_program *program,
                      tk_error *error);
/* Writes the program's files, its self-test, and what the requested build system needs. */
bool tk_compile_write(tk_pool *pool, const tk_graph *graph, const tk_program *program,
                      const tk_compile_request *request, const char *folder, tk_error *error);
