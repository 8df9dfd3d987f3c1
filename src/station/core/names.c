#include "station/core/names.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

bool tk_eui_parse(const char *text, tk_eui *eui)
{
    tk_eui parsed = {""};
    int count = 0;
    for (text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0; *text; text++) {
        if (strchr(" :-", *text))
            continue;
        if (!isxdigit((unsigned char)*text) || count == TK_EUI_DIGITS)
            return false;
        parsed.text[count++] = (char)toupper((unsigned char)*text);
    }
    if (count == TK_EUI_DIGITS)
        *eui = parsed;
    return count == TK_EUI_DIGITS;
}

bool tk_name_valid(const char *name)
{
    for (const char *at = name; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    json_t *utf8 = *name && strlen(name) <= TK_MAX_NAME_BYTES ? json_string(name) : NULL;
    bool valid = utf8;
    json_decref(utf8);
    return valid;
}

bool tk_id_valid(const char *id)
{
    return !id[strspn(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")];
}
