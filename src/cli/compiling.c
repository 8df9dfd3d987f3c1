#include "cli/compiling.h"

#include "cli/reading.h"
#include "formats/load/load.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const char *target_name, *max_ram, *max_flash;

struct poptOption tk_compiling_options[] = {
    {"target", 't', POPT_ARG_STRING, &target_name, 0, "cortex-m4, cortex-m7, cortex-m55 or portable",
     "TARGET"},
    {"max-ram", 0, POPT_ARG_STRING, &max_ram, 0, "take the fastest plan within this RAM, as in 65536 or 64K",
     "SIZE"},
    {"max-flash", 0, POPT_ARG_STRING, &max_flash, 0, "take the fastest plan within this flash", "SIZE"},
    TK_READING_OPTIONS,
    POPT_TABLEEND,
};

static bool parse_size(const char *option, const char *text, size_t *bytes, tk_error *error)
{
    if (!text)
        return true;
    char *unit;
    double size = strtod(text, &unit);
    unit += strspn(unit, " ");
    int letter = toupper((unsigned char)*unit);
    size *= letter == 'K' ? 1 << 10 : letter == 'M' ? 1 << 20 : 1;
    unit += letter == 'K' || letter == 'M';
    if (!(size >= 1 && size < 1e12) || (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))
        return tk_fail(error, "%s takes a size such as 65536, 64K or 1.5M, not \"%s\"", option, text);
    *bytes = (size_t)size;
    return true;
}

tk_exit tk_compilation_start(tk_compilation *c, const char *model_path, const char *name, tk_error *error)
{
    tk_compile_options options = {.name = name};
    if (!target_name)
        return tk_bad_usage(error, "choose a processor, as in --target cortex-m4");
    if (!(options.target = tk_target_find(target_name, error)) || !tk_program_check_name(name, error) ||
        !parse_size("--max-ram", max_ram, &options.max_ram, error) ||
        !parse_size("--max-flash", max_flash, &options.max_flash, error))
        return TK_EXIT_USAGE;
    if (!tk_graph_load_as(model_path, tk_reading(TK_PORTS_NHWC), &c->graph, error))
        return TK_EXIT_FAILED;
    if (tk_plan_build(&c->graph, &c->plan, error) &&
        tk_program_choose(&c->graph.pool, &c->plan, &options, &c->program, error))
        return TK_EXIT_DONE;
    tk_error_prefix(error, "%s", model_path);
    return TK_EXIT_FAILED;
}

void tk_compilation_free(tk_compilation *c)
{
    tk_plan_free(&c->plan);
    tk_graph_free(&c->graph);
}
