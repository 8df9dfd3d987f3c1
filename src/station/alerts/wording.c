#include "station/alerts/wording.h"

#include <string.h>

static const char *format_time(tk_pool *pool, const tk_station *station, const char *language,
                               tk_text_kind format, tk_time time)
{
    enum { SIZE = 200 };
    if (station->clock.is_suspect)
        time -= station->clock.skew;
    return tk_time_format(time, tk_config_text(station->config, language, format), TK_NEW(pool, char, SIZE),
                          SIZE);
}

static const char *describe_place(tk_pool *pool, const tk_config *config, const char *node, tk_place place,
                                  const tk_recipient *to)
{
    if (!tk_place_valid(to->home) || !tk_place_valid(place))
        return node;
    const char *word = tk_config_text(config, to->language, TK_TEXT_DIRECTIONS);
    for (int skip = tk_place_direction(to->home, place); skip > 0; skip--)
        word += strcspn(word, ",") + 1;
    word += strspn(word, " ");
    const tk_field fields[] = {
        {"node", node},
        {"distance", tk_pool_printf(pool, "%.1f", tk_place_distance_km(to->home, place))},
        {"direction", tk_pool_printf(pool, "%.*s", (int)strcspn(word, ","), word)},
        {0}};
    return tk_template_fill(pool, tk_config_text(config, to->language, TK_TEXT_PLACE), fields);
}

static const char *format_degrees(tk_pool *pool, double degrees)
{
    return isnan(degrees) ? "?" : tk_pool_printf(pool, "%.5f", degrees);
}

const char *tk_word(tk_pool *pool, const tk_station *station, const tk_notice *notice, const tk_recipient *to)
{
    const tk_config *config = station->config;
    tk_place place = notice->place ? *notice->place : TK_NOWHERE;
    const tk_field fields[] = {
        {"name", to->name},
        {"time", format_time(pool, station, to->language, TK_TEXT_TIME_FORMAT, notice->about)},
        {"date", format_time(pool, station, to->language, TK_TEXT_DATE_FORMAT, notice->about)},
        {"link", config->public_url},
        {"node", notice->node},
        {"place", describe_place(pool, config, notice->node, place, to)},
        {"latitude", format_degrees(pool, place.latitude)},
        {"longitude", format_degrees(pool, place.longitude)},
        notice->fields[0],
        notice->fields[1],
        notice->fields[2],
        {0}};
    char *text = tk_template_fill(pool, tk_config_text(config, to->language, notice->kind), fields);
    for (size_t end = strlen(text); end && text[end - 1] == ' ';)
        text[--end] = 0;
    return text;
}

const char *tk_word_late(tk_pool *pool, const tk_station *station, const char *language, const char *text,
                         tk_time about)
{
    const tk_field fields[] = {{"text", text},
                               {"time", format_time(pool, station, language, TK_TEXT_TIME_FORMAT, about)},
                               {"date", format_time(pool, station, language, TK_TEXT_DATE_FORMAT, about)},
                               {0}};
    return tk_template_fill(pool, tk_config_text(station->config, language, TK_TEXT_LATE), fields);
}
