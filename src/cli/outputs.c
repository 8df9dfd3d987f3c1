#include "cli/outputs.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

static bool names_output(const struct poptOption *option)
{
    static const char *const names[] = {"output", "report", "chart", "uplinks"};
    return option->longName && tk_word_find(option->longName, names, TK_COUNT(names)) >= 0;
}

/* Checks the text of each output option, or of each other one. Two outputs may not be one file either. */
static bool check_options(const struct poptOption *options, bool outputs, tk_error *error)
{
    for (const struct poptOption *option = options; option && (option->longName || option->arg); option++) {
        unsigned type = option->argInfo & POPT_ARG_MASK;
        if (type == POPT_ARG_INCLUDE_TABLE && !check_options(option->arg, outputs, error))
            return false;
        const char *path = type == POPT_ARG_STRING && option->arg ? *(const char **)option->arg : NULL;
        if (!path || names_output(option) != outputs)
            continue;
        if (!tk_file_check_input(path, error))
            return false;
        if (outputs)
            tk_file_declare_output(path);
    }
    return true;
}

bool tk_outputs_declare(const struct poptOption *options, const char *const *arguments, tk_error *error)
{
    if (!check_options(options, true, error) || !check_options(options, false, error))
        return false;
    for (; *arguments; arguments++)
        if (!tk_file_check_input(*arguments, error))
            return false;
    return true;
}
