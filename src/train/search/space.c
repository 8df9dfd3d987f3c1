#include "train/search/space.h"

#include "base/embedded.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"
#include "train/lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_DIMENSIONS = 200, MOST_LINE_BYTES = 8192, REDRAWS = 200 };

#define BLANKS " \t"

extern const tk_embedded tk_search_spaces[];

static const char *const with_commas[] = {"augment", "classes", "set", "data"};

static bool take_word(const char **text, const char *word)
{
    *text += strspn(*text, BLANKS);
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool take_number(const char **text, double *number)
{
    char *end;
    *number = strtod(*text, &end);
    bool found = end > *text && isfinite(*number);
    *text = found && end[-1] == '.' && *end == '.' ? end - 1 : end; /* "4..48" */
    return found;
}

/* Takes "LOW to HIGH", also with ".." or a dash. */
static bool take_bounds(const char **text, tk_dimension *d)
{
    return take_number(text, &d->low) &&
           (take_word(text, "to") || take_word(text, "..") || take_word(text, "-") || take_word(text, "–")) &&
           take_number(text, &d->high);
}

static bool finish_range(const char *text, const char *rest, tk_dimension *d, tk_error *error)
{
    bool whole = d->low == rint(d->low) && d->high == rint(d->high) && !strstr(text, ".0");
    d->step = whole ? 1 : 0;
    if (take_word(&rest, "step") && (!take_number(&rest, &d->step) || d->step <= 0))
        return tk_fail(error, "the step must be a number above 0");
    d->logarithmic = take_word(&rest, "log");
    if (*rest)
        return tk_fail(error, "did not expect \"%s\"; a range is LOW to HIGH, then perhaps `step N` or `log`",
                       rest);
    if (d->low >= d->high || (d->logarithmic && d->low <= 0))
        return tk_fail(error, "a range must rise, and start above 0 if it is logarithmic");
    return d->step == 0 || (d->high - d->low) / d->step < 1e9 ||
           tk_fail(error, "the range has too many steps");
}

static bool parse_values(tk_pool *pool, char *text, tk_dimension *d, tk_error *error)
{
    bool holds_commas = tk_word_find(d->name, with_commas, TK_COUNT(with_commas)) >= 0;
    const char *comma = holds_commas ? NULL : strchr(text, ','), *rest = text;
    if (comma && comma > text && isdigit((unsigned char)comma[-1]) && isdigit((unsigned char)comma[1]) &&
        (!strchr(comma + 1, ',') || strpbrk(text, " |") || (comma == text + 1 && *text == '0')))
        return tk_fail(error,
                       "the comma in \"%s\" is ambiguous; write decimals with a point, and put | between "
                       "choices",
                       text);
    if (!holds_commas && take_bounds(&rest, d))
        return finish_range(text, rest, d, error);
    for (char *choice; (choice = strsep(&text, holds_commas ? "|" : "|,;"));)
        if (*(choice = tk_text_trim(choice)))
            *TK_APPEND(pool, d->choices, d->choice_count) = choice;
    return d->choice_count || tk_fail(error, "%s has no value", d->name);
}

static const char *number_text(tk_pool *pool, const tk_dimension *d, double number)
{
    return tk_pool_printf(pool, "%.*g", d->step > 0 ? 9 : 4, number);
}

static bool check_values(tk_pool *pool, const tk_dimension *d, tk_error *error)
{
    static const char *const common[] = {"data",   "classes", "split", "validation", "skip-damaged",
                                         "epochs", "target",  "seed",  "threads"};
    if (tk_dimension_varies(d) && tk_word_find(d->name, common, TK_COUNT(common)) >= 0)
        return tk_fail(error, "%s must be the same for all trials, or they could not be compared", d->name);
    tk_train_options options = tk_train_defaults();
    for (int i = 0; d->is_option && i < (d->choices ? d->choice_count : 2); i++) {
        const char *value = d->choices ? d->choices[i] : number_text(pool, d, i ? d->high : d->low);
        if (!tk_train_option_set(pool, &options, d->name, value, error))
            return false;
    }
    return true;
}

static tk_dimension *find(const tk_space *space, const char *name)
{
    for (int i = 0; i < space->count; i++)
        if (strcasecmp(space->dimensions[i].name, name) == 0)
            return &space->dimensions[i];
    return NULL;
}

static bool parse_line(tk_pool *pool, char *line, tk_space *space, tk_error *error)
{
    int length = (int)strcspn(line, BLANKS "=:");
    char *name = tk_pool_printf(pool, "%.*s", length, line), *option = tk_pool_printf(pool, "%s", name);
    for (char *c = option; *c; c++) {
        if (!isalnum((unsigned char)*c) && *c != '-' && *c != '_')
            length = 0;
        *c = *c == '_' ? '-' : (char)tolower((unsigned char)*c);
    }
    if (!length || strlen(line) > MOST_LINE_BYTES)
        return tk_fail(error, "expected a name and its values, as in `F1 4 to 48 step 2`");
    tk_dimension d = {name, tk_train_option_exists(option)};
    d.name = d.is_option ? option : name;
    if (find(space, d.name))
        return tk_fail(error, "%s is given twice", d.name);
    if (space->count == MOST_DIMENSIONS)
        return tk_fail(error, "there are more than %d names", MOST_DIMENSIONS);
    if (!parse_values(pool, line + length + strspn(line + length, BLANKS "=:"), &d, error) ||
        !check_values(pool, &d, error))
        return false;
    *TK_APPEND(pool, space->dimensions, space->count) = d;
    return true;
}

bool tk_space_parse(tk_pool *pool, const char *text, tk_space *space, tk_error *error)
{
    *space = (tk_space){0};
    tk_lines lines = tk_lines_start(pool, text);
    for (char *line; (line = tk_lines_next(&lines));)
        if (!parse_line(pool, line, space, error))
            return tk_fail_within(error, "line %d", lines.number);
    for (int i = 0; i < space->count; i++)
        if (tk_dimension_varies(&space->dimensions[i]))
            return true;
    return tk_fail(error, "there is nothing to search: give a range or a list, as in `rate 1e-4 | 3e-4`");
}

bool tk_space_read(tk_pool *pool, const char *name, tk_space *space, tk_error *error)
{
    const tk_embedded *built_in = tk_embedded_find(tk_search_spaces, tk_pool_printf(pool, "%s.txt", name));
    const char *text = built_in && access(name, F_OK) != 0
                           ? built_in->data
                           : tk_file_read_text(pool, name, TK_TEXT_LIMIT, error);
    return text && (tk_space_parse(pool, text, space, error) || tk_fail_within(error, "%s", name));
}

bool tk_space_fix(tk_pool *pool, tk_space *space, const char *name, const char *value, tk_error *error)
{
    tk_dimension *d = find(space, name);
    if (!d)
        d = TK_APPEND(pool, space->dimensions, space->count);
    *d = (tk_dimension){name, true, tk_pool_copy(pool, &value, sizeof value), 1};
    return check_values(pool, d, error);
}

const char *tk_space_format(tk_pool *pool, const tk_space *space)
{
    tk_text text = {pool};
    for (const tk_dimension *d = space->dimensions; d < space->dimensions + space->count; d++) {
        if (strcmp(d->name, "data") == 0 || strcmp(d->name, "threads") == 0)
            continue;
        tk_text_add(&text, "%s", d->name);
        for (int i = 0; i < d->choice_count; i++)
            tk_text_add(&text, "%s %s", i ? " |" : "", d->choices[i]);
        if (!d->choices)
            tk_text_add(&text, " %.9g to %.9g", d->low, d->high);
        if (d->step > 0)
            tk_text_add(&text, " step %.9g", d->step);
        tk_text_add(&text, d->logarithmic ? " log\n" : "\n");
    }
    return tk_text_string(&text);
}

static const char *draw_value(tk_pool *pool, const tk_dimension *d, tk_random *random)
{
    if (d->choices)
        return d->choices[tk_random_below(random, d->choice_count)];
    double steps = d->step > 0 ? floor((d->high - d->low) / d->step + 1e-9) : 0;
    if (d->step > 0 && !d->logarithmic)
        return number_text(pool, d, d->low + d->step * tk_random_below(random, (int)steps + 1));
    double share = tk_random_between(random, 0, 1);
    double number =
        d->logarithmic ? d->low * pow(d->high / d->low, share) : d->low + (d->high - d->low) * share;
    if (d->step > 0)
        number = d->low + d->step * fmin(rint((number - d->low) / d->step), steps);
    return number_text(pool, d, number);
}

static bool is_new(const tk_space *space, const tk_point *points, int count)
{
    for (int i = 0; i < count; i++) {
        int same = 0;
        while (same < space->count && strcmp(points[i][same], points[count][same]) == 0)
            same++;
        if (same == space->count)
            return false;
    }
    return true;
}

tk_point *tk_space_draw(tk_pool *pool, const tk_space *space, uint64_t seed, int *count)
{
    tk_point *points = TK_NEW(pool, tk_point, *count);
    tk_random random = {seed};
    int found = 0;
    for (int repeats = 0; found < *count && repeats < REDRAWS + 8 * found; repeats++) {
        if (!points[found])
            points[found] = TK_NEW(pool, const char *, space->count);
        for (int i = 0; i < space->count; i++) {
            const tk_dimension *d = &space->dimensions[i];
            points[found][i] = tk_dimension_varies(d) ? draw_value(pool, d, &random) : d->choices[0];
        }
        if (is_new(space, points, found)) {
            found++;
            repeats = 0;
        }
    }
    *count = found;
    return points;
}

const char *tk_point_describe(tk_pool *pool, const tk_space *space, tk_point point)
{
    const char *text = "";
    for (int i = 0; i < space->count; i++)
        if (tk_dimension_varies(&space->dimensions[i]))
            text = tk_pool_printf(pool, "%s%s%s=%s", text, *text ? " " : "", space->dimensions[i].name,
                                  point[i]);
    return text;
}

bool tk_point_options(tk_pool *pool, const tk_space *space, tk_point point, tk_train_options *options,
                      tk_error *error)
{
    *options = tk_train_defaults();
    for (int i = 0; i < space->count; i++)
        if (space->dimensions[i].is_option &&
            !tk_train_option_set(pool, options, space->dimensions[i].name, point[i], error))
            return false;
    for (int i = 0; i < space->count; i++)
        if (!space->dimensions[i].is_option)
            options->set = tk_pool_printf(pool, "%s%s%s=%s", options->set ? options->set : "",
                                          options->set ? "," : "", space->dimensions[i].name, point[i]);
    return true;
}
