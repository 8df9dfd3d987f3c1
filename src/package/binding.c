/* What tusker.compile calls. It reads .tflite files alone, so that the wheel needs no library. */
#include "formats/tflite/tflite.h"
#include "graph/fold.h"
#include "package/request.h"

typedef struct {
    size_t ram_bytes, arena_bytes, flash_bytes, constant_bytes;
} tk_compiled_sizes;

TK_API bool tk_compile_file(const char *path, const tk_compile_request *request, const char *folder,
                            tk_compiled_sizes *sizes, tk_error *error);

bool tk_compile_file(const char *path, const tk_compile_request *request, const char *folder,
                     tk_compiled_sizes *sizes, tk_error *error)
{
    tk_pool pool = {0};
    tk_graph *graph = tk_graph_new(&pool);
    tk_program p = {0};
    bool done = tk_tflite_read(path, graph, error) &&
                ((tk_graph_fold(graph, error) && tk_compile_graph(&pool, graph, request, &p, error)) ||
                 tk_fail_within(error, "%s", path)) &&
                tk_compile_write(&pool, graph, &p, request, folder, error);
    *sizes = (tk_compiled_sizes){p.ram_bytes, p.layout.bytes, p.flash_bytes, p.data_bytes};
    tk_pool_free(&pool);
    return done;
}
