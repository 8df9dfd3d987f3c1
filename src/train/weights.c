#include "train/weights.h"

#include "base/random.h"

#define OUTPUT_DEVIATION 0.01f /* so that all classes start equally likely */
#define HEAT_BIAS (-4.0f)      /* few cells hold a centre, and the rest would swamp the first steps */

/* He's rule. Before a norm, where only the size of later steps depends on it, it counts outputs as HBONet
 * does. */
static float kernel_deviation(const tk_layer *layer, const tk_slot *slot)
{
    if (layer->gives_logits)
        return OUTPUT_DEVIATION;
    if (layer->norm)
        return sqrtf(2.0f / (float)(tk_layer_taps(layer) * slot->rows));
    return sqrtf((layer->activation == TK_LINEAR ? 1.0f : 2.0f) / (float)slot->columns);
}

static float neutral_value(tk_slot_role role)
{
    return (float)(role == TK_ROLE_SCALE || role == TK_ROLE_VARIANCE || role == TK_ROLE_INPUT_SCALE);
}

void tk_weights_randomise(const tk_trainable *trainable, uint64_t seed, float *weights)
{
    for (int s = 0; s < trainable->slot_count; s++) {
        const tk_slot *slot = &trainable->slots[s];
        tk_random random = tk_random_stream(seed, (uint64_t)s);
        float deviation =
            slot->role == TK_ROLE_KERNEL ? kernel_deviation(&trainable->layers[slot->layer], slot) : 0;
        for (size_t i = 0; i < slot->count; i++)
            weights[slot->start + i] =
                deviation > 0 ? deviation * tk_random_normal(&random) : neutral_value(slot->role);
    }
    tk_box_layout layout = tk_trainable_layout(trainable);
    for (int c = 0; layout.rows && c < layout.classes; c++)
        weights[tk_trainable_output(trainable, 1)->bias + c] = HEAT_BIAS;
}

size_t tk_slot_place(const tk_trainable *trainable, const tk_slot *slot, size_t index)
{
    if (slot->role != TK_ROLE_KERNEL)
        return index;
    const tk_layer *layer = &trainable->layers[slot->layer];
    size_t taps = (size_t)tk_layer_taps(layer), columns = (size_t)slot->columns;
    size_t out = index / columns, in = index % columns / taps, tap = index % taps;
    if (layer->gradient == TK_GRADIENT_DEPTHWISE)
        return tap * slot->rows + out;
    return out * columns + tap * (columns / taps) + in;
}

float *tk_weights_read(tk_pool *pool, const tk_trainable *trainable)
{
    float *weights = TK_NEW(pool, float, trainable->weight_count);
    for (const tk_slot *slot = trainable->slots; slot < trainable->slots + trainable->slot_count; slot++) {
        const tk_tensor *tensor =
            slot->tensor == TK_NO_TENSOR ? NULL : &trainable->graph.tensors[slot->tensor];
        size_t period = tensor ? tk_shape_elements(&tensor->shape) : 1;
        for (size_t i = 0; i < slot->count; i++)
            weights[slot->start + i] =
                tensor ? tk_tensor_real(tensor, tk_slot_place(trainable, slot, i) % period)
                       : neutral_value(slot->role);
    }
    return weights;
}
