#include "cli/compiling.h"

#include "cli/reading.h"
#include "formats/load/load.h"

tk_compile_request tk_requested = {.name = "model"};

struct poptOption tk_compiling_options[] = {
    {"target", 't', POPT_ARG_STRING, &tk_requested.target, 0,
     "cortex-m0plus, cortex-m4, cortex-m7, cortex-m55, riscv32 or portable", "TARGET"},
    {"max-ram", 0, POPT_ARG_STRING, &tk_requested.max_ram, 0,
     "take the fastest plan within this RAM, as in 65536 or 64K", "SIZE"},
    {"max-flash", 0, POPT_ARG_STRING, &tk_requested.max_flash, 0, "take the fastest plan within this flash",
     "SIZE"},
    {"start-at", 0, POPT_ARG_STRING, &tk_requested.start_at, 0, "make these tensors the inputs",
     "TENSOR,..."},
    {"end-at", 0, POPT_ARG_STRING, &tk_requested.end_at, 0, "make these tensors the outputs", "TENSOR,..."},
    {"integer-ports", 0, POPT_ARG_NONE, &tk_requested.integer_ports, 0,
     "drop the float conversions at both ends", NULL},
    TK_OPTIONS_FROM(tk_reading_options, NULL),
    POPT_TABLEEND,
};

const tk_graph *tk_compile_requested(tk_pool *pool, const char *path, tk_program *program, tk_error *error)
{
    tk_graph *graph = tk_graph_new(pool);
    bool compiled =
        (tk_compile_request_check(&tk_requested, &(tk_compile_options){0}, error) || tk_blame_usage()) &&
        tk_graph_load(path, tk_reading(TK_PORTS_NHWC), graph, error) &&
        (tk_compile_graph(pool, graph, &tk_requested, program, error) || tk_fail_within(error, "%s", path));
    return compiled ? graph : NULL;
}
