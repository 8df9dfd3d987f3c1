#include "node/core/look.h"

#include "common/message.h"

const char *tk_seen_name(tk_seen seen)
{
    static const char *const names[TK_SEEN_COUNT] = {"other", "person", "elephant", "scenery"};
    return names[seen];
}

void tk_look_format(const tk_look *look, tk_line *line)
{
    tk_line_add(line, "%s class %d confidence %d votes %d of %d", tk_seen_name(look->seen), look->label,
                look->confidence, look->votes, look->frames);
}

bool tk_look_parse(char *text, tk_look *look)
{
    enum { LABEL, CONFIDENCE, VOTES, FRAMES, NUMBERS, WORDS = 1 + 2 * NUMBERS };
    char *words[WORDS];
    uint32_t numbers[NUMBERS];
    if (tk_text_split(text, words, WORDS) != WORDS)
        return false;
    for (int i = 0; i < NUMBERS; i++)
        if (!tk_text_number(words[2 + 2 * i], UINT8_MAX, &numbers[i]))
            return false;
    for (int seen = 0; seen < TK_SEEN_COUNT; seen++) {
        if (tk_text_same(words[0], tk_seen_name(seen))) {
            *look = (tk_look){seen, numbers[LABEL], numbers[CONFIDENCE], numbers[VOTES], numbers[FRAMES]};
            return look->votes <= look->frames && look->frames <= TK_MAX_FRAMES;
        }
    }
    return false;
}
