/* A plan run in this process. Routines keep their own copies of weights, so an open model needs no file. */
#include "engine/model.h"

#include "base/file.h"
#include "common/boxes.h"
#include "compiler/plan/layout.h"
#include "engine/routine.h"
#include "engine/steps.h"
#include "formats/tflite/tflite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { ALIGNMENT = 64, LEAST_MAPPED = 64 << 10, MOST_WORKSPACE_BYTES = INT32_MAX };

struct tk_model {
    tk_graph graph;
    tk_plan plan; /* its pool also holds what follows */
    tk_layout layout;
    tk_routine *routines; /* by step */
    void *state;          /* its own */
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
        else if (buffer->state)
            buffer->initial =
                tk_pool_copy(&plan->graph.pool, buffer->initial, tk_buffer_initial_bytes(buffer));
}

static bool prepare(tk_model *model, unsigned plan_flags, tk_error *error)
{
    tk_plan *plan = &model->plan;
    tk_pool *pool = &plan->graph.pool;
    const tk_kernel_set *set = tk_kernel_set_choose(error);
    if (!set || !tk_plan_build(&model->graph, plan_flags, plan, error))
        return false;
    copy_constants(plan);
    tk_needs *needs = TK_NEW(pool, tk_needs, plan->step_count);
    model->routines = TK_NEW(pool, tk_routine, plan->step_count);
    for (int k = 0; k < plan->step_count; k++) {
        /* A calibration must not depend on the processor. */
        model->routines[k] =
            tk_routine_prepare(set, pool, &plan->steps[k], !(plan_flags & TK_PLAN_KEEPS_TENSORS));
        needs[k].scratch_bytes = model->routines[k].scratch_bytes;
    }
    model->layout = tk_plan_lay_out(pool, plan, NULL, needs, ALIGNMENT);
    plan->description.workspace_bytes = ALIGNMENT + model->layout.bytes + TK_READ_SLACK;
    plan->description.state_bytes = plan->state_bytes ? ALIGNMENT + plan->state_bytes + TK_READ_SLACK : 0;
    if (plan_flags & TK_PLAN_WIDENS_WEIGHTS) /* for tk_model_run_afresh() */
        plan->description.workspace_bytes += plan->description.state_bytes;
    model->state = tk_pool_alloc(pool, plan->description.state_bytes, 1);
    tk_model_reset(model, NULL);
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

/* So that the first output is one score for each label, as a classifier's is. The bytes stay as they are. */
static void part_scores_from_heat_map(tk_plan *plan)
{
    const tk_notes *notes = &plan->graph.notes;
    tk_description *model = &plan->description;
    const int32_t depth = notes->label_count + TK_BOX_VALUES;
    const size_t size = tk_type_size(model->outputs->type), scores = (size_t)notes->label_count * size;
    if (!notes->grid_rows || model->output_count != 1 ||
        model->output_bytes !=
            scores + (size_t)notes->grid_rows * (size_t)notes->grid_columns * (size_t)depth * size)
        return;
    const tk_port whole = *model->outputs,
                  ports[] = {
                      {whole.type, 2, {1, notes->label_count}, whole.scale, whole.zero_point, 0, scores},
                      {whole.type,
                       4,
                       {1, notes->grid_rows, notes->grid_columns, depth},
                       whole.scale,
                       whole.zero_point,
                       scores,
                       whole.bytes - scores}};
    model->outputs = tk_pool_copy(&plan->graph.pool, ports, sizeof ports);
    model->output_count = 2;
    model->grid_rows = notes->grid_rows;
    model->grid_columns = notes->grid_columns;
}

static bool load(tk_model *model, source *from, tk_error *error)
{
    if (from->path && !map_file(from) &&
        !(from->data = tk_file_read(&model->graph.pool, from->path, TK_MODEL_FILE_LIMIT, &from->size, error)))
        return false;
    if ((from->graph || tk_tflite_borrow(from->data, from->size, &model->graph, error)) &&
        prepare(model, from->plan_flags, error)) {
        if (!from->graph)
            part_scores_from_heat_map(&model->plan);
        return true;
    }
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
    if (!model)
        return tk_fail_null(error, "not enough memory to open a model");
    if (from->graph) {
        model->graph = *from->graph;
        model->graph.pool = (tk_pool){0};
    }
    if (load_or_run_out(model, from, error))
        return model;
    tk_model_close(model);
    return NULL;
}

static void close_model(void *model)
{
    tk_model_close(model);
}

const tk_model *tk_model_from_graph(tk_pool *pool, const tk_graph *graph, unsigned plan_flags,
                                    tk_error *error)
{
    tk_model *model = open_model(&(source){graph, plan_flags | TK_PLAN_WIDENS_WEIGHTS}, error);
    tk_pool_defer(pool, close_model, model);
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

static int8_t *address(const tk_model *model, int index, bool is_read, void *workspace, void *state)
{
    if (index == TK_NO_BUFFER)
        return NULL;
    const tk_buffer *buffer = &model->plan.buffers[index];
    if (!buffer->state)
        return buffer->data ? (int8_t *)buffer->data
                            : aligned(workspace) + model->layout.places[index].offset;
    int8_t *start = aligned(state ? state : model->state) + buffer->state_offset;
    return is_read && buffer->state == TK_HISTORY ? (int8_t *)tk_history_window(start) : start;
}

int8_t *tk_model_address(const tk_model *model, int buffer, void *workspace)
{
    return address(model, buffer, true, workspace, NULL);
}

void tk_model_run_step(const tk_model *model, int index, void *workspace, void *state)
{
    const tk_step *step = &model->plan.steps[index];
    const tk_call call = {address(model, step->inputs[0], true, workspace, state),
                          address(model, step->inputs[1], true, workspace, state),
                          address(model, step->output, false, workspace, state),
                          aligned(workspace) + model->layout.stages[index].scratch_offset,
                          .end_row = step->rows};
    model->routines[index].run(model->routines[index].layer, &call);
}

/* The x86-64 kernels estimate int8 outputs in float, within bounds that hold only for rounding to the
 * nearest, which is mode 0. Returns the old mode. */
static unsigned set_rounding(unsigned mode)
{
#ifdef __x86_64__
    unsigned old = _MM_GET_ROUNDING_MODE();
    if (old != mode)
        _MM_SET_ROUNDING_MODE(mode);
    mode = old;
#endif
    return mode;
}

void tk_model_run_with_state(const tk_model *model, const void *input, void *output, void *workspace,
                             void *state)
{
    const tk_plan *plan = &model->plan;
    memcpy(tk_model_address(model, plan->input, workspace), input, plan->description.input_bytes);
    const unsigned rounding = set_rounding(0);
    for (int k = 0; k < plan->step_count; k++)
        tk_model_run_step(model, k, workspace, state);
    set_rounding(rounding);
    memcpy(output, tk_model_address(model, plan->output, workspace), plan->description.output_bytes);
}

void tk_model_run(const tk_model *model, const void *input, void *output, void *workspace)
{
    tk_model_run_with_state(model, input, output, workspace, NULL);
}

void tk_model_run_afresh(const tk_model *model, const void *input, void *output, void *workspace)
{
    const tk_description *sizes = &model->plan.description;
    void *state = (char *)workspace + sizes->workspace_bytes - sizes->state_bytes;
    tk_model_reset(model, state);
    tk_model_run_with_state(model, input, output, workspace, state);
}

void tk_model_reset(const tk_model *model, void *state)
{
    for (int i = 0; model->plan.state_bytes && i < model->plan.buffer_count; i++)
        if (model->plan.buffers[i].state)
            memcpy(address(model, i, false, NULL, state), model->plan.buffers[i].initial,
                   tk_buffer_initial_bytes(&model->plan.buffers[i]));
}

void tk_model_close(tk_model *model)
{
    if (!model)
        return;
    tk_graph_free(&model->plan.graph);
    tk_graph_free(&model->graph);
    free(model);
}
