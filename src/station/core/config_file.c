/* Reads and checks the configuration file. */
#include "station/core/config.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/table/table.h"
#include "http/access.h"
#include "station/core/pattern.h"
#include "station/core/template.h"
#include "station/core/url.h"

#include <ini.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20, MAX_LINE_BYTES = 4096, MAX_CHANNELS = 32, MIN_SECRET_LENGTH = 16 };
#define USUAL_TIMEOUT (15 * TK_SECOND)
#define MODEM_TIMEOUT (90 * TK_SECOND) /* gammu-smsd rests for 30 s by default */

typedef enum {
    TEXT,
    SPAN,
    NUMBER,
    URL,
    PATH,
    FILE_NAME,
    ZONE,
    ARGUMENT,
    HEADER,
    SWITCH_OFF,
    PATTERN,
    DUSK
} value_type;

typedef struct {
    const char *sections, *key; /* sections as in " mqtt influxdb " */
    value_type type;
    size_t offset;
} setting;

#define GENERAL(section, key, type)                           \
    {                                                         \
        " " section " ", #key, type, offsetof(tk_config, key) \
    }
#define SERVICE(sections, key, type, member)                      \
    {                                                             \
        " " sections " ", key, type, offsetof(tk_service, member) \
    }
#define EVERY_SERVICE "mqtt network downlink influxdb heartbeat channel"

static const setting settings[] = {
    GENERAL("station", database, PATH),
    GENERAL("station", timezone, ZONE),
    GENERAL("station", keep, SPAN),
    GENERAL("web", listen, TEXT),
    GENERAL("web", public_url, URL),
    GENERAL("web", certificate, FILE_NAME),
    GENERAL("web", key, FILE_NAME),
    GENERAL("web", webhook_secret, TEXT),
    GENERAL("web", tiles, TEXT),
    GENERAL("web", tiles_credit, TEXT),
    GENERAL("web", mbtiles, FILE_NAME),
    GENERAL("alerts", quiet, SPAN),
    GENERAL("alerts", ask_timeout, SPAN),
    GENERAL("alerts", late, SPAN),
    GENERAL("alerts", stale, SPAN),
    GENERAL("alerts", link_timeout, SPAN),
    GENERAL("alerts", escalate, SPAN),
    GENERAL("alerts", fallback, SPAN),
    GENERAL("alerts", dusk, DUSK),
    GENERAL("alerts", herd_km, NUMBER),
    GENERAL("alerts", low_battery_volts, NUMBER),
    SERVICE(EVERY_SERVICE, "url", URL, url),
    SERVICE(EVERY_SERVICE, "ca_file", FILE_NAME, ca_file),
    SERVICE("mqtt channel", "certificate", FILE_NAME, certificate),
    SERVICE("mqtt channel", "key", FILE_NAME, key),
    SERVICE("network downlink influxdb heartbeat channel", "timeout", SPAN, timeout),
    SERVICE("mqtt influxdb channel", "user", TEXT, user),
    SERVICE("mqtt influxdb channel", "password", TEXT, secret),
    SERVICE("network downlink influxdb channel", "token", TEXT, secret),
    SERVICE("mqtt", "server", TEXT, type),
    SERVICE("mqtt", "topic", TEXT, topic),
    SERVICE("mqtt channel", "client_id", TEXT, client_id),
    SERVICE("network", "application", TEXT, application),
    SERVICE("influxdb", "database", TEXT, database),
    SERVICE("influxdb", "org", TEXT, organisation),
    SERVICE("influxdb", "bucket", TEXT, bucket),
    SERVICE("network heartbeat channel", "interval", SPAN, interval),
    SERVICE("channel", "type", TEXT, type),
    SERVICE("channel", "concurrency", NUMBER, concurrency),
    SERVICE("channel", "capacity", NUMBER, capacity),
    SERVICE("channel", "cost", NUMBER, cost),
    SERVICE("channel", "probe", SWITCH_OFF, no_probe),
    SERVICE("channel", "spool", PATH, spool),
    SERVICE("channel", "recording", TEXT, recording),
    SERVICE("channel", "body", TEXT, body),
    SERVICE("channel", "success", PATTERN, success),
    SERVICE("channel", "refused", PATTERN, refused),
    SERVICE("channel", "reference", PATTERN, reference),
    SERVICE("channel", "incoming_secret", TEXT, incoming_secret),
    SERVICE("channel", "delivered", PATTERN, delivered),
    SERVICE("channel", "undelivered", PATTERN, undelivered),
    SERVICE("channel", "from_field", TEXT, from_field),
    SERVICE("channel", "text_field", TEXT, text_field),
    SERVICE("channel", "id_field", TEXT, id_field),
    SERVICE("channel", "status_field", TEXT, status_field),
    SERVICE("channel", "header", HEADER, headers),
    SERVICE("channel", "from", TEXT, from),
    SERVICE("channel", "event_type", TEXT, event_type),
    SERVICE("channel", "program", FILE_NAME, program),
    SERVICE("channel", "argument", ARGUMENT, arguments),
};

