/* Graphs that no architecture file builds, as model files bring them: each against the engine, and its
 * gradients against differences of the loss. */
#include "base/numbers.h"
#include "tests/support/testing.h"
#include "train/arch.h"
#include "train/deploy.h"
#include "train/learner.h"
#include "train/pretrained.h"

enum { CLASSES = 3, PICTURES = 18, CHANNELS = 4 };

static tk_graph *graph;
static tk_random numbers;

static tk_shape shape_of(int tensor)
{
    return graph->tensors[tensor].shape;
}

static int floats(tk_shape shape, float low, float high)
{
    float *values = TK_NEW(&graph->pool, float, tk_shape_elements(&shape));
    for (size_t i = 0; i < tk_shape_elements(&shape); i++)
        values[i] = tk_random_between(&numbers, low, high);
    return tk_graph_add_constant(graph, "floats", TK_FLOAT32, shape, values);
}

static int integers(tk_shape shape, const int32_t *values)
{
    return tk_graph_add_constant(graph, "integers", TK_INT32, shape, values);
}

#define LIST(...) integers(TK_SHAPE(sizeof((int32_t[]){__VA_ARGS__}) / 4), (int32_t[]){__VA_ARGS__})
#define NUMBER(value) floats(TK_SHAPE(1), value, value)
#define WITH(...) ((tk_op_options){__VA_ARGS__})
#define OP(kind, options, ...) \
    add_op(TK_OP_##kind, options, sizeof((int[]){__VA_ARGS__}) / sizeof(int), (int[]){__VA_ARGS__})
#define PLAIN WITH(0)

static int add_op(tk_op_kind kind, tk_op_options options, int count, const int *inputs)
{
    int32_t *ones[] = {&options.stride_h, &options.stride_w, &options.dilation_h, &options.dilation_w,
                       &options.depth_multiplier};
    for (int i = 0; i < TK_COUNT(ones); i++)
        *ones[i] = TK_MAX(*ones[i], 1);
    options.beta = 1;
    int outputs[2], output_count = kind == TK_OP_SPLIT ? 2 : 1;
    for (int i = 0; i < output_count; i++)
        outputs[i] = tk_graph_add_tensor(graph, "values", TK_FLOAT32, (tk_shape){0});
    tk_op *op = tk_graph_add_op(graph, kind, count, inputs, output_count, outputs);
    op->options = options;
    tk_error error;
    TK_CHECK(tk_op_infer_shapes(graph, op, &error), "%s: %s", tk_op_name(op), error.message);
    return outputs[0];
}

static int convolve(int x, int side, int depth, tk_op_options options)
{
    int kernel = floats(TK_SHAPE(CHANNELS, side, side, depth), -0.4f, 0.4f);
    return OP(CONV_2D, options, x, kernel, floats(TK_SHAPE(CHANNELS), -0.2f, 0.2f));
}

static int transposed(int x, int height, int width, int rows, int columns, tk_op_options options)
{
    int sizes = LIST(1, rows, columns, 5), kernel = floats(TK_SHAPE(5, height, width, CHANNELS), -0.4f, 0.4f);
    return OP(TRANSPOSE_CONV, options, sizes, kernel, x, floats(TK_SHAPE(5), -0.2f, 0.2f));
}

enum { CASES = 19, FIRST_FROZEN_CASE = 16 };

/* x is 6x8xCHANNELS. */
static int add_case(int number, int x)
{
    const tk_op_options valid = WITH(.padding = TK_PADDING_VALID);
    int y;
    switch (number) {
    case 0: /* squeeze and excite */
        y = convolve(OP(MEAN, WITH(.keep_dims = 1), x, LIST(1, 2)), 1, CHANNELS, PLAIN);
        return OP(MUL, PLAIN, OP(HARD_SWISH, PLAIN, x), OP(LOGISTIC, PLAIN, y));
    case 1: return OP(ADD, WITH(.activation = TK_FUSED_RELU), x, convolve(x, 3, CHANNELS, PLAIN));
    case 2: return OP(MEAN, PLAIN, OP(TRANSPOSE, PLAIN, x, LIST(0, 3, 1, 2)), LIST(3));
    case 3: return OP(RESIZE_BILINEAR, WITH(.half_pixel_centers = 1), x, LIST(9, 5));
    case 4: return convolve(x, 3, CHANNELS, WITH(.dilation_h = 2, .stride_w = 3));
    case 5:
        return OP(DEPTHWISE_CONV_2D, WITH(.depth_multiplier = 2), x,
                  floats(TK_SHAPE(1, 3, 3, 2 * CHANNELS), -0.5f, 0.5f));
    case 6:
        y = OP(AVERAGE_POOL_2D, WITH(.filter_h = 3, .filter_w = 3), x);
        return OP(MAX_POOL_2D, WITH(.filter_h = 3, .filter_w = 2, .stride_h = 2), y);
    case 7:
        y = OP(SPLIT, WITH(.count = 2), integers((tk_shape){0}, (int32_t[]){3}), x);
        return OP(CONCATENATION, WITH(.axis = 1), y + 1, OP(TANH, PLAIN, y), y + 1);
    case 8:
        y = OP(DIV, PLAIN, OP(SUB, PLAIN, floats(TK_SHAPE(CHANNELS), 0, 1), x),
               OP(EXP, PLAIN, OP(SIN, PLAIN, x)));
        return OP(SUB, PLAIN, y, OP(MEAN, WITH(.keep_dims = 1), y, LIST(3)));
    case 9: return OP(MINIMUM, PLAIN, OP(MAXIMUM, PLAIN, x, NUMBER(-0.1f)), NUMBER(0.4f));
    case 10:
        return convolve(OP(PAD, PLAIN, x, integers(TK_SHAPE(4, 2), (int32_t[]){0, 0, 3, 0, 1, 2, 0, 0})), 2,
                        CHANNELS, valid);
    case 11: return transposed(x, 3, 3, 12, 16, WITH(.stride_h = 2, .stride_w = 2));
    case 12: return transposed(x, 2, 4, 17, 11, WITH(.padding = TK_PADDING_VALID, .stride_h = 3));
    case 13:
        y = transposed(x, 1, 4, 12, 16, WITH(.stride_h = 2, .stride_w = 2, .activation = TK_FUSED_RELU));
        return OP(MAX_POOL_2D, WITH(.filter_h = 2, .filter_w = 2, .stride_h = 2, .stride_w = 2), y);
    case 14:
        return OP(ELU, PLAIN,
                  OP(PAD, PLAIN, x, integers(TK_SHAPE(4, 2), (int32_t[]){0, 0, 0, 1, 0, 0, 2, 1})));
    case 15: return OP(SUM, PLAIN, OP(PRELU, PLAIN, x, floats(TK_SHAPE(1, 1, CHANNELS), 0, 0.5f)), LIST(2));
    case 17:
        y = OP(GREATER, PLAIN, x, NUMBER(0.1f));
        graph->tensors[y].type = TK_BOOL;
        return OP(SELECT_V2, PLAIN, y, x, OP(MUL, PLAIN, x, x));
    case 16: return convolve(convolve(x, 3, CHANNELS / 2, PLAIN), 1, CHANNELS, PLAIN); /* in groups */
    default: return OP(SOFTMAX, PLAIN, x);
    }
}

static void build_case(int number, tk_graph *into)
{
    graph = into;
    numbers = tk_random_stream(4, (uint64_t)number);
    int x = tk_graph_add_tensor(graph, "picture", TK_FLOAT32,
                                number % 2 ? TK_SHAPE(1, 6, 8, 1) : TK_SHAPE(1, 6, 8));
    tk_graph_add_input(graph, x);
    if (number % 2 == 0)
        x = OP(RESHAPE, PLAIN, x, LIST(1, 6, 8, 1));
    x = add_case(number, convolve(x, 3, 1, PLAIN));
    tk_shape shape = shape_of(x);
    int kernel = floats(TK_SHAPE(CLASSES, (int32_t)tk_shape_elements(&shape)), -0.2f, 0.2f);
    tk_graph_add_output(graph, OP(SOFTMAX, PLAIN, OP(FULLY_CONNECTED, PLAIN, x, kernel)));
}

typedef struct {
    const float *images;
    size_t size;
    int classes;
} pictures;

static void fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    (void)worker;
    const pictures *from = context;
    memcpy(minibatch->images, from->images + first * from->size, count * from->size * sizeof(float));
    for (int i = 0; i < count * from->classes; i++)
        minibatch->targets[i] = (float)((first + i / from->classes) % from->classes == i % from->classes);
    for (int i = 0; minibatch->truths && i < count; i++) {
        float at = (float)(first + i) / (2 * PICTURES);
        const tk_box subject = {at, 0.2f, at + 0.45f, 0.9f, 1, i % 2}, ignored = {0, 0, 0.2f, 0.2f};
        minibatch->truths[i] = (tk_truth){{i % 3, {subject, ignored}}, i % 4 - 1};
    }
}

