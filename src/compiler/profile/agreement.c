#include "compiler/profile/agreement.h"

#include "compiler/plan/step.h"

#include <math.h>

static const double FLOAT_TOLERANCE = 1e-3; /* of an output's largest value, or of 1 */
static const double INTEGER_TOLERANCE = 2;  /* steps, after floats have been rounded */

bool tk_outputs_agree(const tk_plan *plan, const void *a, const void *b, tk_error *error)
{
    const tk_description *model = &plan->description;
    if (memcmp(a, b, model->output_bytes) == 0)
        return true;
    bool floats = false, agree = true;
    for (int k = 0; k < plan->step_count; k++)
        floats |= tk_step_is_float(&plan->steps[k]);
    tk_pool pool = {0};
    for (const tk_port *port = model->outputs; agree && port < model->outputs + model->output_count; port++) {
        const tk_tensor first = {.type = port->type,
                                 .data = tk_pool_copy(&pool, (const char *)a + port->offset, port->bytes)};
        const tk_tensor second = {.type = port->type,
                                  .data = tk_pool_copy(&pool, (const char *)b + port->offset, port->bytes)};
        double largest = 1, furthest = 0;
        for (size_t i = 0; i < port->bytes / tk_type_size(port->type); i++) {
            double x = tk_tensor_element(&first, i), y = tk_tensor_element(&second, i);
            agree &= !isnan(x) == !isnan(y);
            largest = isfinite(x) ? fmax(largest, fabs(x)) : largest;
            furthest = fmax(furthest, fabs(x - y));
        }
        double tolerance = port->type == TK_FLOAT32 ? FLOAT_TOLERANCE * largest : INTEGER_TOLERANCE;
        if (!agree || furthest > (floats ? tolerance : 0))
            agree = tk_fail(
                error,
                "the emulated core's output %d differs from the host's by %g; this is a fault in Tusker",
                (int)(port - model->outputs), furthest);
    }
    tk_pool_free(&pool);
    return agree;
}
