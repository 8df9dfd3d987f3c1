#include "train/lines.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void blank_out(char *text, const char *part)
{
    for (char *found = text; (found = strstr(found, part));)
        memset(found, ' ', strlen(part));
}

tk_lines tk_lines_start(tk_pool *pool, const char *text)
{
    char *copy = tk_pool_printf(pool, "%s", text);
    blank_out(copy, "\xef\xbb\xbf"); /* byte order mark */
    blank_out(copy, "\xc2\xa0");     /* no-break space */
    return (tk_lines){copy};
}

/* A # within a word or within quotes is text, as in a folder's name. A spreadsheet may quote a whole comment.
 */
static char *comment_start(char *line, char *end)
{
    if (line[0] == '"' && line[1] == '#')
        return line;
    bool quoted = false;
    for (char *c = line; c < end; c++) {
        quoted ^= *c == '"';
        if (*c == '#' && !quoted && (c == line || strchr(" \t,;", c[-1])))
            return c;
    }
    return end;
}

char *tk_lines_next(tk_lines *lines)
{
    while (*lines->rest) {
        char *line = lines->rest, *end = line + strcspn(line, "\r\n");
        lines->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != 0);
        lines->number++;
        *comment_start(line, end) = 0;
        if (*(line = tk_text_trim(line)))
            return line;
    }
    return NULL;
}

bool tk_number_parse(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end > text && !*end && isfinite(*value) && !strpbrk(text, "xX");
}
