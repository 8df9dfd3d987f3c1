#include "train/arch_line.h"

#include "base/text.h"
#include "train/lines.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t,;\"|"

void tk_line_refuse(tk_arch_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!line->failed)
        vsnprintf(line->error->message, sizeof line->error->message, format, arguments);
    va_end(arguments);
    line->failed = true;
}

/* Lower case, with no spaces around "=", and "x" for the multiplication sign. */
static void tidy(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from == '=') {
            while (to > text && isblank((unsigned char)to[-1]))
                to--;
            from += strspn(from + 1, " \t");
            *to++ = '=';
        } else if (strncmp(from, "\xc3\x97", 2) == 0) {
            from++;
            *to++ = 'x';
        } else {
            *to++ = (char)tolower((unsigned char)*from);
        }
    }
    *to = 0;
}

tk_arch_line tk_line_split(char *text, tk_error *error)
{
    tk_arch_line line = {.error = error};
    tidy(text);
    char *rest;
    for (char *word = strtok_r(text, SEPARATORS, &rest); word; word = strtok_r(NULL, SEPARATORS, &rest)) {
        char *equals = strchr(word, '=');
        if (line.count == TK_MAX_SETTINGS) {
            tk_line_refuse(&line, "there are more than %d settings", TK_MAX_SETTINGS);
            break;
        }
        if (equals)
            *equals = 0;
        line.settings[line.count++] = equals ? (tk_setting){word, equals + 1} : (tk_setting){"", word};
    }
    return line;
}

static const char *title(const char *name)
{
    return *name ? name : "the value";
}

const char *tk_line_text(tk_arch_line *line, const char *name, const char *preset)
{
    for (tk_setting *setting = line->settings; setting < line->settings + line->count; setting++)
        if (!setting->used && strcmp(setting->name, name) == 0) {
            setting->used = true;
            return setting->value;
        }
    if (!preset)
        tk_line_refuse(line, "%s%s is missing", title(name), *name ? "=" : "");
    return preset ? preset : "";
}

int tk_line_whole(tk_arch_line *line, const char *name, int preset, int most)
{
    char usual[16];
    snprintf(usual, sizeof usual, "%d", preset);
    const char *text = tk_line_text(line, name, preset ? usual : NULL);
    double value;
    if (tk_number_parse(text, &value) && value >= 1 && value <= most && value == floor(value))
        return (int)value;
    tk_line_refuse(line, "%s must be a whole number from 1 to %d, not \"%s\"", title(name), most, text);
    return 1;
}

float tk_line_share(tk_arch_line *line, const char *name, const char *preset)
{
    const char *text = tk_line_text(line, name, preset);
    double value;
    if (tk_number_parse(text, &value) && value >= 0 && value < 1)
        return (float)value;
    tk_line_refuse(line, "%s must be from 0 to below 1, such as 0.25, not \"%s\"", title(name), text);
    return 0;
}

int tk_line_choice(tk_arch_line *line, const char *name, const char *const *words, int preset)
{
    const char *text = tk_line_text(line, name, preset < 0 ? NULL : words[preset]);
    int count = 0;
    for (; words[count]; count++)
        if (strcmp(words[count], text) == 0)
            return count;
    tk_pool pool = {0};
    tk_line_refuse(line, "%s must be %s or %s, not \"%s\"", title(name),
                   tk_words_join(&pool, words, count - 1), words[count - 1], text);
    tk_pool_free(&pool);
    return 0;
}

int tk_line_size(tk_arch_line *line, const char *name, const char *preset, int *sizes, int most)
{
    const char *text = tk_line_text(line, name, preset), *next = text;
    for (int count = 0; count < most && isdigit((unsigned char)*next);) {
        char *end;
        long value = strtol(next, &end, 10);
        if (value < 1 || value > 100000 || (*end && *end != 'x'))
            break;
        sizes[count++] = (int)value;
        if (!*end)
            return count;
        next = end + 1;
    }
    tk_line_refuse(line, "%s must be a size such as %s, not \"%s\"", title(name),
                   most == 2 ? "3 or 3x4" : "60x80x1", text);
    return 0;
}

bool tk_line_finish(tk_arch_line *line)
{
    for (const tk_setting *setting = line->settings; setting < line->settings + line->count; setting++) {
        if (setting->used)
            continue;
        if (*setting->name)
            tk_line_refuse(line, "%s= is given twice, or does not belong on this line", setting->name);
        else
            tk_line_refuse(line,
                           "did not expect \"%s\"; write settings as name=value, and decimals with a point",
                           setting->value);
    }
    return !line->failed;
}
