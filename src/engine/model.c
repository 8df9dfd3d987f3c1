/* A plan run in this process. Routines keep their own copies of weights, so an open model needs no file. */
#include "engine/model.h"

#include "base/file.h"
#include "compiler/plan/layout.h"
#include "engine/routine.h"
#include "engine/steps.h"
#include "formats/tflite/tflite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALIGNMENT = 64, LEAST_MAPPED = 64 << 10, MOST_WORKSPACE_BYTES = INT32_MAX };

struct tk_model {
    tk_graph graph;
    tk_plan plan; /* its pool also holds what follows */
    tk_layout layout;
    tk_routine *routines; /* by step */
};

/* Where a model comes from: a graph, else a path, else memory. */
typedef struct {
    const tk_graph *graph;
    unsigned plan_flags;
    const char *path;
    const void *data;
    size_t size;
    bool mapped;
} source;

/* The copies have slack, and outlive the file. */
static void copy_constants(tk_plan *plan)
{
    for (tk_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count; buffer++)
        if (buffer->data)
            buffer->data = memcpy(tk_pool_alloc(&plan->graph.pool, buffer->bytes + TK_READ_SLACK, 1),
                                  buffer->data, buffer->bytes);
}

static bool prepare(tk_model *model, unsigned plan_flags, tk_error *error)
{
    tk_plan *plan = &model->plan;
    tk_pool *pool = &plan->graph.pool;
    const tk_kernel_set *set = tk_kernel_set_choose(error);
    if (!set || !tk_plan_build_with(&model->graph, plan_flags, plan, error))
        return false;
    copy_constants(plan);
    tk_needs *needs = TK_NEW(pool, tk_needs, plan->step_count);
    model->routines = TK_NEW(pool, tk_routine, plan->step_count);
    for (int k = 0; k < plan->step_count; k++) {
        model->routines[k] = tk_routine_prepare(set, pool, &plan->steps[k]);
        needs[k].scratch_bytes = model->routines[k].scratch_bytes;
    }
    model->layout = tk_plan_lay_out(pool, plan, NULL, needs, ALIGNMENT);
    plan->description.workspace_bytes = ALIGNMENT + model->layout.bytes + TK_READ_SLACK;
    plan->description.kernels = set->name;
    plan->description.alert_class = model->graph.notes.has_threshold ? model->graph.notes.alert_class : -1;
    plan->description.alert_threshold = model->graph.notes.threshold;
    return model->layout.bytes <= MOST_WORKSPACE_BYTES ||
           tk_fail(error, "running it would take more than 2 GiB");
}

/* Reading a large file would take longer than all the rest of opening it. */
static bool map_file(source *from)
{
    struct stat status;
    if (stat(from->path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const int file = open(from->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    if (fstat(file, &status) == 0 && status.st_size >= LEAST_MAPPED &&
        status.st_size <= TK_MODEL_FILE_LIMIT) {
        from->size = (size_t)status.st_size;
        from->data = mmap(NULL, from->size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
        from->mapped = from->data != MAP_FAILED;
    }
    close(file);
    return from->mapped;
}

static bool load(tk_model *model, source *from, tk_error *error)
{
    if (from->path && !map_file(from) &&
        !(from->data = tk_file_read(&model->graph.pool, from->path, TK_MODEL_FILE_LIMIT, &from->size, error)))
        return false;
    if ((from->graph || tk_tflite_borrow(from->data, from->size, &model->graph, error)) &&
        prepare(model, from->plan_flags, error))
        return true;
    return from->path && tk_fail_within(error, "%s", from->path);
}

static bool load_or_run_out(tk_model *model, source *from, tk_error *error)
{
    jmp_buf out_of_memory;
    model->graph.pool.out_of_memory = &out_of_memory;
    bool loaded;
    if (setjmp(out_of_memory))
        loaded = tk_fail(error, "not enough memory to open %s", from->path ? from->path : "the model");
    else
        loaded = load(model, from, error);
    model->graph.pool.out_of_memory = model->plan.graph.pool.out_of_memory = NULL;
    if (from->mapped)
        munmap((void *)from->data, from->size);
    return loaded;
}

static tk_model *open_model(source *from, tk_error *error)
{
    tk_error unwanted;
    error = error ? error : &unwanted;
    tk_model *model = calloc(1, sizeof *model);
    if (!model) {
        tk_error_set(error, "not enough memory to open a model");
        return NULL;
    }
    if (from->graph) {
        model->graph = *from->graph;
        model->graph.pool = (tk_pool){0};
    }
    if (load_or_run_out(model, from, error))
        return model;
    tk_model_close(model);
    return NULL;
}

tk_model *tk_model_borrow(const tk_graph *graph, unsigned plan_flags, tk_error *error)
{
    return open_model(&(source){graph, plan_flags | TK_PLAN_WIDENS_WEIGHTS}, error);
}

tk_model *tk_model_from_graph(tk_graph *graph, tk_error *error)
{
    tk_model *model = tk_model_borrow(graph, 0, error);
    if (model) {
        model->graph.pool = graph->pool;
        graph->pool = (tk_pool){0};
    }
    tk_graph_free(graph);
    return model;
}

tk_model *tk_model_open(const char *path, tk_error *error)
{
    return open_model(&(source){.path = path}, error);
}

tk_model *tk_model_open_memory(const void *data, size_t size, tk_error *error)
{
    return open_model(&(source){.data = data, .size = size}, error);
}

const tk_description *tk_model_describe(const tk_model *model)
{
    return &model->plan.description;
}

const tk_graph *tk_model_graph(const tk_model *model)
{
    return &model->graph;
}

const tk_plan *tk_model_plan(const tk_model *model)
{
    return &model->plan;
}

static int8_t *aligned(void *workspace)
{
    return (int8_t *)workspace + -(uintptr_t)workspace % ALIGNMENT;
}

int8_t *tk_model_address(const tk_model *model, int buffer, void *workspace)
{
    if (buffer == TK_NO_BUFFER)
        return NULL;
    const void *constant = model->plan.buffers[buffer].data;
    return constant ? (int8_t *)constant : aligned(workspace) + model->layout.places[buffer].offset;
}

void tk_model_run_step(const tk_model *model, int index, void *workspace)
{
    const tk_step *step = &model->plan.steps[index];
    const tk_call call = {
        tk_model_address(model, step->inputs[0], workspace),
        tk_model_address(model, step->inputs[1], workspace), tk_model_address(model, step->output, workspace),
        aligned(workspace) + model->layout.stages[index].scratch_offset, .end_row = step->rows};
    model->routines[index].run(model->routines[index].layer, &call);
}

void tk_model_run(const tk_model *model, const void *input, void *output, void *workspace)
{
    const tk_plan *plan = &model->plan;
    memcpy(tk_model_address(model, plan->input, workspace), input, plan->description.input_bytes);
    for (int k = 0; k < plan->step_count; k++)
        tk_model_run_step(model, k, workspace);
    memcpy(output, tk_model_address(model, plan->output, workspace), plan->description.output_bytes);
}

void tk_model_close(tk_model *model)
{
    if (!model)
        return;
    tk_plan_free(&model->plan);
    tk_graph_free(&model->graph);
    free(model);
}
