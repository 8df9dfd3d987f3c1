/* The list of channel types, and what each needs of the configuration. */
#include "base/numbers.h"
#include "station/channels/channel.h"
#include "station/core/template.h"
#include "station/core/url.h"

#include <string.h>
#include <unistd.h>

static const tk_channel_type *const types[] = {&tk_channel_twilio,      &tk_channel_voice,
                                               &tk_channel_sms,         &tk_channel_android,
                                               &tk_channel_gammu,       &tk_channel_telegram,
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

static const char *lack_of_type(tk_pool *pool, const tk_config *config, const tk_service *service)
{
    (void)config;
    if (strcasecmp(service->name, "mqtt") == 0 || strcasecmp(service->name, "downlink") == 0)
        return "another name, such as sirens; the outbox keeps this one for downlinks";
    if (tk_channel_type_of(service))
        return NULL;
    const char *list = "a type, one of";
    for (int i = 0; types[i]; i++)
        list = tk_pool_printf(pool, "%s %s", list, types[i]->name);
    return list;
}

static bool has_spool(tk_pool *pool, const tk_service *service)
{
    static const char *const folders[] = {"inbox", "outbox", "sent", "error", NULL};
    for (int i = 0; folders[i]; i++)
        if (!service->spool || access(tk_pool_printf(pool, "%s/%s/", service->spool, folders[i]), W_OK) != 0)
            return false;
    return true;
}

#define REQUEST_FIELDS "{address} {digits} {text} {template} {unicode} {from} {user} {token}"

static bool has_sound_templates(const tk_service *service)
{
    tk_error ignored;
    for (int i = 0; service->headers[i]; i++)
        if (!tk_template_check(service->headers[i], REQUEST_FIELDS, &ignored))
            return false;
    return tk_template_check(service->url, REQUEST_FIELDS, &ignored) &&
           (!service->body || tk_template_check(service->body, REQUEST_FIELDS, &ignored)) &&
           tk_service_uses(service, "{text}") &&
           (tk_service_uses(service, "{address}") || tk_service_uses(service, "{digits}"));
}

/* Under India's rules a text without its id is dropped, and a late one is another text. English matters only
 * if it is used, which the configuration cannot tell, so one whole language is enough here. */
static const char *lack_of_template_id(tk_pool *pool, const tk_config *config)
{
    static const struct {
        const char *kind;
        bool late;
    } needed[] = {{"warning"}, {"update"}, {"clear"}, {"false_alarm"}, {"warning", true}, {"update", true}};
    const char *lack = NULL;
    for (const tk_language *language = config->languages;
         language < config->languages + config->language_count; language++) {
        lack = NULL;
        for (int i = 0; !lack && i < TK_COUNT(needed); i++)
            if (!tk_config_template_id(config, language->code, needed[i].kind, needed[i].late))
                lack = tk_pool_printf(pool, "%s%s_template in [text %s]", needed[i].late ? "late_" : "",
                                      needed[i].kind, language->code);
        if (lack && (language != config->languages || language->template_ids[0][TK_TEXT_WARNING]))
            break;
    }
    return lack;
}

static const char *lack_of_setting(tk_pool *pool, const tk_config *config, const tk_service *service)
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
    if (type->needs & TK_NEEDS_RECORDING &&
        !(service->recording && tk_url_has_scheme(service->recording, "http")))
        return "a recording, as a url that Twilio can fetch";
    if (type->needs & TK_NEEDS_SPOOL && !has_spool(pool, service))
        return "a spool with the folders inbox, outbox, sent and error, which this user may write to";
    if (type->needs & TK_NEEDS_SUCCESS && !service->success)
        return "a success pattern, since many services answer 200 to a failure";
    if (type->needs & TK_NEEDS_SUCCESS && !has_sound_templates(service))
        return "a url or body with {text} and with {address} or {digits}, and no fields but " REQUEST_FIELDS;
    if (type == &tk_channel_earthranger && service->user && !service->client_id)
        return "a client_id beside its user and password";
    if (service->concurrency > TK_MAX_CONCURRENCY)
        return tk_pool_printf(pool, "a concurrency of at most %d", TK_MAX_CONCURRENCY);
    if (!service->certificate != !service->key)
        return "both a certificate and its key";
    return tk_service_uses(service, "{template}") ? lack_of_template_id(pool, config) : NULL;
}

static bool check_each(const tk_config *config,
                       const char *lack_of(tk_pool *, const tk_config *, const tk_service *), tk_error *error)
{
    tk_pool pool = {0};
    const char *lack = NULL;
    for (int i = 0; !lack && i < config->channel_count; i++) {
        const tk_service *c = &config->channels[i];
        if ((lack = lack_of(&pool, config, c)))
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
