/* Seeded properties of the float runner, the quantiser and the writers, for the sanitizers as well. */
#include "base/random.h"
#include "engine/model.h"
#include "formats/load/load.h"
#include "formats/tflite/tflite.h"
#include "graph/activations.h"
#include "graph/fold.h"
#include "quantize/quantize.h"
#include "quantize/weights.h"
#include "tests/support/testing.h"

enum { SIDE = 7, CASES = 40 };

static tk_error error;

static int add_random(tk_graph *graph, tk_random *random, tk_shape shape)
{
    size_t count = tk_shape_elements(&shape);
    float *values = TK_NEW(&graph->pool, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = tk_random_between(random, -0.5f, 0.5f);
    return tk_graph_add_constant(graph, "weights", TK_FLOAT32, shape, values);
}

static int add_input(tk_graph *graph, tk_shape shape)
{
    tk_graph_add_input(graph, tk_graph_add_tensor(graph, "input", TK_FLOAT32, shape));
    return graph->inputs[0];
}

/* A convolution with random sizes, groups and stride, then perhaps Mish. */
static tk_graph random_layer(uint64_t seed, bool mish)
{
    tk_random random = {seed};
    tk_graph graph = {0};
    int groups = 1 + tk_random_below(&random, 3), depth = 1 + tk_random_below(&random, 3);
    int channels = groups * (1 + tk_random_below(&random, 20)), kernel = 1 + tk_random_below(&random, 4);
    int inputs[3] = {add_input(&graph, TK_SHAPE(1, SIDE, SIDE, groups * depth))};
    inputs[1] = add_random(&graph, &random, TK_SHAPE(channels, kernel, kernel, depth));
    inputs[2] = add_random(&graph, &random, TK_SHAPE(channels));
    int output = tk_graph_add_tensor(&graph, "layer", TK_FLOAT32, (tk_shape){0});
    tk_op *op = tk_graph_add_op(&graph, TK_OP_CONV_2D, 3, inputs, 1, &output);
    op->options.padding = TK_PADDING_VALID;
    op->options.stride_h = op->options.stride_w = 1 + tk_random_below(&random, 2);
    tk_graph_add_output(&graph, mish ? tk_graph_add_mish(&graph, "mish", output) : output);
    TK_CHECK(tk_graph_fold(&graph, &error), "%s", error.message);
    return graph;
}

static size_t size_of(const tk_graph *graph, int tensor)
{
    return tk_shape_elements(&graph->tensors[tensor].shape);
}

static void fill_noise(void *context, int index, float *input)
{
    const tk_graph *graph = context;
    tk_random random = {(uint64_t)index};
    for (size_t i = 0; i < size_of(graph, graph->inputs[0]); i++)
        input[i] = tk_random_between(&random, -8, 8);
}

static float *first_input(const tk_graph *graph)
{
    float *input = TK_NEW(&tk_test_pool, float, size_of(graph, graph->inputs[0]));
    fill_noise((void *)graph, 0, input);
    return input;
}

static float *run_float(const tk_graph *graph)
{
    const tk_model *model = tk_model_from_graph(&tk_test_pool, graph, 0, &error);
    TK_CHECK(model, "%s", error.message);
    float *output = TK_NEW(&tk_test_pool, float, size_of(graph, graph->outputs[0]));
    tk_model_run(model, first_input(graph), output,
                 tk_pool_alloc(&tk_test_pool, tk_model_describe(model)->workspace_bytes, 1));
    return output;
}

static double plain_convolution(const tk_graph *graph, const float *input, int index)
{
    const tk_tensor *filter = tk_op_input(graph, graph->ops, 1);
    const int32_t *f = filter->shape.dims, *out = graph->tensors[graph->ops->outputs[0]].shape.dims;
    int channels = graph->tensors[0].shape.dims[3], stride = graph->ops->options.stride_h, c = index % out[3];
    int y = index / out[3] / out[2] * stride, x = index / out[3] % out[2] * stride;
    int first = c / (f[0] / (channels / f[3])) * f[3], taps = f[1] * f[2] * f[3];
    double sum = tk_tensor_element(tk_op_input(graph, graph->ops, 2), c);
    for (int k = 0; k < taps; k++)
        sum += tk_tensor_element(filter, c * taps + k) *
               input[((y + k / f[3] / f[2]) * SIDE + x + k / f[3] % f[2]) * channels + first + k % f[3]];
    return sum;
}

static void float_layers_match_their_formulas(void **state)
{
    (void)state;
    for (int seed = 0; seed < CASES; seed++) {
        tk_graph graph = random_layer(seed, seed % 2);
        const float *input = first_input(&graph), *output = run_float(&graph);
        for (size_t i = 0; i < size_of(&graph, graph.outputs[0]); i++) {
            double x = plain_convolution(&graph, input, (int)i),
                   expected = seed % 2 ? x * tanh(log1p(exp(x))) : x;
            TK_CHECK(fabs(output[i] - expected) < 2e-5, "seed %d, element %zu: %g, not %g", seed, i,
                     output[i], expected);
        }
        tk_graph_free(&graph);
    }
}

static const void *int8_file(const tk_graph *graph, int threads, size_t *size)
{
    const tk_range *ranges =
        tk_calibrate(&tk_test_pool, graph, &(tk_samples){16, fill_noise, (void *)graph, threads}, &error);
    const tk_graph *int8 = ranges ? tk_quantize(&tk_test_pool, graph, ranges, &error) : NULL;
    TK_CHECK(int8, "%s", error.message);
    return tk_tflite_serialize(&tk_test_pool, int8, size);
}

static void threads_do_not_change_the_model(void **state)
{
    (void)state;
    tk_graph graph = random_layer(1, true);
    size_t size, other_size;
    const void *one = int8_file(&graph, 1, &size), *three = int8_file(&graph, 3, &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(one, three, size);
    tk_graph_free(&graph);
}

static void a_file_that_is_read_and_written_again_is_the_same(void **state)
{
    (void)state;
    for (int seed = 0; seed < CASES; seed++) {
        tk_graph graph = random_layer(seed, seed % 2), read = {0};
        graph.notes = (tk_notes){2, (const char *[]){"elephant", "not one"}, true, TK_FIT_CROP, true, -8, 8};
        size_t size, size_again;
        const void *file = int8_file(&graph, 1, &size);
        TK_CHECK(tk_tflite_parse(file, size, &read, &error), "seed %d: %s", seed, error.message);
        assert_string_equal(read.notes.labels[1], "not one");
        const void *again = tk_tflite_serialize(&read.pool, &read, &size_again);
        assert_int_equal(size, size_again);
        assert_memory_equal(file, again, size);
        tk_graph_free(&read);
        tk_graph_free(&graph);
    }
}

static void the_range_before_mish_leaves_out_its_flat_side(void **state)
{
    (void)state;
    tk_graph graph = random_layer(1, true);
    const tk_range *ranges =
        tk_calibrate(&tk_test_pool, &graph, &(tk_samples){64, fill_noise, &graph, 1}, &error);
    TK_CHECK(ranges, "%s", error.message);
    tk_range before = ranges[graph.ops->outputs[0]];
    TK_CHECK(before.low < -2 && before.low > -0.6f * before.high, "%g to %g", before.low, before.high);
    tk_graph_free(&graph);
}

static void float16_weights_are_the_nearest(void **state)
{
    (void)state;
    const float given[] = {1, -2, 65504, 0x1p-24f, 0x1p-26f, 1 + 0x1p-11f, 1 + 0x3p-11f, 2 - 0x1p-12f};
    const uint16_t expected[] = {0x3c00, 0xc000, 0x7bff, 0x0001, 0x0000, 0x3c00, 0x3c02, 0x4000};
    tk_graph graph = {0};
    int inputs[2] = {add_input(&graph, TK_SHAPE(1, 8))};
    inputs[1] = tk_graph_add_constant(&graph, "weights", TK_FLOAT32, TK_SHAPE(1, 8), given);
    tk_graph_add_output(&graph, tk_graph_add_tensor(&graph, "output", TK_FLOAT32, TK_SHAPE(1, 1)));
    tk_graph_add_op(&graph, TK_OP_FULLY_CONNECTED, 2, inputs, 1, graph.outputs);
    const tk_graph *small = tk_store_weights(&tk_test_pool, &graph, TK_FLOAT16);
    assert_memory_equal(tk_op_input(small, small->ops, 0)->data, expected, sizeof expected);
    tk_graph_free(&graph);
}

static void onnx_comes_back_and_damage_is_survived(void **state)
{
    (void)state;
    const char *path = tk_test_scratch("layer.onnx");
    tk_random random = {5};
    int refused = 0;
    for (int seed = 0; seed < CASES; seed++) {
        tk_graph graph = random_layer(seed, true), read = {0};
        TK_CHECK(tk_onnx_write(path, &graph, &error) &&
                     tk_graph_load(path, (tk_onnx_reading){TK_PORTS_NHWC}, &read, &error),
                 "%s", error.message);
        assert_int_equal(read.op_count, graph.op_count);
        /* A group for each channel comes back as depthwise, whose kernel adds in another order. */
        const float *got = run_float(&read), *expected = run_float(&graph);
        for (size_t i = 0; i < size_of(&graph, graph.outputs[0]); i++)
            TK_CHECK(fabsf(got[i] - expected[i]) <= 1e-5f * (1 + fabsf(expected[i])), "seed %d: %g, not %g",
                     seed, got[i], expected[i]);
        size_t size;
        uint8_t *file = tk_file_read(&graph.pool, path, 1 << 20, &size, &error);
        TK_CHECK(file, "%s", error.message);
        for (int i = 0; i < 50; i++) {
            uint8_t *damaged = tk_pool_copy(&graph.pool, file, size);
            damaged[tk_random_below(&random, (int)size)] ^= 1 << tk_random_below(&random, 8);
            tk_graph_free(&read);
            refused += !tk_graph_parse(damaged, size, &(tk_onnx_reading){TK_PORTS_NHWC}, &read, &error);
        }
        tk_graph_free(&read);
        tk_graph_free(&graph);
    }
    assert_in_range(refused, CASES, 49 * CASES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float_layers_match_their_formulas),
        cmocka_unit_test(threads_do_not_change_the_model),
        cmocka_unit_test(a_file_that_is_read_and_written_again_is_the_same),
        cmocka_unit_test(the_range_before_mish_leaves_out_its_flat_side),
        cmocka_unit_test(float16_weights_are_the_nearest),
        cmocka_unit_test(onnx_comes_back_and_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
