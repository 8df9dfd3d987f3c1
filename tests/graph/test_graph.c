/* TUSKER_REWRITE=1 brings the list in docs/operators.md up to date. */
#include "base/numbers.h"
#include "base/random.h"
#include "graph/activations.h"
#include "graph/arena.h"
#include "graph/chains.h"
#include "tests/support/testing.h"

#define HEADING "| Operator | Types | Inputs | In ONNX | `tusker quantize` | Training |\n"

static const char *types_of(const tk_operator *row)
{
    const char *list = "";
    for (tk_type type = 0; type < TK_OTHER_TYPE; type++)
        if (row->types >> type & 1)
            list = tk_pool_printf(&tk_test_pool, "%s%s%s", list, *list ? ", " : "", tk_type_name(type));
    if (!row->types)
        return "shapes and constants";
    return row->types >> TK_UINT8 & 1 && row->rule == TK_RULE_SELECTS ? "any" : list;
}

static const char *list_operators(void)
{
#define ROW(name, number, operands, types, form, rule, lowering, gradient, ...) {TK_OP_##name, #gradient},
    static const struct {
        tk_op_kind kind;
        const char *gradient;
    } kinds[] = {TK_OPERATORS(ROW)};
    const char *text = HEADING "|---|---|---|---|---|---|\n";
    for (int i = 0; i < TK_COUNT(kinds) && (int)kinds[i].kind < TK_OWN_OPERATORS; i++) {
        const tk_operator *row = tk_operator_of(kinds[i].kind);
        const char *quantized = row->form == TK_FORM_MAP ? "in a chain" : "";
        text = tk_pool_printf(&tk_test_pool, "%s| `%s` | %s | %.*s | %s | %s | %s |\n", text, row->name,
                              types_of(row), (int)strcspn(row->operands, ">"), row->operands,
                              row->onnx_name ? row->onnx_name : "",
                              row->rule == TK_RULE_NONE ? quantized : "yes",
                              strcmp(kinds[i].gradient, "NONE") != 0 ? "yes" : "");
    }
    return text;
}

static void the_manual_lists_the_table(void **state)
{
    (void)state;
    tk_error error;
    const char *path = tk_test_source("docs/operators.md"), *list = list_operators();
    const char *manual = tk_file_read(&tk_test_pool, path, 1 << 20, &(size_t){0}, &error);
    TK_CHECK(manual, "%s", error.message);
    const char *start = strstr(manual, HEADING), *end = start ? strstr(start, "\n\n") : NULL;
    TK_CHECK(end, "%s has no list", path);
    const char *current =
        tk_pool_printf(&tk_test_pool, "%.*s%s%s", (int)(start - manual), manual, list, end + 1);
    if (getenv("TUSKER_REWRITE"))
        TK_CHECK(tk_file_write(path, current, strlen(current), &error), "%s", error.message);
    else
        TK_CHECK(strcmp(manual, current) == 0, "%s is out of date; run this test with TUSKER_REWRITE=1",
                 path);
}

static void blocks_in_use_together_do_not_overlap(void **state)
{
    (void)state;
    tk_random random = {1};
    for (int trial = 0; trial < 400; trial++) {
        tk_block blocks[30];
        for (tk_block *b = blocks; b < blocks + TK_COUNT(blocks); b++) {
            *b = (tk_block){4 * (tk_random_bits(&random) % 50), (int)(tk_random_bits(&random) % 20)};
            b->last = b->first + (int)(tk_random_bits(&random) % 6);
            if (trial % 4 == 1 && b > blocks) {
                b->overwrites = b - 1;
                b->lead = 4 * (tk_random_bits(&random) % 20);
            }
        }
        size_t bytes =
            (trial % 2 ? tk_arena_pack : tk_arena_pack_in_order)(&tk_test_pool, blocks, TK_COUNT(blocks));
        for (const tk_block *a = blocks; a < blocks + TK_COUNT(blocks); a++) {
            assert_true(a->offset % 4 == 0 && a->offset + a->bytes <= bytes);
            for (const tk_block *b = blocks; b < a; b++)
                TK_CHECK(!a->bytes || !b->bytes || a->last < b->first || b->last < a->first ||
                             a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset ||
                             (a->overwrites == b && a->offset + a->lead <= b->offset),
                         "trial %d", trial);
        }
    }
}

static void a_chain_of_overwriting_blocks_needs_only_their_leads(void **state)
{
    (void)state;
    tk_block blocks[5];
    for (int i = 0; i < TK_COUNT(blocks); i++)
        blocks[i] = (tk_block){1000, i, i + 1, .overwrites = i ? &blocks[i - 1] : NULL, .lead = 40};
    assert_int_equal(tk_arena_pack(&tk_test_pool, blocks, TK_COUNT(blocks)), 1000 + 4 * 40);
}

static tk_graph mish_graph(void)
{
    tk_graph graph = {0};
    tk_graph_add_input(&graph, tk_graph_add_tensor(&graph, "x", TK_FLOAT32, TK_SHAPE(4)));
    tk_graph_add_output(&graph, tk_graph_add_mish(&graph, "y", graph.inputs[0]));
    return graph;
}

static void mish_is_one_chain_and_becomes_one_operator(void **state)
{
    (void)state;
    tk_graph graph = mish_graph();
    assert_int_equal(tk_chains_find(&graph.pool, &graph).root[graph.outputs[0]], graph.inputs[0]);
    tk_graph_join_mish(&graph.pool, &graph);
    assert_true(graph.op_count == 1 && graph.ops->kind == TK_OP_MISH && tk_graph_is_sound(&graph));
    tk_graph_free(&graph);
}

static void a_tensor_is_written_once_and_before_it_is_read(void **state)
{
    (void)state;
    tk_graph graph = mish_graph();
    assert_true(tk_graph_is_sound(&graph));
    graph.ops[0].inputs[0] = graph.outputs[0];
    assert_false(tk_graph_is_sound(&graph));
    graph.ops[0].inputs[0] = graph.inputs[0];
    tk_graph_add_op(&graph, TK_OP_ABS, 1, graph.inputs, 1, graph.outputs);
    assert_false(tk_graph_is_sound(&graph));
    tk_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_lists_the_table),
        cmocka_unit_test(blocks_in_use_together_do_not_overlap),
        cmocka_unit_test(a_chain_of_overwriting_blocks_needs_only_their_leads),
        cmocka_unit_test(mish_is_one_chain_and_becomes_one_operator),
        cmocka_unit_test(a_tensor_is_written_once_and_before_it_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
