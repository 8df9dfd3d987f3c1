#include "station/manage/position.h"

#include "base/numbers.h"
#include "base/table/table.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 80 };

typedef struct {
    double degrees;
    int numbers;     /* 1 to 3 */
    char hemisphere; /* N, S, E, W or 0 */
    bool bare;       /* one whole number, which may as well be half of 26,6 */
} angle;

/* Leaves numbers, a sign and hemispheres, with spaces between them. */
static bool separate_words(const char *text, size_t length, char words[3 * LONGEST_TEXT + 1])
{
    static const char *const marks[] = {"deg", "°", "º", "˚", "′", "″", "’", "”", "'", "\"", ":", "\xc2\xa0"};
    if (length > LONGEST_TEXT)
        return false;
    for (const char *end = text + length; text < end;) {
        int mark = 0;
        while (mark < TK_COUNT(marks) && strncmp(text, marks[mark], strlen(marks[mark])) != 0)
            mark++;
        if (mark < TK_COUNT(marks)) {
            text += strlen(marks[mark]);
            *words++ = ' ';
        } else if (isalpha((unsigned char)*text)) {
            words += sprintf(words, " %c ", toupper((unsigned char)*text++));
        } else {
            *words++ = *text++;
        }
    }
    *words = 0;
    return true;
}

static bool read_angle(const char *text, size_t length, angle *a)
{
    char words[3 * LONGEST_TEXT + 1], *rest;
    bool ended = false, fraction = false, negative = false;
    *a = (angle){0};
    if (!separate_words(text, length, words))
        return false;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        double value;
        if (strchr("NSEW", *word) && !a->hemisphere) {
            a->hemisphere = *word;
            ended = a->numbers;
            continue;
        }
        if (ended || fraction || a->numbers == 3 || *word == ',' || !tk_table_number(word, &value) ||
            (a->numbers && (signbit(value) || value >= 60)))
            return false;
        negative |= signbit(value) != 0;
        fraction = strpbrk(word, ".,");
        a->degrees += fabs(value) / pow(60, a->numbers++);
    }
    a->bare = a->numbers == 1 && !fraction && !a->hemisphere;
    if (negative || a->hemisphere == 'S' || a->hemisphere == 'W')
        a->degrees = -a->degrees;
    return a->numbers && !(negative && a->hemisphere);
}

static bool fits(const angle *a, tk_axis axis)
{
    return strchr(axis == TK_LATITUDE ? "NS" : "EW", a->hemisphere) &&
           fabs(a->degrees) <= (axis == TK_LATITUDE ? 90 : 180);
}

bool tk_degrees_parse(const char *text, tk_axis axis, double *degrees)
{
    angle a = {0};
    bool read = tk_table_number(text, &a.degrees) || read_angle(text, strlen(text), &a);
    *degrees = a.degrees;
    return read && fits(&a, axis);
}

static bool read_halves(const char *text, size_t first_length, const char *second, tk_place *place)
{
    angle a, b;
    if (!read_angle(text, first_length, &a) || !read_angle(second, strlen(second), &b) ||
        a.numbers != b.numbers || !a.hemisphere != !b.hemisphere || (a.bare && b.bare))
        return false;
    const bool reversed = a.hemisphere == 'E' || a.hemisphere == 'W';
    const angle *north = reversed ? &b : &a, *east = reversed ? &a : &b;
    *place = (tk_place){north->degrees, east->degrees};
    return fits(north, TK_LATITUDE) && fits(east, TK_LONGITUDE);
}

/* Commas and spaces also stand inside a number, so every place where the halves could meet is tried. */
static bool read_pair(const char *text, tk_place *place)
{
    char inner[LONGEST_TEXT + 1];
    if (*text == '(' && text[strlen(text) - 1] == ')') {
        snprintf(inner, sizeof inner, "%.*s", (int)strlen(text) - 2, text + 1);
        text = inner;
    }
    *place = TK_NOWHERE;
    for (size_t at = 1; at <= LONGEST_TEXT && text[at - 1] && text[at]; at++) {
        const bool separator = strchr(" ,;/", text[at]);
        tk_place found;
        if (!(separator || isalpha((unsigned char)text[at]) || isalpha((unsigned char)text[at - 1])) ||
            !read_halves(text, at, text + at + separator, &found))
            continue;
        if (tk_place_valid(*place) &&
            (found.latitude != place->latitude || found.longitude != place->longitude))
            return false;
        *place = found;
    }
    return tk_place_valid(*place);
}