typedef struct {
    tk_pool *pool;
    tk_config *config;
    const char *folder; /* of the file, with its slash */
    const char *rest;
    int line, failed_line, alerts_line, web_line;
    json_t *seen; /* the line of each setting */
    tk_error *error;
} parser;

static tk_service new_service(const char *name)
{
    return (tk_service){.name = name, .timeout = USUAL_TIMEOUT, .interval = 5 * TK_MINUTE};
}

static bool parse_span(const char *text, tk_time *span, tk_error *error)
{
    static const struct {
        const char *name;
        tk_time size;
    } units[] = {{"seconds", TK_SECOND}, {"minutes", TK_MINUTE}, {"hours", TK_HOUR}, {"days", TK_DAY}};
    char *unit;
    double count = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (int i = 0; i < TK_COUNT(units); i++) {
        double size = count * (double)units[i].size;
        if (*unit && strncasecmp(unit, units[i].name, strlen(unit)) == 0 && size >= 1 && size < 1e13) {
            *span = (tk_time)size;
            return true;
        }
    }
    return tk_fail(error, "expected a time above zero with its unit, such as 90s, 30min, 2h or 365d");
}

static bool add_to_list(const char **list, const char *value, tk_error *error)
{
    int count = 0;
    while (list[count])
        count++;
    if (count == TK_MAX_ARGUMENTS)
        return tk_fail(error, "there can be at most %d", TK_MAX_ARGUMENTS);
    list[count] = value;
    return true;
}

static bool parse_dusk(const char *text, tk_time *dusk, tk_error *error)
{
    struct tm parts = {0};
    const char *end = strptime(text, "%H:%M", &parts);
    if (end && !*end)
        *dusk = TK_MAX(parts.tm_hour * TK_HOUR + parts.tm_min * TK_MINUTE, 1);
    else if (strcasecmp(text, "no") == 0)
        *dusk = TK_NO_DUSK;
    else
        return tk_fail(error, "expected a time of day such as 17:30, or no");
    return true;
}

static bool set_value(parser *p, value_type type, void *target, const char *value)
{
    tk_url url;
    switch (type) {
    case SPAN: return parse_span(value, target, p->error);
    case DUSK: return parse_dusk(value, target, p->error);
    case ARGUMENT:
        return tk_template_check(value, "{address} {text} {kind}", p->error) &&
               add_to_list(target, value, p->error);
    case HEADER: return add_to_list(target, value, p->error);
    case PATTERN:
        if (!tk_pattern_check(value, p->error))
            return false;
        break;
    case SWITCH_OFF:
        *(bool *)target = strcasecmp(value, "no") == 0;
        return *(bool *)target || strcasecmp(value, "yes") == 0 || tk_fail(p->error, "expected yes or no");
    case NUMBER:
        return (tk_table_number(value, target) && *(double *)target >= 0) ||
               tk_fail(p->error, "expected a number, zero or above, with no unit");
    case URL:
        if (!tk_url_parse(value, &url))
            return tk_fail(p->error, "expected an address such as https://host or mqtts://host:8883");
        break;
    case PATH:
    case FILE_NAME:
        value = *value == '/' ? value : tk_pool_printf(p->pool, "%s%s", p->folder, value);
        if (type == FILE_NAME && access(value, R_OK) != 0)
            return tk_fail(p->error, "cannot read %s", value);
        if (!tk_file_check_input(value, p->error))
            return false;
        break;
    case ZONE:
        if (access(tk_pool_printf(p->pool, "/usr/share/zoneinfo/%s/", value), F_OK) == 0 ||
            access(tk_pool_printf(p->pool, "/usr/share/zoneinfo/%s", value), R_OK) != 0)
            return tk_fail(p->error, "%s is not a time zone; write it as in Asia/Kolkata", value);
        break;
    case TEXT: break;
    }
    *(const char **)target = value;
    return true;
}

