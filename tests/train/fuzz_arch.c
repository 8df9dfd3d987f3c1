/* Any text, as an architecture and as a recipe. A small network that is accepted is also trained for a step.
 */
#include "train/arch.h"
#include "train/learner.h"

#include <string.h>

static void fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    (void)context, (void)worker, (void)first, (void)count;
    minibatch->images[0] = minibatch->targets[0] = 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_pool pool = {0};
    tk_error error;
    char *text = memcpy(tk_pool_alloc(&pool, size + 1, 1), data, size);
    tk_train_options options = tk_train_defaults();
    if (tk_recipe_parse(&pool, text, &options, &error))
        tk_recipe_format(&pool, &options);
    options = tk_train_defaults();
    options.arch_text = text;
    options.batch = options.threads = 1;
    const tk_trainable *trainable = tk_arch_build(&pool, &(tk_arch_request){&options, 2}, &error);
    if (trainable && trainable->values < 3000 && trainable->multiply_adds < 20000)
        tk_learner_step(tk_learner_open(&pool, trainable, tk_backend_choose(), &options), &(tk_source){fill},
                        0, 1, 0.1f);
    tk_pool_free(&pool);
    return 0;
}
