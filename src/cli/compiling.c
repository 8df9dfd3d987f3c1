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
    TK_READING_OPTIONS,
    POPT_TABLEEND,
};

tk_exit tk_compilation_start(tk_compilation *c, const char *model_path, tk_error *error)
{
    if (!tk_compile_request_check(&tk_requested, &(tk_compile_options){0}, error))
        return TK_EXIT_USAGE;
    if (!tk_graph_load_as(model_path, tk_reading(TK_PORTS_NHWC), &c->graph, error))
        return TK_EXIT_FAILED;
    if (tk_compilation_plan(c, &tk_requested, error))
        return TK_EXIT_DONE;
    tk_error_prefix(error, "%s", model_path);
    return TK_EXIT_FAILED;
}
