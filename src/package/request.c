#include "package/request.h"

#include "graph/edges.h"
#include "package/build_systems.h"
#include "package/self_test.h"

static bool parse_size(const char *option, const char *text, size_t *bytes, tk_error *error)
{
    double size = tk_amount_parse(text, 1024);
    if (text && !(size >= 1 && size < 1e12))
        return tk_fail(error, "%s takes a size such as 65536, 64K or 1.5M, not \"%s\"", option, text);
    *bytes = (size_t)size;
    return true;
}

bool tk_compile_request_check(const tk_compile_request *request, tk_compile_options *options, tk_error *error)
{
    *options = (tk_compile_options){.name = request->name ? request->name : "model",
                                    .caller_arena = request->caller_arena};
    if (!request->target)
        return tk_fail(error, "choose a processor, as in --target cortex-m4");
    return (options->target = tk_target_find(request->target, error)) &&
           tk_program_check_name(options->name, error) &&
           parse_size("--max-ram", request->max_ram, &options->max_ram, error) &&
           parse_size("--max-flash", request->max_flash, &options->max_flash, error) &&
           (!request->package || tk_build_system_find(request->package, error));
}

bool tk_compile_graph(tk_pool *pool, tk_graph *graph, const tk_compile_request *request, tk_program *program,
                      tk_error *error)
{
    tk_compile_options options;
    return tk_compile_request_check(request, &options, error) &&
           (!request->end_at || tk_graph_end_at(graph, request->end_at, error)) &&
           (!request->start_at || tk_graph_start_at(graph, request->start_at, error)) &&
           (!request->integer_ports || tk_graph_drop_float_ports(graph, error)) &&
           tk_program_choose(pool, graph, &options, program, error);
}

bool tk_compile_write(tk_pool *pool, const tk_graph *graph, const tk_program *program,
                      const tk_compile_request *request, const char *folder, tk_error *error)
{
    tk_files files = {pool};
    tk_program_files(program, &files);
    if (!tk_self_test_add(graph, program, &files, error))
        return false;
    if (request->package)
        tk_build_system_add(tk_build_system_find(request->package, error), program, &files);
    return tk_files_write(&files, folder, error);
}
