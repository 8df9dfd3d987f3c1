/* NAME.h: the functions, and what a program needs to know about the model. */
#include "compiler/emit/compile.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 48 };

static const char *const types[] = {
    [TK_INT8] = "int8_t",   [TK_UINT8] = "uint8_t", [TK_FLOAT32] = "float", [TK_INT16] = "int16_t",
    [TK_INT32] = "int32_t", [TK_INT64] = "int64_t", [TK_BOOL] = "uint8_t"};

bool tk_program_check_name(const char *name, tk_error *error)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (name[length] || length > LONGEST_NAME || !isalpha((unsigned char)*name))
        return tk_fail(error,
                       "the name \"%s\" must be a letter and up to %d more letters, digits or underscores",
                       name, LONGEST_NAME - 1);
    return true;
}

const char *tk_program_macro_prefix(tk_pool *pool, const tk_program *program)
{
    char *prefix = tk_pool_printf(pool, "%s", program->options.name);
    for (char *c = prefix; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return prefix;
}

/* As a C string literal, whatever bytes it holds. */
static void add_literal(tk_text *text, const char *bytes)
{
    tk_text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)bytes; *c; c++)
        tk_text_add(text, *c < ' ' || *c > '~' || strchr("\"\\?", *c) ? "\\%03o" : "%c", *c);
    tk_text_add(text, "\"");
}

static void define_integer(tk_text *text, const char *prefix, const char *name, long long value)
{
    tk_text_add(text, value < 0 ? "#define %s_%s (%lld)\n" : "#define %s_%s %lld\n", prefix, name, value);
}

static void define_float(tk_text *text, const char *prefix, const char *name, float value)
{
    tk_text_add(text, "#define %s_%s ", prefix, name);
    tk_text_add_float(text, value);
    tk_text_add(text, "\n");
}

static void define_port(tk_text *text, const char *prefix, const tk_port *port)
{
    tk_text_add(text, "#define %s_TYPE %s\n#define %s_SHAPE {", prefix, types[port->type], prefix);
    for (int axis = 0; axis < port->rank || !axis; axis++)
        tk_text_add(text, "%s%d", axis ? ", " : "", port->rank ? port->dims[axis] : 1);
    tk_text_add(text, "}\n");
    if (port->rank == 4) {
        define_integer(text, prefix, "HEIGHT", port->dims[1]);
        define_integer(text, prefix, "WIDTH", port->dims[2]);
        define_integer(text, prefix, "CHANNELS", port->dims[3]);
    }
    define_float(text, prefix, "SCALE", port->scale);
    define_integer(text, prefix, "ZERO_POINT", port->zero_point);
}

static void define_ports(tk_text *text, const char *prefix, const tk_port *ports, int count, size_t bytes)
{
    tk_text_add(text, "\n");
    define_integer(text, prefix, "BYTES", (long long)bytes);
    define_integer(text, prefix, "COUNT", count);
    define_port(text, prefix, ports);
    for (int i = 1; i < count; i++) {
        const char *numbered = tk_pool_printf(text->pool, "%s%d", prefix, i);
        define_integer(text, numbered, "OFFSET", (long long)ports[i].offset);
        define_port(text, numbered, &ports[i]);
    }
}

static void define_notes(tk_text *text, const char *prefix, const tk_notes *notes)
{
    if (notes->grid_rows) {
        define_integer(text, prefix, "GRID_ROWS", notes->grid_rows);
        define_integer(text, prefix, "GRID_COLUMNS", notes->grid_columns);
    }
    if (notes->label_count) {
        tk_text_add(text, "\n#define %s_LABEL_COUNT %d\n#define %s_LABELS {", prefix, notes->label_count,
                    prefix);
        for (int i = 0; i < notes->label_count; i++) {
            tk_text_add(text, !i ? "" : i % 8 ? ", " : ", \\\n    ");
            add_literal(text, notes->labels[i]);
        }
        tk_text_add(text, "}\n");
    }
    if (notes->has_preparation) {
        tk_text_add(text, "\n/* How a frame becomes the input. FIT: 0 squash, 1 crop, 2 pad. LOW is black "
                          "and HIGH white. */\n");
        define_integer(text, prefix, "FIT", notes->fit);
        define_integer(text, prefix, "STRETCH", notes->stretch);
        define_float(text, prefix, "INPUT_LOW", notes->input_low);
        define_float(text, prefix, "INPUT_HIGH", notes->input_high);
    }
    if (notes->has_threshold) {
        tk_text_add(text, "\n/* The least probability of this class that raises an alert. */\n");
        define_integer(text, prefix, "ALERT_CLASS", notes->alert_class);
        define_float(text, prefix, "THRESHOLD", notes->threshold);
    }
}

/* What TensorFlow's converter adds to a name says nothing, and C takes only letters, digits and underscores.
 */
static const char *port_identifier(tk_pool *pool, const char *name)
{
    const char *added = "serving_default_";
    name += strncmp(name, added, strlen(added)) == 0 ? strlen(added) : 0;
    char *identifier = tk_pool_printf(pool, "%.*s", LONGEST_NAME, name);
    size_t length = strlen(identifier);
    if (length > 2 && strcmp(identifier + length - 2, ":0") == 0)
        identifier[length - 2] = 0;
    for (char *c = identifier; *c; c++)
        if (!isascii(*c) || !isalnum(*c))
            *c = '_';
    return identifier;
}

