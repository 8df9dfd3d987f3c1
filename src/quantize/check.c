/* Compares the outputs of the two graphs: each as a whole, and each of its rows along any axis. */
#include "base/numbers.h"
#include "engine/model.h"
#include "quantize/quantize.h"

#include <math.h>
#include <string.h>

enum { MOST_SAMPLES = 32, SHORTEST_ROW = 16 }; /* a shorter row, such as one class, proves nothing */
#define RUINOUS_SHARE 0.5                      /* of a part's root mean square */
#define HARMLESS_SHARE 0.02                    /* of 1, or of the output's largest value if that is less */

typedef struct {
    double error, power, count;
} squares;

static void encode(const tk_description *model, const float *real, char *input)
{
    for (const tk_port *port = model->inputs; port < model->inputs + model->input_count; port++)
        for (size_t i = 0; i < port->bytes; i++)
            input[port->offset + i] = (char)tk_grid_round((tk_grid){port->scale, port->zero_point}, *real++);
}

static float decode(const tk_port *port, const char *output, size_t index)
{
    if (port->type == TK_INT8)
        return (float)((int8_t)output[port->offset + index] - port->zero_point) * port->scale;
    float value;
    memcpy(&value, output + port->offset + index * sizeof value, sizeof value);
    return value;
}

typedef struct {
    const tk_description *models[2]; /* float, then int8 */
    char *outputs[MOST_SAMPLES][2];
    int count;
} runs;

/* Splits the output into `parts` along an axis with the given step, and checks each. */
static bool check_parts(tk_pool *pool, const runs *r, int output, size_t parts, size_t step, int *ruined)
{
    const tk_port *exact = &r->models[0]->outputs[output], *rounded = &r->models[1]->outputs[output];
    squares *sums = TK_NEW(pool, squares, parts);
    double largest = 0;
    for (int n = 0; n < r->count; n++)
        for (size_t i = 0; i < exact->bytes / sizeof(float); i++) {
            double value = decode(exact, r->outputs[n][0], i),
                   error = decode(rounded, r->outputs[n][1], i) - value;
            squares *sum = &sums[i / step % parts];
            *sum = (squares){sum->error + error * error, sum->power + value * value, sum->count + 1};
            largest = fmax(largest, fabs(value));
        }
    for (*ruined = 0; (size_t)*ruined < parts; ++*ruined) {
        const squares *sum = &sums[*ruined];
        if (sqrt(sum->error) > RUINOUS_SHARE * sqrt(sum->power) &&
            sqrt(sum->error / sum->count) > HARMLESS_SHARE * fmin(largest, 1))
            return false;
    }
    return true;
}

/* The words for a part of the output that is ruined, or NULL. */
static const char *find_ruined(tk_pool *pool, const runs *r, int output)
{
    const tk_port *port = &r->models[0]->outputs[output];
    size_t elements = port->bytes / sizeof(float), step = elements;
    int part;
    if (port->type != TK_FLOAT32)
        return NULL;
    if (!check_parts(pool, r, output, 1, 1, &part))
        return tk_pool_printf(pool, "output %d", output);
    for (int axis = 0; axis < port->rank && elements; axis++) {
        size_t parts = (size_t)port->dims[axis];
        step /= parts;
        if (elements / parts >= SHORTEST_ROW && !check_parts(pool, r, output, parts, step, &part))
            return tk_pool_printf(pool, "output %d at index %d of axis %d", output, part, axis);
    }
    return NULL;
}

bool tk_quantize_check(tk_pool *pool, const tk_graph *graph, const tk_graph *int8, const tk_samples *samples,
                       tk_error *error)
{
    const tk_model *models[2] = {tk_model_from_graph(pool, graph, 0, error)};
    if (!models[0] || !(models[1] = tk_model_from_graph(pool, int8, 0, error)))
        return false;
    runs r = {{tk_model_describe(models[0]), tk_model_describe(models[1])},
              .count = TK_MIN(samples->count, MOST_SAMPLES)};
    void *inputs[2], *workspaces[2];
    for (int m = 0; m < 2; m++) {
        inputs[m] = tk_pool_alloc(pool, r.models[m]->input_bytes, 1);
        workspaces[m] = tk_pool_alloc(pool, r.models[m]->workspace_bytes, 1);
    }
    for (int n = 0; n < r.count; n++) {
        samples->fill(samples->context, (int)((int64_t)n * samples->count / r.count), inputs[0]);
        encode(r.models[1], inputs[0], inputs[1]);
        for (int m = 0; m < 2; m++) {
            r.outputs[n][m] = tk_pool_alloc(pool, r.models[m]->output_bytes, 1);
            tk_model_run(models[m], inputs[m], r.outputs[n][m], workspaces[m]);
        }
    }
    for (int output = 0; output < r.models[0]->output_count; output++) {
        const char *part = find_ruined(pool, &r, output);
        if (part)
            return tk_fail(error,
                           "int8 would ruin the model: the error of %s is over half its size, so nothing was "
                           "written. Check that the calibration inputs are like real ones, train with "
                           "quantisation in mind, or compile the float model",
                           part);
    }
    return true;
}
