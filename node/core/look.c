#include "node/core/look.h"

#include "common/message.h"

static const struct {
    const char *name;
    uint8_t at, most;
} fields[] = {
    {"class", offsetof(tk_look, label), UINT8_MAX},
    {"confidence", offsetof(tk_look, confidence), UINT8_MAX},
    {"votes", offsetof(tk_look, votes), TK_LOOK_MOST_FRAMES},
    {"of", offsetof(tk_look, frames), TK_LOOK_MOST_FRAMES},
    {"count", offsetof(tk_look, count), UINT8_MAX},
    {"direction", offsetof(tk_look, direction), TK_DIRECTION_COUNT - 1},
    {"doubt", offsetof(tk_look, doubt), TK_DOUBT_COUNT - 1},
    {"people", offsetof(tk_look, people), 1},
    {"shutters", offsetof(tk_look, shutters), UINT8_MAX},
    {"pattern", offsetof(tk_look, pattern), UINT8_MAX},
    {"aim", offsetof(tk_look, aim), TK_AIM_COUNT - 1},
};

enum { FIELDS = sizeof fields / sizeof *fields, REQUIRED_FIELDS = 4 };

const char *tk_seen_name(tk_seen seen)
{
    static const char *const names[TK_SEEN_COUNT] = {"other", "person", "elephant", "scenery", "possible"};
    return names[seen];
}

void tk_look_format(const tk_look *look, tk_line *line)
{
    tk_line_add(line, "%s", tk_seen_name(look->seen));
    for (int i = 0; i < FIELDS; i++) {
        int value = ((const uint8_t *)look)[fields[i].at];
        if (value || i < REQUIRED_FIELDS)
            tk_line_add(line, " %s %d", fields[i].name, value);
    }
}

static bool parse_field(const char *name, const char *number, tk_look *look)
{
    uint32_t value;
    for (int i = 0; i < FIELDS; i++) {
        if (!tk_text_same(name, fields[i].name))
            continue;
        if (!tk_text_number(number, fields[i].most, &value))
            return false;
        ((uint8_t *)look)[fields[i].at] = (uint8_t)value;
    }
    return true;
}

bool tk_look_parse(char *text, tk_look *look)
{
    enum { MOST_WORDS = 1 + 2 * (FIELDS + 1) };
    char *words[MOST_WORDS];
    int count = tk_text_split(text, words, MOST_WORDS);
    if (count < 1 + 2 * REQUIRED_FIELDS || count > MOST_WORDS || count % 2 == 0)
        return false;
    *look = (tk_look){0};
    while (look->seen < TK_SEEN_COUNT && !tk_text_same(words[0], tk_seen_name(look->seen)))
        look->seen++;
    for (int at = 1; at < count; at += 2)
        if (!parse_field(words[at], words[at + 1], look))
            return false;
    return look->seen < TK_SEEN_COUNT && look->votes <= look->frames;
}
