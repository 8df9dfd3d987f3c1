#include "station/core/sms.h"

#include <string.h>

enum { GSM_ALONE = 160, GSM_PART = 153, UNICODE_ALONE = 70, UNICODE_PART = 67 };

/* 0 if the GSM alphabet lacks the letter. */
static int septets_of(const char *letter, size_t size)
{
    static const char beyond_ascii[] = "£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà", escaped[] = "\f^{}\\[~]|€";
    if (memmem(escaped, sizeof escaped - 1, letter, size))
        return 2;
    if (size == 1)
        return (*letter >= ' ' && *letter <= 'z' && *letter != '`') || *letter == '\n' || *letter == '\r';
    return memmem(beyond_ascii, sizeof beyond_ascii - 1, letter, size) != NULL;
}

static size_t letter_size(const char *letter)
{
    size_t size = 1;
    while ((letter[size] & 0xc0) == 0x80)
        size++;
    return size;
}

tk_sms_size tk_sms_measure(const char *utf8)
{
    tk_sms_size sms = {.parts = 1};
    for (const char *at = utf8; *at; at += letter_size(at))
        sms.unicode |= !septets_of(at, letter_size(at));
    int room = sms.unicode ? UNICODE_PART : GSM_PART, used = 0;
    for (const char *at = utf8; *at; at += letter_size(at)) {
        int units = sms.unicode ? 1 + (letter_size(at) == 4) : septets_of(at, letter_size(at));
        if (used + units > room) { /* no letter is split between parts */
            sms.parts++;
            used = 0;
        }
        used += units;
        sms.units += units;
    }
    if (sms.units <= (sms.unicode ? UNICODE_ALONE : GSM_ALONE))
        sms.parts = 1;
    return sms;
}
