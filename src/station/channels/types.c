/* The list of channel types, and what each needs of the configuration. */
#include "station/channels/channel.h"
#include "station/core/url.h"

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

static const char *lack_of_type(tk_pool *pool, const tk_service *service)
{
    if (strcasecmp(service->name, "mqtt") == 0 || strcasecmp(service->name, "downlink") == 0)
        return "another name, such as sirens; the outbox keeps this one for downlinks";
    if (!tk_channel_type_of(service)) {
        const char *list = "a type, one of";
        for (int i = 0; types[i]; i++)
            list = tk_pool_printf(pool, "%s %s", list, types[i]->name);
        return list;
    }
    return NULL;
}

static const char *lack_of_setting(tk_pool *pool, const tk_service *service)
{
    const tk_channel_type *type = tk_channel_type_of(service);
    if (type->scheme && (!service->url || !tk_url_has_scheme(service->url, type->scheme)))
        return tk_pool_printf(pool, "a url that starts with %s:// or %ss://", type->scheme, type->scheme);
    if (type->needs & TK_NEEDS_PROGRAM && (!service->program || access(service->program, X_OK) != 0))
        return "a program that can be run, with its full path";
    if (type->needs & TK_NEEDS_USER && !service->user)
        return "a user";
    if (type->needs & TK_NEEDS_SECRET && !service->secret)
        return "a token";
    if (type->needs & TK_NEEDS_FROM && !service->from)
        return "a from";
    if (type == &tk_channel_earthranger && service->user && !service->client_id)
        return "a client_id beside its user and password";
    if (service->concurrency > TK_MAX_CONCURRENCY)
        return tk_pool_printf(pool, "a concurrency of at most %d", TK_MAX_CONCURRENCY);
    return !service->certificate == !service->key ? NULL : "both a certificate and its key";
}

static bool check_each(const tk_config *config, const char *lack_of(tk_pool *, const tk_service *),
                       tk_error *error)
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

bool tk_channels_check_types(const tk_config *config, tk_error *error)
{
    return check_each(config, lack_of_type, error);
}

bool tk_channels_check(const tk_config *config, tk_error *error)
{
    return tk_channels_check_types(config, error) && check_each(config, lack_of_setting, error);
}
