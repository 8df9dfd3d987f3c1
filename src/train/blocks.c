#include "train/blocks.h"

#include "base/numbers.h"

/* A model file has its norms folded into biases. The layers that will take its weights must have biases too.
 */
static bool base_has_bias_here(const tk_builder *builder, const tk_layer_spec *spec)
{
    const tk_network *base = builder->base, *network = builder->network;
    if (!base || network->layer_count == 0 || network->layer_count >= base->layer_count)
        return false;
    for (int i = 1; i < network->layer_count; i++)
        if (!tk_layer_specs_alike(&base->layers[i].spec, &network->layers[i].spec))
            return false;
    const tk_layer_spec *old = &base->layers[network->layer_count].spec;
    return !old->norm && tk_layer_specs_alike(old, spec);
}

int tk_builder_add(tk_builder *builder, tk_layer_spec spec)
{
    spec.norm = spec.norm && !base_has_bias_here(builder, &spec);
    int index = builder->failed ? -1 : tk_network_add(builder->pool, builder->network, spec, builder->error);
    if (index < 0) {
        builder->failed = true;
        return 0;
    }
    builder->network->layers[index].line = builder->line;
    return index;
}

int tk_round_channels(double channels, int step)
{
    int rounded = TK_MAX(step, (int)(channels + step / 2.0) / step * step);
    return rounded < 0.9 * channels ? rounded + step : rounded;
}

static int channels_of(const tk_builder *builder, int layer)
{
    return builder->network->layers[layer].channels;
}

static int filter(tk_builder *builder, tk_layer_kind kind, int input, const tk_block *block,
                  tk_activation activation)
{
    return tk_builder_add(builder,
                          (tk_layer_spec){kind, input, 0, block->channels, block->height, block->width,
                                          block->stride, builder->edge, builder->norm, activation});
}

static int pointwise(tk_builder *builder, int input, int channels, tk_activation activation)
{
    return filter(builder, TK_LAYER_CONV, input, &(tk_block){channels, 1, 1, 1}, activation);
}

static int depthwise(tk_builder *builder, int input, const tk_block *kernel, int stride,
                     tk_activation activation)
{
    return filter(builder, TK_LAYER_DEPTHWISE, input, &(tk_block){0, kernel->height, kernel->width, stride},
                  activation);
}

static int join(tk_builder *builder, tk_layer_kind kind, int first, int second)
{
    return tk_builder_add(builder, (tk_layer_spec){kind, first, second});
}

static int slice(tk_builder *builder, int input, int first, int count)
{
    if (count == channels_of(builder, input))
        return input;
    return tk_builder_add(builder,
                          (tk_layer_spec){TK_LAYER_SLICE, input, .channels = count, .first_channel = first});
}

static int window(tk_builder *builder, tk_layer_kind kind, int input, const tk_block *block)
{
    return tk_builder_add(builder,
                          (tk_layer_spec){kind, input, 0, 0, block->height, block->width, block->stride});
}

void tk_block_conv(tk_builder *builder, const tk_block *block)
{
    filter(builder, TK_LAYER_CONV, tk_builder_last(builder), block, builder->activation);
}

void tk_block_depthwise(tk_builder *builder, const tk_block *block)
{
    depthwise(builder, tk_builder_last(builder), block, block->stride, builder->activation);
}

void tk_block_separable(tk_builder *builder, const tk_block *block)
{
    tk_block_depthwise(builder, block);
    pointwise(builder, tk_builder_last(builder), block->channels, TK_LINEAR);
}

void tk_block_inverted_residual(tk_builder *builder, const tk_block *block)
{
    int x = tk_builder_last(builder), inputs = channels_of(builder, x);
    if (block->factor > 1)
        pointwise(builder, x, inputs * block->factor, builder->activation);
    tk_block_separable(builder, block);
    if (block->stride == 1 && inputs == block->channels)
        join(builder, TK_LAYER_ADD, tk_builder_last(builder), x);
}

static bool suits_harmonious(const tk_layer *input, const tk_block *block, tk_error *error)
{
    if (block->stride > 2)
        return tk_fail(error, "this block's stride must be 1 or 2");
    if (input->height % 2 || input->width % 2)
        return tk_fail(error,
                       "this block halves its input, which must have even sides, not %dx%d; "
                       "try an input whose sides are multiples of 32",
                       input->height, input->width);
    if (block->channels < 2 || block->channels > 2 * input->channels)
        return tk_fail(error, "this block's channels must be from 2 to twice its input's %d",
                       input->channels);
    return true;
}

