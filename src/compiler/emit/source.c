/* NAME.c, with the kernels and constants that it includes. */
#include "compiler/emit/compile.h"

#include "base/embedded.h"
#include "base/numbers.h"
#include "compiler/emit/state.h"

#include <assert.h>

#define INCLUDE "#include \"compiler/kernels/"

extern const tk_embedded tk_kernel_files[];

void tk_add_kernel_file(tk_text *text, const char *name, uint64_t *added)
{
    const tk_embedded *file = tk_embedded_find(tk_kernel_files, name);
    assert(file && file - tk_kernel_files < 64);
    uint64_t bit = UINT64_C(1) << (file - tk_kernel_files);
    if (*added & bit)
        return;
    *added |= bit;
    for (const char *at = file->data; (at = strstr(at, INCLUDE));) {
        at += strlen(INCLUDE);
        tk_add_kernel_file(text, tk_pool_printf(text->pool, "%.*s", (int)strcspn(at, "\""), at), added);
    }
    tk_text_add(text, "\n");
    for (const char *line = file->data; *line; line += strcspn(line, "\n") + 1) {
        if (strncmp(line, INCLUDE, strlen(INCLUDE)) != 0 &&
            strncmp(line, "#pragma once", strlen("#pragma once")) != 0)
            tk_text_add(text, "%.*s\n", (int)strcspn(line, "\n"), line);
    }
}

static void add_kernels(const tk_program *program, tk_text *text)
{
    uint64_t added = 0;
    tk_text_add(text, "/* Tusker's kernels (MIT licence), for %s.c alone. */\n", program->options.name);
    for (int k = 0; k < program->plan->step_count; k++)
        tk_add_kernel_file(text, program->codes[k].file, &added);
}

static void add_constants(const tk_program *program, tk_text *text)
{
    const tk_plan *plan = program->plan;
    const int *last_readers = tk_plan_last_readers(text->pool, plan);
    tk_text_add(
        text,
        "/* The constants of %1$s.c. */\n#ifdef %2$s_WEIGHTS_SECTION\n"
        "#define WEIGHTS __attribute__((section(%2$s_WEIGHTS_SECTION)))\n#else\n#define WEIGHTS\n#endif\n",
        program->options.name, tk_program_macro_prefix(text->pool, program));
    for (int k = 0; k < plan->step_count; k++)
        tk_text_add(text, "%s", tk_text_string(&program->codes[k].data));
    const tk_code reset = tk_state_reset(text->pool, plan);
    tk_text_add(text, "%s", tk_text_string(&reset.data));
    for (int i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].data && last_readers[i] >= 0) {
            tk_code code = {.number = i, .data = {text->pool}};
            size_t bytes = plan->buffers[i].bytes, words = TK_CEIL_DIV(bytes, 4); /* which are aligned */
            if (tk_type_size(plan->buffers[i].type) == 1)
                tk_code_add_array(&code, "constant", TK_ARRAY_BYTES, plan->buffers[i].data, bytes);
            else
                tk_code_add_array(&code, "constant", TK_ARRAY_WORDS,
                                  memcpy(TK_NEW(text->pool, int32_t, words), plan->buffers[i].data, bytes),
                                  words);
            tk_text_add(text, "%s", code.data.data);
        }
}

static const char *address_of(tk_pool *pool, const tk_program *program, int buffer)
{
    if (buffer == TK_NO_BUFFER)
        return "NULL";
    if (program->plan->buffers[buffer].state)
        return tk_pool_printf(pool, "STATE + %zu", program->plan->buffers[buffer].state_offset);
    if (program->plan->buffers[buffer].data)
        return tk_pool_printf(
            pool, "%sconstant%d",
            tk_type_size(program->plan->buffers[buffer].type) == 1 ? "" : "(const int8_t *)", buffer);
    return tk_pool_printf(pool, "ARENA + %zu", program->layout.places[buffer].offset);
}

static int32_t ring_of(const tk_program *program, int buffer)
{
    return buffer == TK_NO_BUFFER ? 0 : program->layout.places[buffer].ring;
}

static void add_step(const tk_program *program, const tk_stage *stage, int k, tk_text *text)
{
    const tk_step *step = &program->plan->steps[k];
    const tk_code *code = &program->codes[k];
    tk_text_add(text, "\n/* %s, giving ", step->title);
    for (int axis = 0; axis < step->shape.rank || !axis; axis++)
        tk_text_add(text, "%s%d", axis ? "x" : "", step->shape.rank ? step->shape.dims[axis] : 1);
    tk_text_add(text, " */\n%s\nSTEP " TK_STEP_FUNCTION "%d(%s)\n{\n    const tk_call call = {",
                code->definitions.data, k, stage->turns ? "int32_t turn" : "void");
    const int buffers[] = {step->inputs[0], step->inputs[1], step->output};
    for (int i = 0; i < TK_COUNT(buffers); i++) {
        bool slides =
            i < 2 && buffers[i] != TK_NO_BUFFER && program->plan->buffers[buffers[i]].state == TK_HISTORY;
        tk_text_add(text, slides ? "tk_history_window(%s), " : "%s, ",
                    address_of(text->pool, program, buffers[i]));
    }
    tk_text_add(text, "ARENA + %zu, ", stage->scratch_offset);
    if (!stage->turns)
        tk_text_add(text, "0, %d", step->rows);
    else if (code->rows_at_once == 1)
        tk_text_add(text, "turn, turn + 1");
    else
        tk_text_add(text, "%1$d * turn, tk_clamp(%1$d * (turn + 1), 0, %2$d)", code->rows_at_once,
                    step->rows);
    for (int i = 0; i < TK_COUNT(buffers); i++)
        tk_text_add(text, ", %d", ring_of(program, buffers[i]));
    tk_text_add(text, "};\n    HOOK(%2$d, 0);\n    %1$s(&layer%2$d, &call);\n    HOOK(%2$d, 1);\n}\n",
                code->kernel, k);
}