static pictures draw_pictures(size_t size, int classes)
{
    float *images = TK_NEW(&tk_test_pool, float, PICTURES *size);
    for (size_t i = 0; i < PICTURES * size; i++)
        images[i] = tk_random_between(&numbers, 0, 1);
    return (pictures){images, size, classes};
}

/* Takes over the graph. */
static void assert_engine_agrees(tk_learner *learner, pictures *data, tk_graph *model, const char *name)
{
    size_t values = learner->trainable->output_values;
    float *scores = TK_NEW(&tk_test_pool, float, (PICTURES + 1) * values),
          *expected = scores + PICTURES * values;
    float *input = TK_NEW(&tk_test_pool, float, data->size);
    tk_learner_predict(learner, learner->weights, &(tk_source){fill, data}, PICTURES, scores);
    tk_error error;
    const tk_model *runner = tk_model_from_graph(&tk_test_pool, model, 0, &error);
    TK_CHECK(runner, "%s: %s", name, error.message);
    void *workspace = tk_pool_alloc(&tk_test_pool, tk_model_describe(runner)->workspace_bytes, 1);
    for (size_t n = 0; n < PICTURES; n++) {
        for (size_t i = 0; i < data->size; i++)
            input[i] = data->images[n * data->size + i] * 255 / 128 - 1;
        tk_model_run(runner, input, expected, workspace);
        for (size_t i = 0; i < values; i++)
            TK_CHECK(fabsf(scores[n * values + i] - expected[i]) < 2e-4f, "%s gives %g, not %g", name,
                     scores[n * values + i], expected[i]);
    }
}

