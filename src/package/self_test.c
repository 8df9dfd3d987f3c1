#include "package/self_test.h"

#include "base/file_kind.h"
#include "compiler/kernels/self_test.h"
#include "engine/model.h"

enum { RUNS = 3, RUNS_WITH_STATE = 24 };
#define FLOAT_TOLERANCE 1e-3f /* of the sum of magnitudes: an FPU may fuse, and its libm round otherwise */

static tk_test_port describe(const tk_port *port)
{
    uint32_t size = (uint32_t)tk_type_size(port->type),
             kind = TK_TEST_FLAGS; /* indices are safe at 0 and 1 */
    if (port->type == TK_INT8 || port->type == TK_UINT8)
        kind = TK_TEST_BYTES;
    else if (port->type == TK_FLOAT32)
        kind = TK_TEST_FLOATS;
    else if (port->type == TK_INT16)
        kind = TK_TEST_HALFWORDS;
    return (tk_test_port){(uint32_t)port->offset, (uint32_t)port->bytes / size, size, kind};
}

static tk_test_port *add_ports(tk_text *text, const char *name, const tk_port *ports, int count)
{
    tk_test_port *described = TK_NEW(text->pool, tk_test_port, count);
    tk_text_add(text, "static const tk_test_port %s[] = {", name);
    for (int i = 0; i < count; i++) {
        tk_test_port p = described[i] = describe(&ports[i]);
        tk_text_add(text, "{%u, %u, %u, %u},", p.offset, p.count, p.size, p.kind);
    }
    tk_text_add(text, "};\n");
    return described;
}

bool tk_self_test_add(const tk_graph *graph, const tk_program *program, tk_files *files, tk_error *error)
{
    const tk_model *model = tk_model_from_graph(files->pool, graph, 0, error);
    if (!model)
        return false;
    const tk_description *d = tk_model_describe(model);
    const char *name = program->options.name;
    tk_text *text = tk_files_add(files, "%s_self_test.c", name);
    tk_text_add(text,
                "/* " TK_GENERATED_MARK " " TUSKER_VERSION
                ". Only %1$s_self_test() needs this file. */\n#include \"%1$s.h\"\n",
                name);
    tk_add_kernel_file(text, "self_test.h", &(uint64_t){0});
    tk_text_add(text, "\n");
    const tk_test_port *inputs = add_ports(text, "inputs", d->inputs, d->input_count);
    const tk_test_port *outputs = add_ports(text, "outputs", d->outputs, d->output_count);

    int8_t *input = tk_pool_alloc(files->pool, d->input_bytes, 1),
           *output = tk_pool_alloc(files->pool, d->output_bytes, 1);
    void *workspace = tk_pool_alloc(files->pool, d->workspace_bytes, 1);
    uint32_t runs = program->plan->state_bytes ? RUNS_WITH_STATE : RUNS;
    tk_test_summary expected = {0};
    for (uint32_t run = 0; run < runs; run++) {
        for (int i = 0; i < d->input_count; i++)
            tk_test_fill(&inputs[i], run, input);
        tk_model_run(model, input, output, workspace);
        for (int i = 0; i < d->output_count; i++)
            tk_test_add(&outputs[i], output, &expected);
    }
    tk_text_add(
        text,
        "\nint %1$s_self_test(void)\n{\n    tk_test_summary got = {0, 0, 0};\n    %1$s_reset();\n"
        "    for (uint32_t run = 0; run < %2$u; run++) {\n"
        "        for (size_t i = 0; i < %3$d; i++)\n"
        "            tk_test_fill(&inputs[i], run, (int8_t *)(void *)%1$s_input());\n        %1$s_run();\n"
        "        for (size_t i = 0; i < %4$d; i++)\n"
        "            tk_test_add(&outputs[i], (const int8_t *)(const void *)%1$s_output(), &got);\n    }\n"
        "    %1$s_reset();\n    return got.hash == 0x%5$08xu && got.sum >= ",
        name, runs, d->input_count, d->output_count, expected.hash);
    tk_text_add_float(text, expected.sum - FLOAT_TOLERANCE * expected.size);
    tk_text_add(text, " && got.sum <= ");
    tk_text_add_float(text, expected.sum + FLOAT_TOLERANCE * expected.size);
    tk_text_add(text, ";\n}\n");
    return true;
}
