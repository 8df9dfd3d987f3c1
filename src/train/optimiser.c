#include "train/optimiser.h"

#include "base/numbers.h"

#define SECOND_BETA 0.999
#define ADAM_EPSILON 1e-8f
#define STATISTICS_SHARE 0.1

/* One slot's weights and state. */
typedef struct {
    size_t count;
    float *restrict weights, *restrict gradients, *restrict first, *restrict second;
    float rate, momentum, decay;
} share;

/* The moments of a weight that gets no gradient would otherwise fade into slow subnormal numbers. */
static inline float unless_tiny(float value)
{
    return fabsf(value) < 1e-30f ? 0 : value;
}

static void step_sgd(share s)
{
    for (size_t i = 0; i < s.count; i++) {
        float gradient = s.gradients[i] + s.decay * s.weights[i];
        s.first[i] = unless_tiny(s.momentum * s.first[i] + gradient);
        s.weights[i] -= s.rate * (gradient + s.momentum * s.first[i]);
    }
}

static void step_adam(share s, int step, bool decoupled)
{
    float size = s.rate / (float)(1 - pow(s.momentum, step));
    float correction = (float)(1 / sqrt(1 - pow(SECOND_BETA, step)));
    float l2 = decoupled ? 0 : s.decay, shrink = decoupled ? 1 - s.rate * s.decay : 1;
    for (size_t i = 0; i < s.count; i++) {
        float gradient = s.gradients[i] + l2 * s.weights[i];
        s.first[i] = unless_tiny(s.first[i] + (1 - s.momentum) * (gradient - s.first[i]));
        s.second[i] =
            unless_tiny(s.second[i] + (float)(1 - SECOND_BETA) * (gradient * gradient - s.second[i]));
        s.weights[i] =
            shrink * s.weights[i] - size * s.first[i] / (sqrtf(s.second[i]) * correction + ADAM_EPSILON);
    }
}

static void transpose(int rows, int columns, const float *from, int from_step, float *to, int to_step)
{
    enum { BLOCK = 16 };
    for (int first = 0; first < rows; first += BLOCK)
        for (int c = 0; c < columns; c++)
            for (int r = first; r < TK_MIN(first + BLOCK, rows); r++)
                to[(size_t)c * to_step + r] = from[(size_t)r * from_step + c];
}

/* Brings the singular values of x, which are at most 1, near to 1 with Newton-Schulz steps whose coefficients
 * are Keller Jordan's. x is wide, and both its sides are multiples of TK_PASS_MULTIPLE. */
static float *orthogonalise(tk_pool *pool, const tk_backend *backend, int rows, int columns, float *x)
{
    size_t square = (size_t)rows * rows;
    float *other = TK_NEW(pool, float, (size_t)rows *columns);
    float *gram = TK_NEW(pool, float, square), *polynomial = TK_NEW(pool, float, square);
    for (int round = 0; round < 5; round++) {
        transpose(rows, columns, x, columns, other, rows);
        backend->multiply(rows, columns, rows, x, other, gram);
        backend->multiply(rows, rows, rows, gram, gram, polynomial);
        for (size_t i = 0; i < square; i++)
            polynomial[i] = 2.0315f * polynomial[i] - 4.775f * gram[i];
        for (size_t i = 0; i < square; i += (size_t)rows + 1)
            polynomial[i] += 3.4445f;
        backend->multiply(rows, rows, columns, polynomial, x, other);
        float *next = other;
        other = x;
        x = next;
    }
    return x;
}

