#include "train/blocks.h"

#include "base/numbers.h"

int tk_round_channels(double channels, int step)
{
    int rounded = TK_MAX(step, (int)(channels + step / 2.0) / step * step);
    return rounded < 0.9 * channels ? rounded + step : rounded;
}

static int pointwise(tk_builder *builder, int input, int channels, tk_activation activation)
{
    return tk_build_filter(builder, TK_OP_CONV_2D, input, &(tk_arch_block){channels, 1, 1, 1}, activation);
}

static int depthwise(tk_builder *builder, int input, const tk_arch_block *kernel, int stride,
                     tk_activation activation)
{
    return tk_build_filter(builder, TK_OP_DEPTHWISE_CONV_2D, input,
                           &(tk_arch_block){0, kernel->height, kernel->width, stride}, activation);
}

static int slice(tk_builder *builder, int input, int first, int count)
{
    if (count == tk_builder_channels(builder, input))
        return input;
    return tk_build_slice(builder, input, first, count);
}

void tk_block_conv(tk_builder *builder, const tk_arch_block *block)
{
    tk_build_filter(builder, TK_OP_CONV_2D, builder->last, block, block->activation);
}

void tk_block_depthwise(tk_builder *builder, const tk_arch_block *block)
{
    depthwise(builder, builder->last, block, block->stride, block->activation);
}

void tk_block_separable(tk_builder *builder, const tk_arch_block *block)
{
    tk_block_depthwise(builder, block);
    pointwise(builder, builder->last, block->channels, TK_LINEAR);
}

/* Adds the block's input `x` to its result, if they have one shape. */
static void add_identity(tk_builder *builder, const tk_arch_block *block, int x)
{
    if (block->stride == 1 && tk_builder_channels(builder, x) == block->channels)
        tk_build_join(builder, TK_OP_ADD, builder->last, x);
}

void tk_block_residual(tk_builder *builder, const tk_arch_block *block)
{
    int x = builder->last;
    tk_arch_block second = *block;
    second.stride = 1;
    tk_block_conv(builder, block);
    tk_block_conv(builder, &second);
    add_identity(builder, block, x);
}

void tk_block_inverted_residual(tk_builder *builder, const tk_arch_block *block)
{
    int x = builder->last, inputs = tk_builder_channels(builder, x);
    if (block->factor > 1)
        pointwise(builder, x, inputs * block->factor, block->activation);
    tk_block_separable(builder, block);
    add_identity(builder, block, x);
}

static bool suits_harmonious(const tk_shape *input, const tk_arch_block *block, tk_error *error)
{
    if (block->stride > 2)
        return tk_fail(error, "this block's stride must be 1 or 2");
    if (input->dims[1] % 2 || input->dims[2] % 2)
        return tk_fail(error,
                       "this block halves its input, which must have even sides, not %dx%d; "
                       "try an input whose sides are multiples of 32",
                       input->dims[1], input->dims[2]);
    if (block->channels < 2 || block->channels > 2 * input->dims[3])
        return tk_fail(error, "this block's channels must be from 2 to twice its input's %d", input->dims[3]);
    return true;
}

/* Half of the output is computed at half resolution, and the other half is copied from the input. */
void tk_block_harmonious(tk_builder *builder, const tk_arch_block *block)
{
    int x = builder->last, inputs = tk_builder_channels(builder, x);
    int computed = block->channels / 2, copied = block->channels - computed;
    if (!builder->failed && !tk_builder_is_flat(builder, x) &&
        !suits_harmonious(tk_builder_shape(builder, x), block, builder->error))
        builder->failed = true;
    int y = depthwise(builder, x, block, 2, TK_LINEAR);
    y = pointwise(builder, y, inputs * block->factor, block->activation);
    y = depthwise(builder, y, &(tk_arch_block){0, 3, 3}, 1, block->activation);
    y = pointwise(builder, y, computed, TK_LINEAR);
    if (block->stride == 1) {
        y = tk_build_upsample(builder, y);
        y = depthwise(builder, tk_build_join(builder, TK_OP_ADD, slice(builder, x, 0, computed), y), block, 1,
                      TK_LINEAR);
    }
    int kept = slice(builder, x, inputs - copied, copied);
    if (block->stride == 2)
        kept = tk_build_pool(builder, TK_OP_AVERAGE_POOL_2D, kept, &(tk_arch_block){0, 2, 2, 2});
    tk_build_join(builder, TK_OP_CONCATENATION, kept, y);
}

static void add_shortcut(tk_builder *builder, const tk_arch_block *block, int x)
{
    int y = builder->last;
    if (block->stride > 1 || !block->shortcut)
        return;
    if (tk_builder_channels(builder, x) != block->channels)
        x = pointwise(builder, x, block->channels, TK_LINEAR);
    tk_build_join(builder, TK_OP_ADD, y, x);
}

void tk_block_derived_harmonious(tk_builder *builder, const tk_arch_block *block)
{
    int x = builder->last;
    tk_block_harmonious(builder, block);
    add_shortcut(builder, block, x);
}

/* MobileNeXt's sandglass, in which the factor divides. */
void tk_block_flipped_residual(tk_builder *builder, const tk_arch_block *block)
{
    int x = builder->last, inputs = tk_builder_channels(builder, x), waist = inputs / block->factor;
    int sixth = TK_CEIL_DIV(block->channels, 6);
    if (waist < sixth)
        waist = tk_round_channels(sixth, 16);
    bool full = block->full || block->factor == 2 || inputs == block->channels;
    int y = full ? depthwise(builder, x, block, 1, block->activation) : x;
    y = pointwise(builder, pointwise(builder, y, waist, TK_LINEAR), block->channels, block->activation);
    if (full || block->stride > 1)
        depthwise(builder, y, block, block->stride, TK_LINEAR);
    add_shortcut(builder, block, x);
}

void tk_block_max_pool(tk_builder *builder, const tk_arch_block *block)
{
    tk_build_pool(builder, TK_OP_MAX_POOL_2D, builder->last, block);
}

void tk_block_average_pool(tk_builder *builder, const tk_arch_block *block)
{
    tk_build_pool(builder, TK_OP_AVERAGE_POOL_2D, builder->last, block);
}

void tk_block_dense(tk_builder *builder, const tk_arch_block *block)
{
    if (!tk_builder_is_flat(builder, builder->last))
        tk_build_features(builder, TK_OP_RESHAPE, builder->last);
    pointwise(builder, builder->last, block->channels, block->activation);
}
