/* Commands that answer in JSON, for tests that link Jansson. */
#pragma once

#include "tests/support/testing.h"

#include <jansson.h>

/* Runs it as tk_test_shell() does. It must succeed, and print nothing else. The caller releases the result.
 */
static inline json_t *tk_test_json(const char *command)
{
    const char *output;
    int status = tk_test_shell(&output, "%s", command);
    json_t *json = json_loads(output, 0, NULL);
    TK_CHECK(status == 0 && json, "%s: %s", command, output);
    return json;
}

static inline double tk_test_json_number(const json_t *object, const char *key)
{
    TK_CHECK(json_is_number(json_object_get(object, key)), "no number \"%s\"", key);
    return json_number_value(json_object_get(object, key));
}
