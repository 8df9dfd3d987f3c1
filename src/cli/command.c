#include "cli/command.h"

bool tk_usage_is_bad;

void tk_print_json(json_t *report)
{
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
    putchar('\n');
    json_decref(report);
}
