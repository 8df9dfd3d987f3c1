#include "base/numbers.h"
#include "train/loss.h"

#include <math.h>

typedef struct {
    tk_loss loss;
    int classes;
    float smoothing, teacher_share, temperature;
} cross_entropy;

float tk_softmax(const float *logits, int count, float temperature, float *probabilities)
{
    float largest = logits[0], sum = 0;
    for (int i = 1; i < count; i++)
        largest = TK_MAX(largest, logits[i]);
    for (int i = 0; i < count; i++)
        sum += probabilities[i] = expf((logits[i] - largest) / temperature);
    for (int i = 0; i < count; i++)
        probabilities[i] /= sum;
    return largest / temperature + logf(sum);
}

/* Both sides are softened by the temperature, and the divergence is scaled by its square, which keeps the
 * size of the gradient. The gradient replaces `soft_targets`; `dlogits` is scratch. */
static float teacher_divergence(const cross_entropy *own, float *soft_targets, const float *logits,
                                float *dlogits)
{
    float temperature = own->temperature, divergence = 0;
    for (int c = 0; c < own->classes; c++)
        soft_targets[c] = logf(TK_MAX(soft_targets[c], 1e-12f));
    tk_softmax(soft_targets, own->classes, temperature, soft_targets);
    float total = tk_softmax(logits, own->classes, temperature, dlogits);
    for (int c = 0; c < own->classes; c++) {
        divergence +=
            soft_targets[c] * (logf(TK_MAX(soft_targets[c], 1e-30f)) - logits[c] / temperature + total);
        soft_targets[c] = temperature * (dlogits[c] - soft_targets[c]);
    }
    return temperature * temperature * divergence;
}

static float measure(const tk_loss *loss, const tk_minibatch *minibatch, int picture, const float *logits,
                     float *dlogits)
{
    const cross_entropy *own = (const cross_entropy *)loss;
    const float *targets = minibatch->targets + (size_t)picture * own->classes;
    float *taught = minibatch->soft_targets + (size_t)picture * own->classes, share = own->teacher_share;
    float divergence = share > 0 ? teacher_divergence(own, taught, logits, dlogits) : 0;
    float total = tk_softmax(logits, own->classes, 1, dlogits), sum = 0;
    for (int c = 0; c < own->classes; c++) {
        float target = (1 - own->smoothing) * targets[c] + own->smoothing / (float)own->classes;
        sum += target * (total - logits[c]);
        dlogits[c] = (1 - share) * (dlogits[c] - target) + (share > 0 ? share * taught[c] : 0);
    }
    return (1 - share) * sum + share * divergence;
}

const tk_loss *tk_cross_entropy(tk_pool *pool, int classes, float label_smoothing, float teacher_share,
                                float temperature)
{
    cross_entropy made = {{measure}, classes, label_smoothing, teacher_share, temperature};
    return tk_pool_copy(pool, &made, sizeof made);
}
