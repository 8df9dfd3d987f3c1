#include "station/core/template.h"

#include <string.h>

/* The length of the {field} that starts here, or 0. */
static size_t field_length(const char *text)
{
    size_t length = *text == '{' ? strcspn(text + 1, "{}\"") + 1 : 0;
    return length && text[length] == '}' ? length + 1 : 0;
}

static const char *value_of(const tk_field *fields, const char *name, size_t length)
{
    for (; fields->name; fields++)
        if (strlen(fields->name) == length && memcmp(fields->name, name, length) == 0)
            return fields->value ? fields->value : "";
    return "";
}

/* Only measures when `out` is NULL. */
static size_t fill(char *out, const char *text, const tk_field *fields)
{
    size_t size = 0;
    while (*text) {
        size_t length = field_length(text);
        const char *part = length ? value_of(fields, text + 1, length - 2) : text;
        size_t part_size = length ? strlen(part) : 1;
        for (size_t i = 0; out && i < part_size; i++)
            out[size + i] = part[i];
        size += part_size;
        text += length ? length : 1;
    }
    return size;
}

char *tk_template_fill(tk_pool *pool, const char *text, const tk_field *fields)
{
    char *out = tk_pool_alloc(pool, fill(NULL, text, fields) + 1, 1);
    fill(out, text, fields);
    return out;
}

bool tk_template_check(const char *text, const char *allowed, tk_error *error)
{
    for (; *text; text++) {
        size_t length = field_length(text);
        if (length && !memmem(allowed, strlen(allowed), text, length))
            return tk_fail(error, "%.*s is not a field here; there are %s", (int)length, text,
                           *allowed ? allowed : "none");
    }
    return true;
}
