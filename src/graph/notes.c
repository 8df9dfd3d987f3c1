/* The text is a "key value" line for each fact, after a line with the version:
 *
 *     tusker-notes 1
 *     label elephant            one for each class, in order
 *     fit squash                these three are the preparation
 *     stretch 1
 *     range 00000000 3f800000   floats are their bits in hexadecimal: exact, and the same in every locale
 *     alert 0 3f000000          class and threshold
 *     grid 8 10                 a detector's rows and columns; only notes that have it say version 2
 */
#include "graph/notes.h"

#include "base/numbers.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "tusker-notes "
enum { VERSION = 2, MOST_CELLS_A_SIDE = 2048 };

static const char *const fit_names[] = {"squash", "crop", "pad"};

typedef union {
    float value;
    uint32_t bits;
} float_bits;

static unsigned bits_of(float value)
{
    return (float_bits){value}.bits;
}

const char *tk_notes_format(tk_pool *pool, const tk_notes *notes)
{
    tk_text text = {pool};
    tk_text_add(&text, HEADING "%d\n", notes->grid_rows ? VERSION : 1);
    for (int i = 0; i < notes->label_count; i++) {
        char *label = tk_pool_printf(pool, "%s", notes->labels[i]);
        for (char *c = label; (c = strchr(c, '\n'));)
            *c = ' ';
        tk_text_add(&text, "label %s\n", label);
    }
    if (notes->has_preparation)
        tk_text_add(&text, "fit %s\nstretch %d\nrange %08x %08x\n", tk_fit_name(notes->fit), notes->stretch,
                    bits_of(notes->input_low), bits_of(notes->input_high));
    if (notes->grid_rows)
        tk_text_add(&text, "grid %d %d\n", notes->grid_rows, notes->grid_columns);
    if (notes->has_threshold)
        tk_text_add(&text, "alert %x %08x\n", (unsigned)notes->alert_class, bits_of(notes->threshold));
    return text.data;
}

static bool parse_pair(const char *text, float_bits *first, float_bits *second)
{
    char *middle, *end;
    first->bits = (uint32_t)strtoul(text, &middle, 16);
    second->bits = (uint32_t)strtoul(middle, &end, 16);
    return end > middle && !*end && isfinite(first->value) && isfinite(second->value);
}

static bool parse_line(tk_pool *pool, const char *key, const char *value, tk_notes *notes)
{
    float_bits first, second;
    if (strcmp(key, "label") == 0) {
        *TK_APPEND(pool, notes->labels, notes->label_count) = value;
    } else if (strcmp(key, "fit") == 0) {
        return tk_fit_parse(value, &notes->fit);
    } else if (strcmp(key, "stretch") == 0) {
        notes->stretch = strcmp(value, "1") == 0;
    } else if (strcmp(key, "grid") == 0) {
        char *end;
        long rows = strtol(value, &end, 10), columns = strtol(end, &end, 10);
        notes->grid_rows = (int)rows, notes->grid_columns = (int)columns;
        return !*end && TK_MIN(rows, columns) >= 1 && TK_MAX(rows, columns) <= MOST_CELLS_A_SIDE;
    } else if (strcmp(key, "range") == 0 && parse_pair(value, &first, &second)) {
        notes->has_preparation = true;
        notes->input_low = first.value;
        notes->input_high = second.value;
    } else if (strcmp(key, "alert") == 0 && parse_pair(value, &first, &second)) {
        notes->has_threshold = true;
        notes->alert_class = (int)first.bits;
        notes->threshold = second.value;
        return first.bits < (uint32_t)notes->label_count;
    } else {
        return false;
    }
    return true;
}

bool tk_notes_parse(tk_pool *pool, const char *text, size_t size, tk_notes *notes, tk_error *error)
{
    *notes = (tk_notes){0};
    char *rest = tk_pool_printf(pool, "%.*s", (int)TK_MIN(size, INT32_MAX), text);
    const char *heading = strsep(&rest, "\n");
    if (strncmp(heading, HEADING, strlen(HEADING)) != 0)
        return tk_fail(error, "its labels and preparation cannot be read");
    long version = strtol(heading + strlen(HEADING), NULL, 10);
    if (version < 1 || version > VERSION)
        return tk_fail(error, "its notes have version %ld; a newer Tusker is needed", version);
    for (int number = 2; rest && *rest; number++) {
        char *value = strsep(&rest, "\n");
        const char *key = strsep(&value, " ");
        if (!value || !parse_line(pool, key, value, notes))
            return tk_fail(error, "line %d of its labels and preparation cannot be read", number);
    }
    return true;
}

int tk_notes_find_label(const tk_notes *notes, const char *label)
{
    return tk_word_find(label, notes->labels, notes->label_count);
}

const char *tk_fit_name(tk_fit fit)
{
    return fit_names[fit];
}

bool tk_fit_parse(const char *name, tk_fit *fit)
{
    int found = tk_word_find(name, fit_names, TK_COUNT(fit_names));
    *fit = (tk_fit)TK_MAX(found, 0);
    return found >= 0;
}
