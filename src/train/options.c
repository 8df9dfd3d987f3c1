#include "train/options.h"

#include "base/numbers.h"
#include "train/lines.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

typedef enum { TEXT, CHOICE, COUNT, NATURAL, NUMBER, POSITIVE, SHARE } option_kind;

typedef struct {
    const char *name;
    option_kind kind;
    size_t offset;
    const char *preset, *choices;
} option;

static const option table[] = {
#define ENTRY(name, kind, field, preset, argument, help) \
    {name, kind, offsetof(tk_train_options, field), preset, argument},
    TK_TRAIN_OPTIONS(ENTRY)};

static const option *find(const char *name)
{
    for (int i = 0; i < TK_COUNT(table); i++) {
        const char *a = table[i].name, *b = name;
        while (*a && *a == (*b == '_' ? '-' : tolower((unsigned char)*b)))
            a++, b++;
        if (!*a && !*b)
            return &table[i];
    }
    return NULL;
}

/* Word `index` of "a|b|c", or NULL. */
static const char *choice(const char *choices, int index, int *length)
{
    for (; index > 0 && choices; index--)
        if ((choices = strchr(choices, '|')))
            choices++;
    *length = choices ? (int)strcspn(choices, "|") : 0;
    return choices;
}

static bool set_choice(const option *entry, const char *value, int *field, tk_error *error)
{
    const char *word;
    for (int i = 0, length; (word = choice(entry->choices, i, &length)); i++)
        if ((int)strlen(value) == length && strncasecmp(word, value, (size_t)length) == 0) {
            *field = i;
            return true;
        }
    return tk_fail(error, "%s must be one of %s, not \"%s\"", entry->name, entry->choices, value);
}

static bool set_number(const option *entry, const char *value, void *field, tk_error *error)
{
    static const struct {
        double low, high;
        const char *words;
    } ranges[] = {[COUNT] = {0, 2e9, "a whole number from 0 up"},
                  [NATURAL] = {1, 100000, "a whole number from 1 to 100000"},
                  [NUMBER] = {0, 1e9, "a number from 0 up, such as 0.001"},
                  [POSITIVE] = {0.01, 100, "a number from 0.01 to 100, such as 0.5"},
                  [SHARE] = {0, 0.9999, "a number from 0 to below 1, such as 0.25"}};
    double number;
    bool whole = entry->kind <= NATURAL;
    if (!tk_number_parse(value, &number) || number < ranges[entry->kind].low ||
        number > ranges[entry->kind].high || (whole && number != floor(number)))
        return tk_fail(error, "%s must be %s, not \"%s\"", entry->name, ranges[entry->kind].words, value);
    if (whole)
        *(int *)field = (int)number;
    else
        *(float *)field = (float)number;
    return true;
}

static bool set(const option *entry, tk_train_options *options, const char *value, tk_error *error)
{
    void *field = (char *)options + entry->offset;
    if (entry->kind == TEXT) {
        *(const char **)field = *value ? value : NULL;
        return true;
    }
    return entry->kind == CHOICE ? set_choice(entry, value, field, error)
                                 : set_number(entry, value, field, error);
}

tk_train_options tk_train_defaults(void)
{
    tk_train_options options = {.dropout = -1, .qat_epochs = -1};
    tk_error error;
    for (int i = 0; i < TK_COUNT(table); i++) {
        bool sound = !*table[i].preset || set(&table[i], &options, table[i].preset, &error);
        assert(sound);
        (void)sound;
    }
    return options;
}

bool tk_train_option_exists(const char *name)
{
    return find(name) != NULL;
}

bool tk_train_option_set(tk_pool *pool, tk_train_options *options, const char *name, const char *value,
                         tk_error *error)
{
    const option *entry = find(name);
    if (!entry)
        return tk_fail(error, "there is no option \"%s\"; `tusker train --help` lists them", name);
    return set(entry, options, tk_pool_printf(pool, "%s", value), error);
}

bool tk_recipe_parse(tk_pool *pool, const char *text, tk_train_options *options, tk_error *error)
{
    tk_lines lines = tk_lines_start(pool, text);
    for (char *name; (name = tk_lines_next(&lines));) {
        name += strspn(name, "-");
        char *end = name + strcspn(name, " \t=:"), *value = end + strspn(end, " \t=:");
        size_t length = strlen(value);
        *end = 0;
        if (length == 0)
            return tk_fail(error, "line %d: \"%s\" needs a value after it", lines.number, name);
        if (length > 1 && value[0] == '"' && value[length - 1] == '"')
            value++ [length - 1] = 0;
        if (!tk_train_option_set(pool, options, name, value, error))
            return tk_fail_within(error, "line %d", lines.number);
    }
    return true;
}

bool tk_recipe_read(tk_pool *pool, const char *path, tk_train_options *options, tk_error *error)
{
    const char *text = tk_file_read_text(pool, path, TK_TEXT_LIMIT, error);
    return text && (tk_recipe_parse(pool, text, options, error) || tk_fail_within(error, "%s", path));
}

/* NULL if the option is not set. */
static const char *format_value(tk_pool *pool, const option *entry, const tk_train_options *options)
{
    const void *field = (const char *)options + entry->offset;
    if (entry->kind == TEXT)
        return *(const char *const *)field;
    if (entry->kind == CHOICE) {
        int length;
        const char *word = choice(entry->choices, *(const int *)field, &length);
        return tk_pool_printf(pool, "%.*s", length, word ? word : "");
    }
    if (entry->kind <= NATURAL)
        return *(const int *)field < 0 ? NULL : tk_pool_printf(pool, "%d", *(const int *)field);
    return *(const float *)field < 0 ? NULL : tk_pool_printf(pool, "%.7g", *(const float *)field);
}

const char *tk_recipe_format(tk_pool *pool, const tk_train_options *options)
{
    const char *text = "";
    for (int i = 0; i < TK_COUNT(table); i++) {
        const char *value = format_value(pool, &table[i], options);
        if (!value)
            continue;
        const char *quote = strpbrk(value, " #=:") && table[i].kind == TEXT ? "\"" : "";
        text = tk_pool_printf(pool, "%s%s %s%.*s%s\n", text, table[i].name, quote,
                              (int)strcspn(value, "\r\n"), value, quote);
    }
    return text;
}

const char *tk_train_target(const tk_train_options *options)
{
    static const char *const targets[] = {NULL, "cortex-m4", "cortex-m7"};
    return targets[options->target];
}
