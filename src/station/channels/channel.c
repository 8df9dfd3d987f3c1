#include "station/channels/channel.h"

#include "station/core/json.h"
#include "station/core/names.h"
#include "station/core/url.h"

#include <regex.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static const tk_channel_type *const types[] = {&tk_channel_twilio,      &tk_channel_telegram,
                                               &tk_channel_ntfy,        &tk_channel_email,
                                               &tk_channel_earthranger, &tk_channel_webhook,
                                               &tk_channel_mqtt,        &tk_channel_program,
                                               &tk_channel_log,         NULL};

const tk_channel_type *tk_channel_type_of(const tk_service *service)
{
    for (int i = 0; service && types[i]; i++)
        if (tk_service_is(service, types[i]->name))
            return types[i];
    return NULL;
}

static const char *lack_of(tk_pool *pool, const tk_service *service)
{
    if (strcasecmp(service->name, "mqtt") == 0 || strcasecmp(service->name, "downlink") == 0)
        return "another name, such as sirens; the outbox keeps this one for downlinks";
    const tk_channel_type *type = tk_channel_type_of(service);
    if (!type) {
        const char *list = "a type, one of";
        for (int i = 0; types[i]; i++)
            list = tk_pool_printf(pool, "%s %s", list, types[i]->name);
        return list;
    }
    if (type->scheme && (!service->url || !tk_url_has_scheme(service->url, type->scheme)))
        return tk_pool_printf(pool, "a url that starts with %s:// or %ss://", type->scheme, type->scheme);
    if (type->needs & TK_NEEDS_PROGRAM && (!service->program || access(service->program, X_OK) != 0))
        return "a program that can be run, with its full path";
    return type->needs & TK_NEEDS_USER && !service->user       ? "a user"
           : type->needs & TK_NEEDS_SECRET && !service->secret ? "a token"
           : type->needs & TK_NEEDS_FROM && !service->from     ? "a from"
                                                               : NULL;
}

bool tk_channels_check(const tk_config *config, tk_error *error)
{
    tk_pool pool = {0};
    const char *lack = NULL;
    for (int i = 0; !lack && i < config->channel_count; i++) {
        const tk_service *c = &config->channels[i];
        if ((lack = lack_of(&pool, c)))
            tk_error_set(error, "%s: line %d: [channel %s] needs %s",
                         config->path ? config->path : "the configuration", c->line, c->name, lack);
    }
    tk_pool_free(&pool);
    return !lack;
}

static bool matches(const char *text, const char *pattern)
{
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matched = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    return matched;
}

const char *tk_channel_address(tk_pool *pool, const tk_channel_type *type, const char *typed, tk_error *error)
{
    bool international = type->phone_numbers && strncmp(typed, "00", 2) == 0;
    char *address = tk_pool_printf(pool, "%s%s", international ? "+" : "", typed + 2 * international);
    if (type->phone_numbers) {
        char *out = address;
        for (const char *at = address; *at; at++)
            if (!strchr(" -()", *at))
                *out++ = *at;
        *out = 0;
    }
    if (matches(typed, "^-?[0-9][.,][0-9]+E\\+[0-9]+$"))
        tk_error_set(error, "a spreadsheet has rounded the address to %s; format that column as text", typed);
    else if (!tk_name_valid(address))
        tk_error_set(error, "the address is empty, too long or has a line break");
    else if (type->address_pattern && !matches(address, type->address_pattern))
        tk_error_set(error, "the address \"%s\" is not %s", typed, type->address_hint);
    else
        return address;
    return NULL;
}

const char *tk_outgoing_json(tk_pool *pool, const tk_outgoing *m)
{
    return tk_json_text(pool, json_pack("{si sI ss ss ss sb ss so ss? ss? so so}", "version", 1, "id",
                                        (json_int_t)m->id, "kind", m->kind, "to", m->address, "text", m->text,
                                        "late", m->late, "time", tk_time_stamp(m->about).text, "incident",
                                        m->incident ? json_integer(m->incident) : json_null(), "eui",
                                        *m->eui ? m->eui : NULL, "node", *m->node ? m->node : NULL,
                                        "latitude", tk_json_number(m->place.latitude), "longitude",
                                        tk_json_number(m->place.longitude)));
}

tk_delivery tk_delivery_problem(tk_result result, const char *format, ...)
{
    tk_delivery delivery = {result};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(delivery.problem, sizeof delivery.problem, format, arguments);
    va_end(arguments);
    return delivery;
}
