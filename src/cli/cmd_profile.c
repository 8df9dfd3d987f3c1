#include "base/file.h"
#include "base/random.h"
#include "cli/classify.h"
#include "cli/compiling.h"
#include "compiler/plan/step.h"
#include "compiler/profile/agreement.h"
#include "compiler/profile/emulator.h"
#include "data/image.h"
#include "data/names.h"

enum { LARGEST_RAW_FILE = 1 << 30 };

static const char *raw_path;
static double mhz;
static int as_json;

static const struct poptOption options[] = {
    {"mhz", 0, POPT_ARG_DOUBLE, &mhz, 0, "the clock (64 for cortex-m4, 216 for cortex-m7)", "MHZ"},
    {"raw", 0, POPT_ARG_STRING, &raw_path, 0, "check these input tensors, back to back, rather than noise",
     "IN.bin"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    TK_OPTIONS_FROM(tk_compiling_options, "The target:"),
    TK_CLASSIFY_OPTIONS,
    POPT_TABLEEND,
};

typedef struct {
    tk_pool *pool;
    const tk_program *program;
    const tk_model *host;
    tk_emulator *emulator;
    void *output;
    tk_run_cost cost; /* of the last run */
    json_t *frames;
} profiler;

static double milliseconds(uint64_t cycles)
{
    return (double)cycles / mhz / 1000;
}

static bool run_and_compare(profiler *p, const void *input, const void *expected, tk_error *error)
{
    return tk_emulator_run(p->emulator, input, p->output, &p->cost, error) &&
           tk_outputs_agree(p->program->plan, p->output, expected, error);
}

static const char *noise(tk_pool *pool, const tk_description *model)
{
    tk_random random = {1};
    char *input = TK_NEW(pool, char, model->input_bytes);
    for (const tk_port *port = model->inputs; port < model->inputs + model->input_count; port++)
        for (size_t at = port->offset; at < port->offset + port->bytes; at += tk_type_size(port->type))
            if (port->type == TK_FLOAT32)
                memcpy(input + at, &(float){tk_random_between(&random, 0, 1)}, sizeof(float));
            else
                input[at] = (char)tk_random_bits(&random);
    return input;
}

static bool run_tensors(profiler *p, tk_error *error)
{
    const tk_description *model = tk_model_describe(p->host);
    size_t size = model->input_bytes;
    const char *inputs =
        raw_path ? tk_file_read(p->pool, raw_path, LARGEST_RAW_FILE, &size, error) : noise(p->pool, model);
    if (!inputs)
        return false;
    if (!size || size % model->input_bytes)
        return tk_fail(error, "%s holds %zu bytes, but one input has %zu", raw_path, size,
                       model->input_bytes);
    void *expected = TK_NEW(p->pool, char, model->output_bytes),
         *workspace = TK_NEW(p->pool, char, model->workspace_bytes);
    for (const char *input = inputs; input < inputs + size; input += model->input_bytes) {
        tk_model_run(p->host, input, expected, workspace);
        if (!run_and_compare(p, input, expected, error))
            return false;
    }
    return true;
}

static void report_frame(profiler *p, const tk_notes *notes, const char *path, const float *scores)
{
    int verdict = tk_called_class(scores, notes->label_count, notes);
    if (as_json)
        json_array_append_new(p->frames, json_pack("{so so sf sI}", "file", tk_name_json(path), "label",
                                                   tk_name_json(notes->labels[verdict]), "score",
                                                   scores[verdict], "cycles", (json_int_t)p->cost.cycles));
    else
        printf("%-10s %.3f %8.2f ms  %s\n", notes->labels[verdict], scores[verdict],
               milliseconds(p->cost.cycles), path);
    fflush(stdout);
}

/* An unreadable image is reported and passed over, and counted in *unread. */
static bool run_images(profiler *p, const tk_classifier *classifier, const tk_paths *images, int *unread,
                       tk_error *error)
{
    tk_classifier_memory memory = tk_classifier_memory_make(p->pool, classifier);
    float *scores = TK_NEW(p->pool, float, classifier->notes.label_count);
    for (int i = 0; i < images->count; i++) {
        tk_pool pixels = {0};
        tk_frame frame;
        bool read = tk_image_read(&pixels, images->paths[i], &frame, error);
        if (read)
            tk_classifier_prepare(classifier, &frame, memory.picture);
        tk_pool_free(&pixels);
        if (!read) {
            fprintf(stderr, "%s\n", error->message);
            ++*unread;
            continue;
        }
        tk_classify_picture(classifier, &memory, memory.picture, scores);
        tk_emulator_reset(p->emulator);
        if (!run_and_compare(p, memory.input, memory.output, error))
            return false;
        report_frame(p, &classifier->notes, images->paths[i], scores);
    }
    return *unread < images->count ||
           tk_fail(error, "there is no " TK_IMAGE_FORMATS " image that can be read");
}

static const char *shape_text(tk_pool *pool, const tk_shape *shape)
{
    tk_text text = {pool};
    for (int axis = shape->rank > 1 && shape->dims[0] == 1; axis < shape->rank; axis++)
        tk_text_add(&text, "%s%d", text.length ? "x" : "", shape->dims[axis]);
    return tk_text_string(&text);
}

static void print_json(const profiler *p)
{
    const tk_program *program = p->program;
    json_t *layers = json_array();
    for (int k = 0; k < program->plan->step_count; k++) {
        const tk_step *step = &program->plan->steps[k];
        json_array_append_new(layers,
                              json_pack("{ss ss ss sI sI sI}", "name", step->title, "kernel",
                                        program->codes[k].kernel, "output", shape_text(p->pool, &step->shape),
                                        "multiply_adds", (json_int_t)tk_step_multiply_adds(step),
                                        "constant_bytes", (json_int_t)program->codes[k].data_bytes, "cycles",
                                        (json_int_t)p->cost.step_cycles[k]));
    }
    tk_print_json(
        json_pack("{ss sI sI sf sf sI sI sI sb so sO*}", "target", program->options.target->name, "cycles",
                  (json_int_t)p->cost.cycles, "instructions", (json_int_t)p->cost.instructions, "mhz", mhz,
                  "milliseconds", milliseconds(p->cost.cycles), "flash_bytes",
                  (json_int_t)p->cost.flash_bytes, "ram_bytes", (json_int_t)p->cost.ram_bytes, "stack_bytes",
                  (json_int_t)p->cost.stack_bytes, "matches_host", 1, "layers", layers, "frames", p->frames));
}

static void print_layers(const profiler *p)
{
    const tk_plan *plan = p->program->plan;
    printf("%4s  %-38s %-11s %13s %11s %6s %8s\n", "step", "operators", "output", "multiply-adds", "cycles",
           "share", "per m-a");
    for (int k = 0; k < plan->step_count; k++) {
        const tk_step *step = &plan->steps[k];
        double products = (double)tk_step_multiply_adds(step), cycles = (double)p->cost.step_cycles[k];
        printf("%4d  %-38s %-11s %13.0f %11.0f %5.1f%%", k, step->title, shape_text(p->pool, &step->shape),
               products, cycles, 100 * cycles / (double)p->cost.cycles);
        printf(products > 0 ? " %8.2f\n" : "\n", products > 0 ? cycles / products : 0);
    }
}

static void print_totals(const profiler *p)
{
    printf("\n%s: %llu cycles, %.2f ms at %g MHz (modelled, not timed on a board)\n",
           p->program->options.target->name, (unsigned long long)p->cost.cycles, milliseconds(p->cost.cycles),
           mhz);
    if (p->program->options.target->counts_instructions)
        puts("Each instruction is counted as one cycle, so a real core takes longer.");
    printf("RAM %zu bytes, %zu of them stack; flash %zu bytes. The output equals the host's.\n",
           p->cost.ram_bytes, p->cost.stack_bytes, p->cost.flash_bytes);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    const bool has_images = arguments[1] != NULL;
    if (raw_path && has_images)
        return tk_bad_usage(error, "give images or --raw, not both");
    if (!(mhz >= 0 && mhz < 1e6))
        return tk_bad_usage(error, "--mhz must be above 0");
    tk_program program;
    profiler p = {pool, &program};
    tk_classifier classifier;
    tk_paths images = {0};
    if (!tk_compile_requested(pool, arguments[0], &program, error) ||
        !(p.host = tk_runner_open(pool, arguments[0], error)) ||
        (has_images && !tk_classify_start(pool, p.host, &classifier, error)) ||
        !tk_images_find(pool, arguments + 1, &images, error) ||
        !(p.emulator = tk_emulator_open(pool, &program, error)))
        return false;
    p.output = TK_NEW(pool, char, program.plan->description.output_bytes);
    p.frames = has_images ? json_array() : NULL;
    mhz = mhz > 0 ? mhz : program.options.target->default_mhz;
    int unread = 0;
    bool ran = has_images ? run_images(&p, &classifier, &images, &unread, error) : run_tensors(&p, error);
    if (ran && !as_json && !has_images)
        print_layers(&p);
    if (ran)
        (as_json ? print_json : print_totals)(&p);
    json_decref(p.frames);
    return ran && (!unread || tk_fail(error, "%d of %d images could not be read", unread, images.count));
}

const tk_command tk_command_profile = {
    .name = "profile",
    .summary =
        "Run a model's machine code on an emulated Cortex-M: cycles by layer, or a verdict for each image",
    .arguments = "MODEL --target TARGET [PATH...]",
    .example = "tusker profile models/elephant.tflite --target cortex-m7 --mhz 216",
    .fewest_arguments = 1,
    .most_arguments = -1,
    .options = options,
    .run = run,
};