/* Slot by slot, so that a small layer's mistake cannot hide behind a large one. */
static void assert_gradients_are_slopes(tk_learner *learner, pictures *data, const char *name)
{
    const tk_trainable *trainable = learner->trainable;
    tk_source source = {fill, data};
    size_t bytes = trainable->weight_count * sizeof(float);
    float *start = tk_pool_copy(&tk_test_pool, learner->weights, bytes);
    float *gradients = tk_pool_copy(
        &tk_test_pool, tk_learner_gradients(learner, &source, 0, PICTURES, &(tk_tally){0}), bytes);
    for (const tk_slot *slot = trainable->slots; slot < trainable->slots + trainable->slot_count; slot++) {
        double squares = 0;
        for (size_t i = slot->start; i < slot->start + slot->count; i++)
            squares += gradients[i] * gradients[i];
        TK_CHECK((squares == 0) == (slot->layer < trainable->frozen), "%s, layer %d", name, slot->layer);
        if (squares == 0 || slot->role != TK_ROLE_KERNEL)
            continue;
        double step = 2e-3 / sqrt(squares);
        tk_tally tallies[2];
        for (int side = 0; side < 2; side++) {
            for (size_t i = slot->start; i < slot->start + slot->count; i++)
                learner->weights[i] = start[i] + (float)((side ? step : -step) * gradients[i]);
            tk_learner_gradients(learner, &source, 0, PICTURES, &tallies[side]);
        }
        memcpy(learner->weights, start, bytes);
        double slope = (tallies[1].loss - tallies[0].loss) / PICTURES / (2 * step);
        TK_CHECK(fabs(slope / squares - 1) < 0.02, "%s, layer %d: slope %g, not %g", name, slot->layer, slope,
                 squares);
    }
}

static tk_learner *open_learner(const tk_trainable *trainable, const tk_backend *backend)
{
    tk_train_options options = tk_train_defaults();
    options.threads = 1;
    return tk_learner_open(&tk_test_pool, trainable, backend, &options);
}