/* Muon: Nesterov momentum, made orthogonal and scaled to the size of a usual Adam step. */
static void step_muon(share s, const tk_backend *backend, const tk_slot *slot)
{
    double squares = 1e-30;
    for (size_t i = 0; i < s.count; i++) {
        s.first[i] = unless_tiny(s.momentum * s.first[i] + s.gradients[i]);
        s.gradients[i] += s.momentum * s.first[i];
        squares += s.gradients[i] * s.gradients[i];
    }
    int longer = TK_MAX(slot->rows, slot->columns);
    int rows = TK_ROUND_UP(TK_MIN(slot->rows, slot->columns), TK_PASS_MULTIPLE);
    int columns = TK_ROUND_UP(longer, TK_PASS_MULTIPLE);
    size_t row_step = slot->rows < slot->columns ? (size_t)columns : 1;
    size_t column_step = slot->rows < slot->columns ? 1 : (size_t)columns;
    tk_pool pool = {0};
    float *x = TK_NEW(&pool, float, (size_t)rows *columns), scale = (float)(1 / sqrt(squares));
    for (int r = 0, i = 0; r < slot->rows; r++)
        for (int c = 0; c < slot->columns; c++, i++)
            x[r * row_step + c * column_step] = s.gradients[i] * scale;
    x = orthogonalise(&pool, backend, rows, columns, x);
    float size = s.rate * 0.2f * sqrtf((float)longer), shrink = 1 - s.rate * s.decay;
    for (int r = 0, i = 0; r < slot->rows; r++)
        for (int c = 0; c < slot->columns; c++, i++)
            s.weights[i] = shrink * s.weights[i] - size * x[r * row_step + c * column_step];
    tk_pool_free(&pool);
}

/* Corrected as Adam's moments are, so that a short run is not left with the starting values. */
static void follow_statistics(share s, int step, int passes)
{
    float pace = (float)(STATISTICS_SHARE / (1 - pow(1 - STATISTICS_SHARE, step)));
    for (size_t i = 0; passes && i < s.count; i++)
        s.weights[i] += pace * (s.gradients[i] / (float)passes - s.weights[i]);
}

static bool is_hidden_matrix(const tk_trainable *trainable, const tk_slot *slot)
{
    const tk_layer *layer = &trainable->layers[slot->layer];
    return slot->role == TK_ROLE_KERNEL && layer->gradient == TK_GRADIENT_CONVOLUTION && !layer->gives_logits;
}

void tk_optimiser_step(tk_optimiser *optimiser, const tk_backend *backend, const tk_trainable *trainable,
                       const tk_update *update, float *gradients, float *weights)
{
    for (int i = update->frozen; i < trainable->layer_count; i++)
        optimiser->steps[i]++;
#pragma omp parallel for schedule(dynamic) num_threads(update->threads)
    for (int i = trainable->slot_count - 1; i >= 0; i--) {
        const tk_slot *slot = &trainable->slots[i];
        if (slot->layer < TK_MAX(update->frozen, 1))
            continue;
        size_t at = slot->start;
        share s = {slot->count,
                   weights + at,
                   gradients + at,
                   optimiser->first + at,
                   optimiser->second + at,
                   update->rate,
                   optimiser->momentum,
                   slot->role == TK_ROLE_KERNEL ? optimiser->weight_decay : 0};
        if (slot->role == TK_ROLE_MEAN || slot->role == TK_ROLE_VARIANCE)
            follow_statistics(s, optimiser->steps[slot->layer], update->statistics_passes);
        else if (optimiser->kind == TK_OPTIMISER_SGD)
            step_sgd(s);
        else if (optimiser->kind == TK_OPTIMISER_MUON && is_hidden_matrix(trainable, slot))
            step_muon(s, backend, slot);
        else
            step_adam(s, optimiser->steps[slot->layer], optimiser->kind != TK_OPTIMISER_ADAM);
    }
}

tk_optimiser tk_optimiser_make(tk_pool *pool, const tk_trainable *trainable, const tk_train_options *options)
{
    return (tk_optimiser){options->optimiser,
                          options->momentum,
                          options->weight_decay,
                          TK_NEW(pool, float, trainable->weight_count),
                          TK_NEW(pool, float, trainable->weight_count),
                          TK_NEW(pool, int32_t, trainable->layer_count)};
}

float tk_optimiser_usual_rate(tk_optimiser_kind kind)
{
    return kind == TK_OPTIMISER_SGD ? 0.05f : kind == TK_OPTIMISER_MUON ? 0.004f : 0.002f;
}
