#include "common/text.h"

#include "common/bytes.h"
#include "common/crc.h"

#include <string.h>

static void add_character(tk_line *line, char character)
{
    if (line->length + 1 < sizeof line->text)
        line->text[line->length++] = character;
    line->text[line->length] = 0;
}

static void add_number(tk_line *line, unsigned number)
{
    unsigned place = 1;
    while (number / place >= 10)
        place *= 10;
    for (; place; place /= 10)
        add_character(line, (char)('0' + number / place % 10));
}

void tk_line_add_list(tk_line *line, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%') {
            add_character(line, *format);
        } else if (*++format == 's') {
            for (const char *text = va_arg(arguments, const char *); *text; text++)
                add_character(line, *text);
        } else if (*format == 'u') {
            add_number(line, va_arg(arguments, unsigned));
        } else {
            int number = va_arg(arguments, int);
            if (number < 0)
                add_character(line, '-');
            add_number(line, number < 0 ? 0u - (unsigned)number : (unsigned)number);
        }
    }
}

void tk_line_add(tk_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tk_line_add_list(line, format, arguments);
    va_end(arguments);
}

void tk_line_add_hex(tk_line *line, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < size; i++) {
        add_character(line, digits[bytes[i] >> 4]);
        add_character(line, digits[bytes[i] & 15]);
    }
}

void tk_line_add_seal(tk_line *line)
{
    uint8_t crc[2];
    tk_big_endian_put(crc, 2, tk_crc16(0, line->text, line->length));
    add_character(line, '*');
    tk_line_add_hex(line, crc, 2);
}

tk_line_seal tk_line_remove_seal(tk_line *line)
{
    char *star = strchr(line->text, '*');
    if (!star)
        return TK_LINE_PLAIN;
    *star = 0;
    line->length = (size_t)(star - line->text);
    uint8_t crc[2];
    bool good = tk_text_hex(star + 1, crc, 2) == 2 &&
                tk_big_endian_get(crc, 2) == tk_crc16(0, line->text, line->length);
    return good ? TK_LINE_SEALED : TK_LINE_DAMAGED;
}

bool tk_line_read(tk_line_reader *reader, int byte)
{
    tk_line *line = &reader->line;
    if (reader->complete) {
        reader->complete = reader->spoiled = false;
        line->text[line->length = 0] = 0;
    }
    if (byte == '\r' || byte == '\n')
        reader->complete = true;
    else if (byte == '\b' || byte == 0x7f)
        line->text[line->length -= line->length > 0] = 0;
    else if ((byte < ' ' && byte != '\t') || byte > '~' || line->length + 1 == sizeof line->text)
        reader->spoiled = true;
    else
        add_character(line, byte == '\t' ? ' ' : (char)byte);
    return reader->complete && line->length > 0;
}

int tk_text_split(char *text, char **words, int most)
{
    int count = 0;
    for (bool in_word = false; *text; text++) {
        bool starts_word = !in_word && *text != ' ';
        in_word = *text != ' ';
        if (starts_word && count++ < most)
            words[count - 1] = text;
        if (!in_word)
            *text = 0;
    }
    return count;
}

static int upper(char character)
{
    return character >= 'a' && character <= 'z' ? character - 'a' + 'A' : character;
}

bool tk_text_same(const char *a, const char *b)
{
    for (; *a && upper(*a) == upper(*b); a++)
        b++;
    return !*a && !*b;
}

const char *tk_text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool tk_text_number(const char *text, uint32_t most, uint32_t *number)
{
    uint64_t value = 0;
    do {
        if (*text < '0' || *text > '9')
            return false;
        value = value * 10 + (uint64_t)(*text - '0');
        if (value > most)
            return false;
    } while (*++text);
    *number = (uint32_t)value;
    return true;
}

static int hex_digit(char character)
{
    int letter = upper(character);
    return letter >= '0' && letter <= '9'   ? letter - '0'
           : letter >= 'A' && letter <= 'F' ? letter - 'A' + 10
                                            : -1;
}

int tk_text_hex(const char *text, uint8_t *bytes, int most)
{
    int count = 0;
    for (; *text; text += 2) {
        text += count > 0 && (*text == ':' || *text == '-');
        int high = hex_digit(text[0]), low = high < 0 ? -1 : hex_digit(text[1]);
        if (low < 0 || count == most)
            return -1;
        bytes[count++] = (uint8_t)(high << 4 | low);
    }
    return count;
}
