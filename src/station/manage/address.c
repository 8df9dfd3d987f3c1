#include "station/manage/address.h"

#include "base/numbers.h"
#include "station/channels/channel.h"
#include "station/core/names.h"
#include "station/core/pattern.h"

#include <string.h>

enum { FEWEST_DIGITS = 7, MOST_DIGITS = 15 };
static const char digits[] = "0123456789";

/* Phones wrap a copied number in marks of direction, and space it with characters that do not break. */
static char *without_invisible_marks(tk_pool *pool, const char *typed)
{
    static const struct {
        const char *start;
        unsigned char first, last; /* the byte after it */
        char plain;
    } marks[] = {{"\xc2", 0xa0, 0xa0, ' '},     {"\xe2\x80", 0x80, 0x8a, ' '}, {"\xe2\x80", 0x8b, 0x8f},
                 {"\xe2\x80", 0x90, 0x95, '-'}, {"\xe2\x80", 0xaa, 0xae},      {"\xe2\x80", 0xaf, 0xaf, ' '},
                 {"\xe2\x81", 0xa0, 0xa9},      {"\xef\xbb", 0xbf, 0xbf}};
    char *clean = TK_NEW(pool, char, strlen(typed) + 1), *out = clean;
    while (*typed) {
        char plain = *typed;
        size_t length = 1;
        for (int i = 0; i < TK_COUNT(marks); i++) {
            const size_t start = strlen(marks[i].start);
            if (strncmp(typed, marks[i].start, start) == 0 && (unsigned char)typed[start] >= marks[i].first &&
                (unsigned char)typed[start] <= marks[i].last)
                plain = marks[i].plain, length = start + 1;
        }
        if (plain)
            *out++ = plain;
        typed += length;
    }
    return clean;
}

/* As 9E+11 or 9.1555E+11. */
static bool is_rounded(const char *text)
{
    const char *exponent = text + strspn(text, "-0123456789.,");
    return exponent > text && strncasecmp(exponent, "E+", 2) == 0 &&
           !exponent[2 + strspn(exponent + 2, digits)];
}

/* A program takes any address, so its names have to tell whether it wants phone numbers. */
static bool is_dialling_program(const tk_service *channel)
{
    static const char *const signs[] = {"modem", "sms", "gsm", "gammu", "mmcli", "dial", "phone", "voice"};
    for (int i = 0; channel->program && tk_service_is(channel, "program") && i < TK_COUNT(signs); i++)
        if (strcasestr(channel->name, signs[i]) || strcasestr(basename(channel->program), signs[i]))
            return true;
    return false;
}

/* Without + or 0 before it, a spreadsheet has most likely taken one of them off. */
static bool is_phone_number(const char *text)
{
    const char *number = text + (*text == '+');
    const size_t length = strlen(number);
    return (*text == '+' || *text == '0') && strspn(number, digits) == length && length >= FEWEST_DIGITS &&
           length <= MOST_DIGITS;
}

/* With + for 00, and without the marks that group its digits. */
static const char *plain_number(tk_pool *pool, const char *typed)
{
    char *number = strncmp(typed, "00", 2) == 0 ? tk_pool_printf(pool, "+%s", typed + 2)
                                                : tk_pool_printf(pool, "%s", typed),
         *out = number;
    for (const char *at = number; *at; at++)
        if (!strchr(" -()", *at))
            *out++ = *at;
    *out = 0;
    return number;
}

const char *tk_address_parse(tk_pool *pool, const tk_service *channel, const char *typed, tk_error *error)
{
    const tk_channel_type *type = tk_channel_type_of(channel);
    const bool dials = is_dialling_program(channel);
    if (type->address_pattern)
        typed = without_invisible_marks(pool, typed);
    const char *address = dials || type->phone_numbers ? plain_number(pool, typed) : typed;
    if (is_rounded(typed))
        tk_error_set(error, "a spreadsheet has rounded the address to %s; format that column as text", typed);
    else if (!tk_name_valid(address))
        tk_error_set(error, "the address is empty, too long or has a line break");
    else if (type->address_pattern && !tk_pattern_find(pool, type->address_pattern, address))
        tk_error_set(error, "the address \"%s\" is not %s", typed, type->address_hint);
    else if (dials && !is_phone_number(address))
        tk_error_set(
            error,
            "the address \"%s\" is not one phone number with + and its country code, which [channel %s] "
            "needs to dial; in a spreadsheet, format that column as text",
            typed, channel->name);
    else
        return address;
    return NULL;
}
