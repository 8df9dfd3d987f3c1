/* PGM and PPM, as text or binary. Debian's libnetpbm is not safe to call from several threads. */
#include "data/formats.h"

#include <ctype.h>

typedef struct {
    const uint8_t *at, *end;
} cursor;

static void skip_comment(cursor *c)
{
    if (c->at < c->end && *c->at == '#')
        while (c->at < c->end && *c->at != '\n' && *c->at != '\r')
            c->at++;
}

/* False unless a number from 0 to 65535 comes next. */
static bool take_number(cursor *c, uint32_t *value)
{
    for (skip_comment(c); c->at < c->end && isspace(*c->at); skip_comment(c))
        c->at++;
    const uint8_t *start = c->at;
    for (*value = 0; c->at < c->end && isdigit(*c->at) && *value <= UINT16_MAX; c->at++)
        *value = *value * 10 + (*c->at - '0');
    return c->at > start && *value <= UINT16_MAX;
}

static bool take_pixel(cursor *c, bool text, bool wide, uint32_t *value)
{
    if (text)
        return take_number(c, value);
    *value = wide ? (uint32_t)c->at[0] << 8 | c->at[1] : c->at[0];
    c->at += wide ? 2 : 1;
    return true;
}

bool tk_pnm_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    bool text = data[1] <= '3';
    int channels = data[1] == '2' || data[1] == '5' ? 1 : 3;
    cursor c = {data + 2, data + size};
    uint32_t width, height, white;
    if (!take_number(&c, &width) || !take_number(&c, &height) || !take_number(&c, &white) || white == 0)
        return tk_fail(error, "the header needs a width, a height and a maximum from 1 to 65535");
    skip_comment(&c);
    bool wide = white > 255;
    size_t count = (size_t)width * height * channels, left = (size_t)(c.end - c.at);
    if (left <= count * (wide && !text ? 2 : 1))
        return tk_fail(error, "the file is cut short");
    void *pixels = tk_frame_allocate(pool, frame, width, height, channels, (int)white, error);
    if (!pixels)
        return false;
    /* Windows ends the header with two bytes. */
    bool crlf = left == count * (wide ? 2 : 1) + 2 && c.at[0] == '\r' && c.at[1] == '\n';
    c.at += crlf ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t value;
        if (!take_pixel(&c, text, wide, &value))
            return tk_fail(error, "value %zu of %zu is missing or not a number up to 65535", i + 1, count);
        if (value > white)
            return tk_fail(error, "it holds the value %u, over its stated maximum of %u", value, white);
        if (wide)
            ((uint16_t *)pixels)[i] = (uint16_t)value;
        else
            ((uint8_t *)pixels)[i] = (uint8_t)value;
    }
    return true;
}
