/* Version 1 of the checkpoint lists layers where later ones hold a graph. */
#include "train/builder.h"
#include "train/checkpoint.h"

#include <string.h>

enum {
    INPUT,
    CONV,
    DEPTHWISE,
    MAX_POOL,
    AVERAGE_POOL,
    GLOBAL_MAX,
    GLOBAL_MEAN,
    FLATTEN,
    DROPOUT,
    ADD,
    SLICE,
    CONCAT,
    UPSAMPLE
};

typedef struct {
    int32_t kind, input, other, channels, height, width, stride, edge, norm, activation, first_channel,
        dropout_permille;
} record;

/* Returns TK_NO_TENSOR for a kind that version 1 did not have. */
static int add_record(tk_builder *builder, const record *layer, int input, int other)
{
    tk_arch_block block = {layer->channels, layer->height, layer->width, layer->stride};
    builder->edge = layer->edge, builder->norm = layer->norm;
    switch (layer->kind) {
    case INPUT: return tk_build_input(builder, layer->height, layer->width, layer->channels, layer->norm);
    case CONV: return tk_build_filter(builder, TK_OP_CONV_2D, input, &block, layer->activation);
    case DEPTHWISE:
        return tk_build_filter(builder, TK_OP_DEPTHWISE_CONV_2D, input, &block, layer->activation);
    case MAX_POOL: return tk_build_pool(builder, TK_OP_MAX_POOL_2D, input, &block);
    case AVERAGE_POOL: return tk_build_pool(builder, TK_OP_AVERAGE_POOL_2D, input, &block);
    case GLOBAL_MAX: return tk_build_features(builder, TK_OP_REDUCE_MAX, input);
    case GLOBAL_MEAN: return tk_build_features(builder, TK_OP_MEAN, input);
    case FLATTEN: return tk_build_features(builder, TK_OP_RESHAPE, input);
    case DROPOUT: return tk_build_dropout(builder, input, (float)layer->dropout_permille / 1000);
    case ADD: return tk_build_join(builder, TK_OP_ADD, input, other);
    case SLICE: return tk_build_slice(builder, input, layer->first_channel, layer->channels);
    case CONCAT: return tk_build_join(builder, TK_OP_CONCATENATION, input, other);
    case UPSAMPLE: return tk_build_upsample(builder, input);
    default: return TK_NO_TENSOR;
    }
}

bool tk_checkpoint_v1_graph(const void *records, size_t size, tk_graph *graph, tk_error *error)
{
    uint32_t count = (uint32_t)(size / sizeof(record));
    int *tensors = TK_NEW(&graph->pool, int, count + 1);
    tk_builder builder = {graph, error};
    for (uint32_t i = 0; i < count && !builder.failed; i++) {
        record layer;
        memcpy(&layer, (const char *)records + i * sizeof layer, sizeof layer);
        uint32_t last = i ? i - 1 : 0;
        if ((layer.kind == INPUT) != (i == 0) || (uint32_t)layer.input > last ||
            (uint32_t)layer.other > last ||
            (tensors[i] = add_record(&builder, &layer, tensors[layer.input], tensors[layer.other])) ==
                TK_NO_TENSOR)
            return tk_fail(error, "its layer %u is damaged", i);
    }
    if (count == 0)
        return tk_fail(error, "it lacks its network");
    tk_graph_add_output(graph, builder.last);
    return !builder.failed;
}
