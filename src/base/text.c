#include "base/text.h"

#include "base/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tk_text_add(tk_text *text, const char *format, ...)
{
    for (;;) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        size_t added = (size_t)vsnprintf(room ? text->data + text->length : NULL, room, format, arguments);
        va_end(arguments);
        if (added < room) {
            text->length += added;
            return;
        }
        text->capacity = 2 * (text->length + added) + 64;
        text->data = memcpy(TK_NEW(text->pool, char, text->capacity), tk_text_string(text), text->length);
    }
}

char *tk_text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = 0;
    return text;
}

int tk_word_find(const char *word, const char *const *words, int count)
{
    for (int i = 0; i < count; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

const char *tk_words_join(tk_pool *pool, const char *const *words, int count)
{
    tk_text text = {pool};
    for (int i = 0; i < count; i++)
        tk_text_add(&text, "%s%s", i ? ", " : "", words[i]);
    return tk_text_string(&text);
}

double tk_amount_parse(const char *text, double kilo)
{
    static const char *const units[] = {"", "K", "M", "B", "KB", "MB", "iB", "KiB", "MiB"};
    if (!text)
        return 0;
    char *unit;
    double number = strtod(text, &unit);
    int found = tk_word_find(unit + strspn(unit, " "), units, TK_COUNT(units));
    return found >= 0 && number > 0 && number < 1e12 ? number * pow(kilo, found % 3) : NAN;
}
