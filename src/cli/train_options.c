#include "cli/train_options.h"

static struct {
#define GIVEN(name, kind, field, preset, argument, help) const char *field;
    TK_TRAIN_OPTIONS(GIVEN)
} given;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are string literals that are joined
#define ENTRY(name, kind, field, preset, argument, help)                                                     \
    {name,    0, POPT_ARG_STRING, (void *)&given.field, 0, sizeof(preset) > 1 ? help " (" preset ")" : help, \
     argument},
// NOLINTEND(bugprone-macro-parentheses)

const struct poptOption tk_arch_option_table[] = {TK_ARCH_OPTIONS(ENTRY) POPT_TABLEEND};
const struct poptOption tk_run_option_table[] = {TK_RUN_OPTIONS(ENTRY) POPT_TABLEEND};

static bool apply(tk_pool *pool, const struct poptOption *table, tk_train_options *options, tk_error *error)
{
    for (; table->longName; table++) {
        const char *value = *(const char **)table->arg;
        if (value && !tk_train_option_set(pool, options, table->longName, value, error))
            return false;
    }
    return true;
}

bool tk_train_options_gather(tk_pool *pool, const char *recipe, tk_train_options *options, tk_error *error)
{
    *options = tk_train_defaults();
    if (recipe && !tk_recipe_read(pool, recipe, options, error))
        return false;
    bool sound =
        apply(pool, tk_arch_option_table, options, error) && apply(pool, tk_run_option_table, options, error);
    return sound || tk_blame_usage();
}