static bool set_text(parser *p, const char *code, const char *key, const char *value)
{
    tk_config *config = p->config;
    tk_language *language = (tk_language *)tk_config_language(config, code);
    if (!language) {
        language = TK_APPEND(p->pool, config->languages, config->language_count);
        language->code = code;
    }
    int commas = 0;
    for (const char *at = value; *at; at++)
        commas += *at == ',';
    for (int kind = 0; kind < TK_TEXT_COUNT; kind++) {
        if (strcasecmp(key, tk_text_rules[kind].name) != 0)
            continue;
        if (kind == TK_TEXT_DIRECTIONS && commas != 7)
            return tk_fail(p->error, "expected eight directions, from north, with commas between them");
        if (strstr(tk_text_rules[kind].fields, "{text}") && !strstr(value, "{text}"))
            return tk_fail(p->error, "it must contain {text}");
        if (strstr(tk_text_rules[kind].fields, "{code}") && !strstr(value, "{code}"))
            return tk_fail(p->error, "it must contain {code}");
        language->texts[kind] = value;
        return tk_template_check(value, tk_text_rules[kind].fields, p->error);
    }
    for (int i = 0; i < 2 * TK_TEXT_LATE; i++) {
        if (strcasecmp(key, tk_pool_printf(p->pool, "%s%s_template", i % 2 ? "late_" : "",
                                           tk_text_rules[i / 2].name)) == 0) {
            language->template_ids[i % 2][i / 2] = value;
            return true;
        }
    }
    return tk_fail(p->error, "there is no such text");
}

/* The structure that a section's settings go into. */
static void *find_section(parser *p, const char *section, const char *name)
{
    tk_config *config = p->config;
    tk_service *fixed[] = {&config->broker,   &config->network,   &config->downlink,
                           &config->influxdb, &config->heartbeat, NULL};
    tk_service *service = NULL;
    for (int i = 0; fixed[i]; i++)
        if (strcasecmp(section, fixed[i]->name) == 0)
            service = fixed[i];
    if (strcasecmp(section, "channel") == 0 && !(service = (tk_service *)tk_config_channel(config, name))) {
        service = TK_APPEND(p->pool, config->channels, config->channel_count);
        *service = new_service(name);
        service->interval = 10 * TK_MINUTE;
        service->timeout = 0; /* until its type is known */
    }
    int *line = service ? &service->line : strcasecmp(section, "web") == 0 ? &p->web_line : &p->alerts_line;
    if (!*line && strcasecmp(section, "station") != 0)
        *line = p->line;
    return service ? (void *)service : config;
}

static bool is_first_time(parser *p, const char *section, const char *name, size_t offset)
{
    const char *identity = tk_pool_printf(p->pool, "%s %s %zu", section, name, offset);
    json_t *earlier = json_object_get(p->seen, identity);
    if (earlier)
        return tk_fail(p->error, "it is already set on line %d", (int)json_integer_value(earlier));
    json_object_set_new_nocheck(p->seen, identity, json_integer(p->line));
    return true;
}

static bool apply(parser *p, const char *heading, const char *key, const char *value)
{
    char section[64] = "", name[64] = "";
    sscanf(heading, " %63s %63s", section, name);
    bool named = strcasecmp(section, "channel") == 0 || strcasecmp(section, "text") == 0;
    if (!*section)
        return tk_fail(p->error, "it stands before any [section]");
    if (named != (*name != 0))
        return tk_fail(p->error, "its section should read [%s%s]", section, named ? " NAME" : "");
    const char *kept_name = tk_pool_printf(p->pool, "%s", name);
    if (strcasecmp(section, "text") == 0)
        return is_first_time(p, key, name, 0) && set_text(p, kept_name, key, value);
    if (p->config->channel_count > MAX_CHANNELS)
        return tk_fail(p->error, "there can be at most %d channels", MAX_CHANNELS);
    const char *word = tk_pool_printf(p->pool, " %s ", section);
    for (const setting *s = settings; s < settings + TK_COUNT(settings); s++) {
        if (!strcasestr(s->sections, word) || strcasecmp(s->key, key) != 0)
            continue;
        if (s->type != ARGUMENT && (strstr(value, " #") || strstr(value, " ;")))
            return tk_fail(p->error, "put the comment on a line of its own");
        return (s->type == ARGUMENT || s->type == HEADER || is_first_time(p, section, name, s->offset)) &&
               set_value(p, s->type, (char *)find_section(p, section, kept_name) + s->offset, value);
    }
    return tk_fail(p->error, "[%s] has no such setting", section);
}