static void model_files_train_as_they_run(void **state)
{
    (void)state;
    const tk_backend *backends[4];
    tk_backends_usable(backends);
    for (int number = 0; number < CASES; number++) {
        const char *name = tk_pool_printf(&tk_test_pool, "case %d", number);
        tk_pretrained model = {tk_trainable_new(&tk_test_pool)};
        tk_error error;
        build_case(number, &model.trainable->graph);
        TK_CHECK(tk_pretrained_prepare(&model, &error), "%s: %s", name, error.message);
        TK_CHECK((model.trainable->frozen > 1) == (number >= FIRST_FROZEN_CASE), "%s", name);
        for (int b = 0; backends[b]; b++) {
            tk_learner *learner = open_learner(model.trainable, backends[b]);
            memcpy(learner->weights, model.weights, model.trainable->weight_count * sizeof(float));
            tk_graph *original = tk_graph_new(&tk_test_pool);
            build_case(number, original);
            pictures data = draw_pictures(6 * 8, CLASSES);
            assert_engine_agrees(learner, &data, original, name);
            tk_graph *deployed =
                tk_trainable_deploy(&tk_test_pool, model.trainable, model.weights, &(tk_notes){0}, NULL);
            assert_engine_agrees(learner, &data, deployed, name);
            assert_gradients_are_slopes(learner, &data, name);
        }
    }
}

static void a_detector_has_the_gradient_of_its_losses(void **state)
{
    (void)state;
    tk_train_options options = tk_train_defaults();
    options.arch_text = "input 12x16x1\nnorm none\nactivation swish\nconv c=6 s=2\nconv c=6 "
                        "s=2\nupsample\nboxes\nconv c=5\nhead";
    tk_error error;
    const tk_trainable *trainable =
        tk_arch_build(&tk_test_pool, &(tk_arch_request){&options, CLASSES}, &error);
    TK_CHECK(trainable, "%s", error.message);
    tk_learner *learner = open_learner(trainable, tk_backend_choose());
    for (size_t i = 0; i < trainable->weight_count; i++)
        learner->weights[i] += tk_random_between(&numbers, -0.5f, 0.5f);
    pictures data = draw_pictures(12 * 16, CLASSES);
    tk_graph *deployed =
        tk_trainable_deploy(&tk_test_pool, trainable, learner->weights, &(tk_notes){0}, NULL);
    assert_true(deployed->notes.grid_rows == 6 && deployed->notes.grid_columns == 8);
    assert_engine_agrees(learner, &data, deployed, "the detector");
    assert_gradients_are_slopes(learner, &data, "the detector");
}

/* Every layer has a gradient, and all but the new classifier starts with the file's weights. */
static void assert_starts_as_its_file(const char *path)
{
    tk_error error;
    tk_train_options options = tk_train_defaults();
    options.init = path;
    tk_pretrained base = {0};
    const tk_trainable *trainable = tk_train_graph(&tk_test_pool, &options, 2, &base, &error);
    TK_CHECK(trainable, "%s", error.message);
    assert_int_equal(trainable->frozen, 1);
    tk_learner *learner = open_learner(trainable, tk_backend_choose());
    int first_new = tk_pretrained_transfer(&base, trainable, &(tk_notes){2, (const char *[]){"a", "b"}},
                                           learner->weights);
    assert_int_equal(first_new, trainable->layer_count - 1);
    assert_memory_equal(learner->weights, base.weights, trainable->layers[first_new].kernel * sizeof(float));
    if (strstr(path, "clip10"))
        assert_true(trainable->layers[1].activation == TK_CLIP && trainable->layers[1].low == 0 &&
                    trainable->layers[1].high == 10);
}

static void public_classifiers_can_be_fine_tuned(void **state)
{
    (void)state;
    static const char *const names[] = {"models/mlperf_resnet.tflite",
                                        "models/mobilenet_v2_035.tflite",
                                        "models/mcunet_vww_pytorch.tflite",
                                        "models/micronets_vww2_gray.tflite",
                                        "models/malaria_cnn_tf220.tflite",
                                        "models/onnx/hbonext_v12.onnx",
                                        "cases/onnx/clip10.onnx"};
    for (int i = 0; i < TK_COUNT(names); i++)
        assert_starts_as_its_file(tk_test_shared(names[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(model_files_train_as_they_run),
                                       cmocka_unit_test(a_detector_has_the_gradient_of_its_losses),
                                       cmocka_unit_test(public_classifiers_can_be_fine_tuned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