static void add_stage_call(const tk_stage *stage, tk_text *text)
{
    if (!stage->turns) {
        tk_text_add(text, "    " TK_STEP_FUNCTION "%d();\n", stage->first);
        return;
    }
    tk_text_add(text, "    {\n        static void (*const steps[])(int32_t) = {");
    for (int k = 0; k < stage->count; k++)
        tk_text_add(text, "%s" TK_STEP_FUNCTION "%d", k ? ", " : "", stage->first + k);
    tk_text_add(text, "};\n        static const uint8_t turns[] = {");
    for (int i = 0; i < stage->turn_count; i++)
        tk_text_add(text, "%s%d,", i % 40 ? "" : "\n            ", stage->turns[i]);
    tk_text_add(text,
                "};\n        uint16_t taken[%d] = {0};\n        for (size_t i = 0; i < sizeof turns; i++)\n"
                "            steps[turns[i]](taken[turns[i]]++);\n    }\n",
                stage->count);
}

static void add_reset(const tk_program *program, tk_text *text)
{
    if (!program->plan->state_bytes) {
        tk_text_add(text, "\nvoid %s_reset(void)\n{\n}\n", program->options.name);
        return;
    }
    tk_text_add(text,
                "\nstatic struct {\n    uint32_t is_reset;\n    int8_t bytes[%s_STATE_BYTES];\n} "
                "state;\n#define STATE state.bytes\n"
                "\nvoid %s_reset(void)\n{\n%s    state.is_reset = 1;\n}\n",
                tk_program_macro_prefix(text->pool, program), program->options.name,
                tk_state_reset(text->pool, program->plan).definitions.data);
}

static void add_arena(const tk_program *program, tk_text *text)
{
    if (program->options.caller_arena) {
        tk_text_add(text,
                    "static int8_t *given_arena;\n#define ARENA given_arena\n\n"
                    "void %s_use_arena(void *arena)\n{\n    given_arena = (int8_t *)arena;\n}\n",
                    program->options.name);
        return;
    }
    tk_text_add(text,
                "#ifdef %1$s_ARENA_SECTION\n__attribute__((section(%1$s_ARENA_SECTION)))\n#endif\n"
                "static union {\n    int8_t bytes[%1$s_ARENA_BYTES];\n    uint32_t word;\n"
                "    float reals[%1$s_ARENA_BYTES / sizeof(float)];\n} " TK_ARENA_SYMBOL ";\n"
                "#define ARENA " TK_ARENA_SYMBOL ".bytes\n",
                tk_program_macro_prefix(text->pool, program));
}

static void add_source(const tk_program *program, tk_text *text)
{
    const tk_layout *layout = &program->layout;
    const char *name = program->options.name, *prefix = tk_program_macro_prefix(text->pool, program);
    tk_text_add(
        text,
        "/* Made by Tusker " TUSKER_VERSION " for %1$s. Compile this file alone; it includes the others. */\n"
        "#include \"%2$s.h\"\n#include \"%2$s_kernels.h\"\n#include \"%2$s_constants.h\"\n\n"
        "/* Without noipa, GCC 12 can take a step's loops for null accesses and drop the call. */\n"
        "#if defined(__GNUC__) && __GNUC__ >= 8\n#define STEP static __attribute__((noipa)) void\n"
        "#elif defined(__GNUC__)\n#define STEP static __attribute__((noinline)) void\n"
        "#else\n#define STEP static void\n#endif\n\n"
        "#ifdef %3$s_STEP_HOOK\n#define HOOK %2$s_step_hook\n#else\n#define HOOK(step, done)\n#endif\n\n",
        program->options.target->name, name, prefix);
    add_arena(program, text);
    add_reset(program, text);
    for (const tk_stage *stage = layout->stages; stage < layout->stages + layout->stage_count; stage++)
        for (int k = stage->first; k < stage->first + stage->count; k++)
            add_step(program, stage, k, text);
    tk_text_add(text,
                "\n%2$s_INPUT_TYPE *%1$s_input(void)\n{\n    return (%2$s_INPUT_TYPE *)(void *)(%3$s);\n}\n"
                "\nconst %2$s_OUTPUT_TYPE *%1$s_output(void)\n{\n    return (const %2$s_OUTPUT_TYPE *)(void "
                "*)(%4$s);\n}\n"
                "\nvoid %1$s_run(void)\n{\n",
                name, prefix, address_of(text->pool, program, program->plan->input),
                address_of(text->pool, program, program->plan->output));
    if (program->plan->state_bytes)
        tk_text_add(text, "    if (!state.is_reset)\n        %s_reset();\n", name);
    for (int n = 0; n < layout->stage_count; n++)
        add_stage_call(&layout->stages[n], text);
    tk_text_add(text, "}\n");
}

void tk_program_files(const tk_program *program, tk_files *files)
{
    const char *name = program->options.name;
    add_constants(program, tk_files_add(files, "%s_constants.h", name));
    add_kernels(program, tk_files_add(files, "%s_kernels.h", name));
    tk_program_header(program, tk_files_add(files, "%s.h", name));
    add_source(program, tk_files_add(files, "%s.c", name));
}
