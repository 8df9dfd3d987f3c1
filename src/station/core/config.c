/* What the configuration says; config_file.c reads it. */
#include "station/core/config.h"

#include <string.h>
#include <strings.h>

const tk_service *tk_config_channel(const tk_config *config, const char *name)
{
    for (int i = 0; i < config->channel_count; i++)
        if (strcasecmp(config->channels[i].name, name) == 0)
            return &config->channels[i];
    return NULL;
}

const tk_language *tk_config_language(const tk_config *config, const char *code)
{
    for (int i = 0; i < config->language_count; i++)
        if (strcasecmp(config->languages[i].code, code) == 0)
            return &config->languages[i];
    return NULL;
}

const char *tk_config_text(const tk_config *config, const char *code, tk_text_kind kind)
{
    const tk_language *language = tk_config_language(config, code), *english = config->languages;
    if (language && language->texts[kind])
        return language->texts[kind];
    return english->texts[kind] ? english->texts[kind] : tk_text_rules[kind].english;
}

bool tk_service_is(const tk_service *service, const char *type)
{
    return service->type && strcasecmp(service->type, type) == 0;
}

bool tk_service_uses(const tk_service *service, const char *field)
{
    for (int i = 0; service->headers[i]; i++)
        if (strstr(service->headers[i], field))
            return true;
    return (service->url && strstr(service->url, field)) || (service->body && strstr(service->body, field));
}

const char *tk_config_template_id(const tk_config *config, const char *code, const char *kind, bool late)
{
    const tk_language *language = tk_config_language(config, code), *english = config->languages;
    for (int k = 0; k < TK_TEXT_LATE; k++) {
        if (strcmp(tk_text_rules[k].name, kind) != 0)
            continue;
        bool own = language && (language->texts[k] || language->template_ids[late][k]);
        return (own ? language : english)->template_ids[late][k];
    }
    return NULL;
}

bool tk_config_takes_texts(const tk_config *config)
{
    for (int i = 0; i < config->channel_count; i++)
        if (config->channels[i].spool || config->channels[i].incoming_secret)
            return true;
    return false;
}
