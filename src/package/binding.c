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
    tk_compilation c = {0};
    bool done = tk_tflite_read(path, &c.graph, error) &&
                ((tk_graph_fold(&c.graph, error) && tk_compilation_plan(&c, request, error)) ||
                 tk_fail_within(error, "%s", path)) &&
                tk_compilation_write(&c, request, folder, error);
    const tk_program *p = &c.program;
    *sizes = (tk_compiled_sizes){p->ram_bytes, p->layout.bytes, p->flash_bytes, p->data_bytes};
    tk_compilation_free(&c);
    return done;
}
