#include "eval/raw.h"

#include "base/file.h"
#include "base/numbers.h"

#include <errno.h>
#include <omp.h>
#include <string.h>

enum { CHUNK_BYTES = 4 << 20 };

static bool run_stream(tk_pool *pool, const tk_model *runner, FILE *in, FILE *out, tk_error *error)
{
    const tk_description *model = tk_model_describe(runner);
    if (model->input_bytes == 0)
        return tk_fail(error, "the model takes no input");
    size_t threads = (size_t)omp_get_max_threads(), total = 0, got;
    size_t chunk = TK_MAX(CHUNK_BYTES / (model->input_bytes + model->output_bytes), threads);
    char *inputs = tk_pool_alloc(pool, chunk, model->input_bytes);
    char *outputs = tk_pool_alloc(pool, chunk, model->output_bytes);
    size_t workspace_bytes = TK_ROUND_UP(model->workspace_bytes, 64);
    char *workspaces = tk_pool_alloc(pool, threads, workspace_bytes);
    do {
        total += got = fread(inputs, 1, chunk * model->input_bytes, in);
        size_t count = got / model->input_bytes;
#pragma omp parallel for schedule(guided) if (count > 1 && !model->state_bytes)
        for (size_t i = 0; i < count; i++)
            tk_model_run(runner, inputs + i * model->input_bytes, outputs + i * model->output_bytes,
                         workspaces + omp_get_thread_num() * workspace_bytes);
        fwrite(outputs, model->output_bytes, count, out);
    } while (got == chunk * model->input_bytes && !ferror(out));
    if (ferror(in))
        return tk_fail(error, "%s", strerror(errno));
    if (total == 0 || total % model->input_bytes)
        return tk_fail(error, "it holds %zu bytes, which is not one or more inputs of %zu bytes", total,
                       model->input_bytes);
    return true;
}

bool tk_run_raw(tk_pool *pool, const tk_model *runner, const char *input_path, const char *output_path,
                tk_error *error)
{
    FILE *in = fopen(input_path, "rbe");
    if (!in)
        return tk_fail(error, "cannot read %s: %s", input_path, strerror(errno));
    tk_output output;
    bool ok =
        tk_output_open(&output, output_path, error) &&
        (run_stream(pool, runner, in, output.stream, error) || tk_fail_within(error, "%s", input_path)) &&
        tk_output_commit(&output, error);
    if (!ok)
        tk_output_abandon(&output);
    fclose(in);
    return ok;
}
