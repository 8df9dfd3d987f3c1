#include "train/activation.h"

#include "base/numbers.h"
#include "graph/elementwise.h"

#include <math.h>

/* Probes on each side of zero, from SMALLEST_PROBE up to about 80, where the exponential in Mish would
 * overflow; and one at FAR_PROBE, to find bounds that lie further out. */
enum { SIDE_PROBES = 32, PROBES = 2 * SIDE_PROBES };
#define SMALLEST_PROBE 0.01f
#define PROBE_GROWTH 1.35f
#define FAR_PROBE 1e30f
#define TOLERANCE 1e-4f

static float activated(tk_activation activation, float x, float low, float high)
{
    switch (activation) {
    case TK_ELU: return x > 0 ? x : expm1f(x);
    case TK_SWISH: return x / (1 + expf(-x));
    case TK_MISH: return x * tanhf(log1pf(expf(x)));
    case TK_HARD_SWISH: return x * TK_CLAMP(x + 3, 0, 6) / 6;
    case TK_LOGISTIC: return 1 / (1 + expf(-x));
    default: return TK_CLAMP(x, low, high);
    }
}

static tk_activation name_clamp(float low, float high)
{
    if (low == -INFINITY && high == INFINITY)
        return TK_LINEAR;
    if (low == 0 && high == INFINITY)
        return TK_RELU;
    return low == 0 && high == 6 ? TK_RELU6 : TK_CLIP;
}

bool tk_activation_recognise(const tk_chains *chains, int32_t fused, int tensor, tk_layer *layer)
{
    float probes[PROBES] = {-FAR_PROBE, FAR_PROBE, -SMALLEST_PROBE, SMALLEST_PROBE}, values[PROBES], low,
          high;
    tk_fused_range(fused, &low, &high);
    for (int i = 0; i < PROBES; i++) {
        probes[i] = i < 4 ? probes[i] : PROBE_GROWTH * probes[i - 2];
        values[i] = TK_CLAMP(probes[i], low, high);
    }
    if (tensor != layer->tensor)
        tk_chain_apply(chains, tensor, values, PROBES);
    low = values[0] == -FAR_PROBE ? -INFINITY : values[0];
    high = values[1] == FAR_PROBE ? INFINITY : values[1];
    for (tk_activation activation = TK_ELU; activation < TK_ACTIVATIONS; activation++) {
        bool matches = true;
        for (int i = 2; i < PROBES && matches; i++)
            matches = fabsf(values[i] - activated(activation, probes[i], low, high)) < TOLERANCE;
        if (matches) {
            layer->activation = activation == TK_CLIP ? name_clamp(low, high) : activation;
            layer->low = low, layer->high = high;
            return true;
        }
    }
    return false;
}

const char *tk_activation_name(tk_activation activation)
{
    static const char *const names[] = {"linear", "relu", "relu6",      "elu",     "swish",
                                        "mish",   "clip", "hard_swish", "logistic"};
    return names[activation];
}