/* A function for each input or output, by its name. A name that is taken gets the port's number. */
static void add_named_ports(const tk_program *program, bool outputs, tk_text *text)
{
    const tk_graph *graph = &program->plan->graph;
    const tk_description *model = &program->plan->description;
    int count = outputs ? model->output_count : model->input_count;
    const char **identifiers = TK_NEW(text->pool, const char *, count);
    for (int i = 0; i < count; i++) {
        const tk_port *port = outputs ? &model->outputs[i] : &model->inputs[i];
        const char *identifier =
            port_identifier(text->pool, graph->tensors[(outputs ? graph->outputs : graph->inputs)[i]].name);
        for (int k = 0; k < i; k++)
            if (strcmp(identifiers[k], identifier) == 0) {
                identifier = tk_pool_printf(text->pool, "%s_%d", identifier, i);
                k = -1;
            }
        identifiers[i] = identifier;
        tk_text_add(text,
                    "\nstatic inline %1$s%2$s *%3$s_%4$s_%5$s(void)\n{\n"
                    "    return (%1$s%2$s *)(%1$svoid *)((%1$schar *)%3$s_%4$s() + %6$zu);\n}\n",
                    outputs ? "const " : "", types[port->type], program->options.name,
                    outputs ? "output" : "input", identifier, port->offset);
    }
}

static void add_extras(const tk_program *program, const char *prefix, tk_text *text)
{
    const char *name = program->options.name;
    if (program->options.caller_arena)
        tk_text_add(text,
                    "\n/* Call this first, with ARENA_BYTES aligned to 4. Between runs only the input and "
                    "output lie there, so\n"
                    " * models that run in turn can share one. */\nvoid %s_use_arena(void *arena);\n",
                    name);
    tk_text_add(
        text,
        "\n/* Runs the model on noise. Nonzero if the answers are those that Tusker got. It resets any "
        "state. */\n"
        "int %1$s_self_test(void);\n"
        "\n/* Yours to define, if %1$s.c is built with %2$s_STEP_HOOK. It is called as a step starts and, "
        "with\n"
        " * `done`, as it ends; steps that take turns are entered many times in a run. */\n"
        "void %1$s_step_hook(int step, int done);\n#define %2$s_STEP_COUNT %3$d\n#define %2$s_STEP_TITLES {",
        name, prefix, program->plan->step_count);
    for (int k = 0; k < program->plan->step_count; k++) {
        tk_text_add(text, k ? ", \\\n    " : "");
        add_literal(text, program->plan->steps[k].title);
    }
    tk_text_add(text, "}\n");
    add_named_ports(program, false, text);
    add_named_ports(program, true, text);
}

void tk_program_header(const tk_program *program, tk_text *text)
{
    const tk_description *model = &program->plan->description;
    const char *name = program->options.name, *prefix = tk_program_macro_prefix(text->pool, program);
    tk_text_add(text,
                "/* Made by Tusker " TUSKER_VERSION " for %s.\n"
                " * An integer q stands for (q - ZERO_POINT) * SCALE. Several inputs or outputs lie back to "
                "back. */\n"
                "#ifndef %s_TUSKER_H\n#define %s_TUSKER_H\n\n#include <limits.h>\n#include <stdint.h>\n\n"
                "#if INT_MAX < 0x7fffffff\n#error \"This code needs a processor whose int has 32 "
                "bits\"\n#endif\n\n#define %s_ID 0x%08xu\n",
                program->options.target->name, prefix, prefix, prefix,
                tk_graph_identity(&program->plan->graph));
    define_integer(text, prefix, "ARENA_BYTES", (long long)program->layout.bytes);
    define_integer(text, prefix, "STATE_BYTES", (long long)program->plan->state_bytes);
    define_ports(text, tk_pool_printf(text->pool, "%s_INPUT", prefix), model->inputs, model->input_count,
                 model->input_bytes);
    define_ports(text, tk_pool_printf(text->pool, "%s_OUTPUT", prefix), model->outputs, model->output_count,
                 model->output_bytes);
    define_integer(text, prefix, "OUTPUT_IS_LOGITS", tk_graph_gives_logits(&program->plan->graph));
    define_notes(text, prefix, &program->plan->graph.notes);
    tk_text_add(text,
                "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                "/* Fill the input before every run, which overwrites it. The output holds until the input "
                "is written\n"
                " * again. Both addresses stay the same. */\n"
                "%s_INPUT_TYPE *%s_input(void);\nconst %s_OUTPUT_TYPE *%s_output(void);\nvoid %s_run(void);\n"
                "/* Forgets all earlier runs, if the model has state. The first run needs no reset. */\nvoid "
                "%s_reset(void);\n",
                prefix, name, prefix, name, name, name);
    add_extras(program, prefix, text);
    tk_text_add(text, "\n#ifdef __cplusplus\n}\n#endif\n#endif\n");
}