/* Half of the output is computed at half resolution, and the other half is copied from the input. */
void tk_block_harmonious(tk_builder *builder, const tk_block *block)
{
    int x = tk_builder_last(builder), inputs = channels_of(builder, x);
    int computed = block->channels / 2, copied = block->channels - computed;
    if (!suits_harmonious(&builder->network->layers[x], block, builder->error))
        builder->failed = true;
    int y = depthwise(builder, x, block, 2, TK_LINEAR);
    y = pointwise(builder, y, inputs * block->factor, builder->activation);
    y = depthwise(builder, y, &(tk_block){0, 3, 3}, 1, builder->activation);
    y = pointwise(builder, y, computed, TK_LINEAR);
    if (block->stride == 1) {
        y = tk_builder_add(builder, (tk_layer_spec){TK_LAYER_UPSAMPLE, y});
        y = depthwise(builder, join(builder, TK_LAYER_ADD, slice(builder, x, 0, computed), y), block, 1,
                      TK_LINEAR);
    }
    int kept = slice(builder, x, inputs - copied, copied);
    if (block->stride == 2)
        kept = window(builder, TK_LAYER_AVERAGE_POOL, kept, &(tk_block){0, 2, 2, 2});
    join(builder, TK_LAYER_CONCAT, kept, y);
}

static void add_shortcut(tk_builder *builder, const tk_block *block, int x)
{
    int y = tk_builder_last(builder);
    if (block->stride > 1 || !block->shortcut)
        return;
    if (channels_of(builder, x) != block->channels)
        x = pointwise(builder, x, block->channels, TK_LINEAR);
    join(builder, TK_LAYER_ADD, y, x);
}

void tk_block_derived_harmonious(tk_builder *builder, const tk_block *block)
{
    int x = tk_builder_last(builder);
    tk_block_harmonious(builder, block);
    add_shortcut(builder, block, x);
}

/* MobileNeXt's sandglass, in which the factor divides. */
void tk_block_flipped_residual(tk_builder *builder, const tk_block *block)
{
    int x = tk_builder_last(builder), inputs = channels_of(builder, x), waist = inputs / block->factor;
    int sixth = TK_CEIL_DIV(block->channels, 6);
    if (waist < sixth)
        waist = tk_round_channels(sixth, 16);
    bool full = block->full || block->factor == 2 || inputs == block->channels;
    int y = full ? depthwise(builder, x, block, 1, builder->activation) : x;
    y = pointwise(builder, pointwise(builder, y, waist, TK_LINEAR), block->channels, builder->activation);
    if (full || block->stride > 1)
        depthwise(builder, y, block, block->stride, TK_LINEAR);
    add_shortcut(builder, block, x);
}

void tk_block_max_pool(tk_builder *builder, const tk_block *block)
{
    window(builder, TK_LAYER_MAX_POOL, tk_builder_last(builder), block);
}

void tk_block_average_pool(tk_builder *builder, const tk_block *block)
{
    window(builder, TK_LAYER_AVERAGE_POOL, tk_builder_last(builder), block);
}

static void make_flat(tk_builder *builder, tk_layer_kind kind)
{
    if (!tk_network_output(builder->network)->flat)
        tk_builder_add(builder, (tk_layer_spec){kind, tk_builder_last(builder)});
}

void tk_block_dense(tk_builder *builder, const tk_block *block)
{
    make_flat(builder, TK_LAYER_FLATTEN);
    pointwise(builder, tk_builder_last(builder), block->channels, builder->activation);
}

void tk_block_dropout(tk_builder *builder, const tk_block *block)
{
    tk_builder_add(builder, (tk_layer_spec){TK_LAYER_DROPOUT, tk_builder_last(builder),
                                            .dropout_permille = (int)lrintf(block->dropout * 1000)});
}

void tk_block_head(tk_builder *builder, const tk_block *block)
{
    make_flat(builder, TK_LAYER_GLOBAL_MEAN);
    if (block->dropout > 0)
        tk_block_dropout(builder, block);
    builder->norm = false;
    pointwise(builder, tk_builder_last(builder), block->channels, TK_LINEAR);
}