static int take_setting(void *context, const char *section, const char *key, const char *value)
{
    parser *p = context;
    int length = (int)strlen(value);
    bool quoted = length >= 2 && value[0] == '"' && value[length - 1] == '"';
    value = tk_pool_printf(p->pool, "%.*s", length - 2 * quoted, value + quoted);
    if (p->failed_line ||
        ((*value || quoted || tk_fail(p->error, "it has no value")) && apply(p, section, key, value)))
        return true;
    /* A line that lost its "=" may put part of a secret in the key. */
    tk_error_prefix(p->error, "line %d: %.*s", p->line, (int)strcspn(key, " \t"), key);
    p->failed_line = p->line;
    return false;
}

static char *next_line(char *line, int size, void *context)
{
    parser *p = context;
    size_t length = strcspn(p->rest, "\r\n");
    if (!*p->rest || p->failed_line)
        return NULL;
    p->line++;
    json_t *text = json_stringn(p->rest, length);
    if (!text || length + 1 >= (size_t)size) {
        tk_error_set(p->error, "line %d is %s", p->line,
                     text ? "too long" : "not UTF-8; save the file as UTF-8");
        p->failed_line = p->line;
    }
    json_decref(text);
    snprintf(line, (size_t)size, "%.*s", (int)length, p->rest);
    p->rest += length;
    p->rest += *p->rest == '\r';
    p->rest += *p->rest == '\n';
    return p->failed_line ? NULL : line;
}

static bool check_service(const tk_service *service, const char *schemes, const char *lack, tk_error *error)
{
    if (!service->line)
        return true;
    if (!service->url || !tk_url_has_scheme(service->url, schemes))
        return tk_fail(error, "line %d: [%s] needs a url that starts with %s:// or %ss://", service->line,
                       service->name, schemes, schemes);
    if (!service->certificate != !service->key)
        lack = "both a certificate and its key";
    return !lack || tk_fail(error, "line %d: [%s] needs %s", service->line, service->name, lack);
}

static bool check_together(const parser *p, tk_error *error)
{
    const tk_config *c = p->config;
    if (!c->certificate != !c->key)
        return tk_fail(error, "line %d: [web] needs both a certificate and its key", p->web_line);
    if (c->tiles && (!strstr(c->tiles, "{z}") || strncmp(c->tiles, "http", 4) != 0))
        return tk_fail(error, "line %d: [web] tiles should be like https://host/{z}/{x}/{y}.png",
                       p->web_line);
    if (c->webhook_secret && strlen(c->webhook_secret) < MIN_SECRET_LENGTH)
        return tk_fail(error, "line %d: [web] webhook_secret needs at least %d characters", p->web_line,
                       MIN_SECRET_LENGTH);
    if (c->ask_timeout >= c->stale || c->late > c->stale)
        return tk_fail(error, "line %d: in [alerts], ask_timeout and late must be shorter than stale",
                       p->alerts_line);
    for (const tk_service *channel = c->channels; channel < c->channels + c->channel_count; channel++)
        if (channel->incoming_secret && strlen(channel->incoming_secret) < MIN_SECRET_LENGTH &&
            !tk_service_is(channel, "android"))
            return tk_fail(error, "line %d: incoming_secret needs at least %d characters", channel->line,
                           MIN_SECRET_LENGTH);
    bool known_server = tk_service_is(&c->broker, "tts") || tk_service_is(&c->broker, "chirpstack");
    bool one_target =
        c->influxdb.database ? !c->influxdb.bucket : c->influxdb.bucket && c->influxdb.organisation;
    return check_service(&c->broker, "mqtt", known_server ? NULL : "server = tts or server = chirpstack",
                         error) &&
           check_service(&c->network, "http",
                         !c->network.secret == !c->network.application ? NULL
                                                                       : "both an application and a token",
                         error) &&
           check_service(&c->downlink, "http", c->downlink.secret ? NULL : "a token", error) &&
           check_service(&c->influxdb, "http",
                         one_target ? NULL : "either a database, or an org and a bucket", error) &&
           check_service(&c->heartbeat, "http", NULL, error);
}