/* In the order of trust: a link may hold both its pin and the middle of the view. */
static bool read_link(const char *text, tk_place *place)
{
    static const char *const forms[][2] = {{"!3d", "!4d"}, {"mlat=", "&mlon="}, {"q=", ","},
                                           {"q=", "%2C"},  {"query=", ","},     {"query=", "%2C"},
                                           {"ll=", ","},   {"/@", ","},         {"geo:", ","}};
    for (int i = 0; i < TK_COUNT(forms); i++) {
        const char *first = strstr(text, forms[i][0]);
        char *middle, *end;
        if (!first)
            continue;
        place->latitude = strtod(first += strlen(forms[i][0]), &middle);
        if (middle == first || strncasecmp(middle, forms[i][1], strlen(forms[i][1])) != 0)
            continue;
        place->longitude = strtod(middle += strlen(forms[i][1]), &end);
        if (end != middle)
            return true;
    }
    return false;
}

/* Up to four numbers with spaces between; *text is left after them. */
static int read_numbers(const char **text, double numbers[4])
{
    int count = 0;
    for (char *end; count < 4 && (numbers[count] = strtod(*text, &end), end != *text); *text = end)
        count++;
    return count;
}

/* POINT (longitude latitude), perhaps with a height. */
static bool read_wkt(const char *text, tk_place *place)
{
    const char *point = strcasestr(text, "POINT"), *at = point ? strchr(point, '(') : NULL;
    double numbers[4];
    if (!at || (at++, read_numbers(&at, numbers)) < 2)
        return false;
    *place = (tk_place){numbers[1], numbers[0]};
    return *at == ')';
}

/* ODK and KoboToolbox: latitude, longitude, altitude and accuracy. */
static bool read_survey_point(const char *text, tk_place *place)
{
    const bool fraction = text[strspn(text, "-0123456789")] == '.';
    double numbers[4];
    if (!fraction || read_numbers(&text, numbers) < 3 || *text)
        return false;
    *place = (tk_place){numbers[0], numbers[1]};
    return true;
}

/* Krüger's series to the second order in n, which is right to well under a metre. */
static tk_place from_utm(long zone, double easting, double northing)
{
    const double n = 1 / (2 * 298.257223563 - 1), radius = 0.9996 * 6378137 / (1 + n) * (1 + n * n / 4);
    const double beta[] = {n / 2 - 2 * n * n / 3, n * n / 48},
                 delta[] = {2 * n - 2 * n * n / 3, 7 * n * n / 3};
    const double xi = northing / radius, eta = (easting - 500000) / radius;
    double north = xi, east = eta;
    for (int j = 1; j <= 2; j++) {
        north -= beta[j - 1] * sin(2 * j * xi) * cosh(2 * j * eta);
        east -= beta[j - 1] * cos(2 * j * xi) * sinh(2 * j * eta);
    }
    const double chi = asin(sin(north) / cosh(east));
    return (tk_place){(chi + delta[0] * sin(2 * chi) + delta[1] * sin(4 * chi)) * 180 / M_PI,
                      6.0 * (double)zone - 183 + atan2(sinh(east), cos(north)) * 180 / M_PI};
}

/* 46R 539827 2942145. The letter is a band, or N or S for a hemisphere. Band S ends at 40° north, and only
 * ocean has a lower northing in the south. */
static bool read_utm(const char *text, tk_place *place)
{
    const double end_of_band_s = 4.5e6, southern_offset = 1e7;
    char *at;
    const long zone = strtol(text, &at, 10);
    at += strspn(at, " ");
    const int band = toupper((unsigned char)*at);
    if (zone < 1 || zone > 60 || band < 'C' || band > 'X')
        return false;
    const double easting = strtod(at + 1, &at), northing = strtod(at + strspn(at, "mE, "), &at);
    if (!(easting >= 1e5 && easting <= 9e5 && northing > 0 && northing <= southern_offset) ||
        at[strspn(at, "mN ")])
        return false;
    const bool southern = band < 'N' || (band == 'S' && northing > end_of_band_s);
    *place = from_utm(zone, easting, northing - southern * southern_offset);
    return true;
}

bool tk_position_parse(const char *text, tk_place *place)
{
    return (read_link(text, place) || read_wkt(text, place) || read_survey_point(text, place) ||
            read_utm(text, place) || read_pair(text, place)) &&
           tk_place_valid(*place);
}