/* The Things Stack serves its API where it serves MQTT, to the same key. */
static void complete_network(tk_pool *pool, tk_config *config)
{
    const tk_service *broker = &config->broker;
    tk_service *network = &config->network;
    tk_url url;
    if (!tk_service_is(broker, "tts") || !broker->user || !broker->secret || network->secret ||
        !tk_url_parse(broker->url, &url))
        return;
    if (!network->url && strcmp(url.scheme, "mqtts") == 0 && !tk_host_is_loopback(url.host)) {
        network->url = tk_pool_printf(pool, strchr(url.host, ':') ? "https://[%s]" : "https://%s", url.host);
        network->ca_file = broker->ca_file;
    }
    network->application = tk_pool_printf(pool, "%.*s", (int)strcspn(broker->user, "@"), broker->user);
    network->secret = broker->secret;
}

bool tk_config_parse(tk_pool *pool, const char *text, const char *folder, tk_config *config, tk_error *error)
{
    *config = (tk_config){.database = tk_pool_printf(pool, "%stusker-station.db", folder),
                          .listen = "127.0.0.1:8470",
                          .quiet = 30 * TK_MINUTE,
                          .ask_timeout = 90 * TK_SECOND,
                          .escalate = 5 * TK_MINUTE,
                          .fallback = 45 * TK_SECOND,
                          .late = 10 * TK_MINUTE,
                          .stale = TK_HOUR,
                          .herd_km = 2,
                          .broker = new_service("mqtt"),
                          .network = new_service("network"),
                          .downlink = new_service("downlink"),
                          .influxdb = new_service("influxdb"),
                          .heartbeat = new_service("heartbeat")};
    *TK_APPEND(pool, config->channels, config->channel_count) = (tk_service){.name = "log", .type = "log"};
    TK_APPEND(pool, config->languages, config->language_count)->code = "en";

    ini_max_line = MAX_LINE_BYTES;
    ini_allow_multiline = ini_allow_inline_comments = false;
    parser p = {.pool = pool,
                .config = config,
                .folder = folder,
                .rest = text,
                .seen = json_object(),
                .error = error};
    int bad_line = ini_parse_stream(next_line, &p, take_setting, &p);
    json_decref(p.seen);
    if (bad_line && bad_line != p.failed_line)
        return tk_fail(error, "line %d: expected [section], name = value, or a # comment", bad_line);
    if (p.failed_line || !check_together(&p, error))
        return false;
    complete_network(pool, config);
    for (tk_service *channel = config->channels; channel < config->channels + config->channel_count;
         channel++)
        if (!channel->timeout)
            channel->timeout = tk_service_is(channel, "gammu") ? MODEM_TIMEOUT : USUAL_TIMEOUT;
    return true;
}

bool tk_config_read(tk_pool *pool, const char *path, tk_config *config, tk_error *error)
{
    size_t size = 0;
    const char *text = path ? tk_file_read(pool, path, MAX_FILE_BYTES, &size, error) : "";
    if (!text)
        return false;
    if (strlen(text) != size)
        return tk_fail(error, "%s is not UTF-8; save it as UTF-8", path);
    const char *slash = path ? strrchr(path, '/') : NULL;
    const char *folder = slash ? tk_pool_printf(pool, "%.*s/", (int)(slash - path), path) : "./";
    if (!tk_config_parse(pool, text, folder, config, error))
        return tk_fail_within(error, "%s", path);
    config->path = path;
    const char *secret = getenv("TUSKER_WEBHOOK_SECRET");
    if (secret && strlen(secret) < MIN_SECRET_LENGTH)
        return tk_fail(error, "TUSKER_WEBHOOK_SECRET needs at least %d characters", MIN_SECRET_LENGTH);
    config->webhook_secret = secret ? secret : config->webhook_secret;
    return true;
}
