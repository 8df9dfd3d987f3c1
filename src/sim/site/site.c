#include "sim/site/site.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/table/table.h"
#include "common/text.h"
#include "station/channels/channel.h"
#include "station/core/names.h"
#include "station/manage/import.h"
#include "station/manage/position.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ID_BYTES = 64 };

static bool read_config(tk_pool *pool, const char *folder, tk_site *site, tk_error *error)
{
    const char *path = tk_pool_printf(pool, "%s/station.conf", folder);
    unsetenv("TUSKER_WEBHOOK_SECRET"); /* only the folder describes the site */
    tk_config *config = &site->config;
    if (!tk_config_read(pool, access(path, F_OK) == 0 ? path : NULL, config, error) ||
        !tk_channels_check(config, error))
        return false;
    if (config->timezone)
        setenv("TZ", config->timezone, 1);
    tzset();
    site->by_webhook = !config->broker.url && config->webhook_secret;
    site->server_assumed = !config->broker.url && !config->webhook_secret;
    if (site->server_assumed) {
        config->broker.url = "mqtt://network.invalid";
        config->broker.type = site->server == TK_SERVER_TTS ? "tts" : "chirpstack";
    }
    if (config->broker.url)
        site->server = tk_service_is(&config->broker, "tts") ? TK_SERVER_TTS : TK_SERVER_CHIRPSTACK;
    return true;
}

static bool import(tk_pool *pool, const tk_site *site, tk_db *db, const tk_roster *roster, const char *path,
                   tk_error *error)
{
    size_t size;
    const char *text = tk_file_read(pool, path, TK_MAX_ROSTER_BYTES, &size, error);
    if (!text)
        return false;
    tk_db_begin_unsynced_write(db);
    if (!tk_roster_import(roster, db, &site->config, text, size, (tk_import_options){0}, NULL, error))
        tk_db_abort(db, error);
    return tk_db_end(db, error) || tk_fail_within(error, "%s", path);
}

static int by_address(const void *a, const void *b)
{
    const tk_person *first = a, *second = b;
    return first->channel != second->channel ? first->channel - second->channel
                                             : strcmp(first->address, second->address);
}

static void read_roster(tk_pool *pool, tk_db *db, tk_site *site)
{
    for (tk_db_row *row = tk_db_query(db, "SELECT eui, name, latitude, longitude FROM nodes ORDER BY eui");
         tk_db_next(db, row);)
        *TK_APPEND(pool, site->nodes, site->node_count) =
            (tk_site_node){strtoull(tk_row_text(row, 0), NULL, 16), tk_row_copy(pool, row, 0),
                           tk_row_copy(pool, row, 1), tk_row_place(row, 2)};
    for (tk_db_row *row =
             tk_db_query(db, "SELECT channel, address, min(name), max(role = 'villager'),"
                             " max(role = 'ranger'), max(role = 'maintainer'), latitude, longitude,"
                             " fallback_channel, fallback_address FROM contacts GROUP BY channel, address");
         tk_db_next(db, row);)
        *TK_APPEND(pool, site->people, site->person_count) =
            (tk_person){tk_site_find_channel(site, tk_row_text(row, 0)),
                        tk_row_copy(pool, row, 1),
                        tk_row_copy(pool, row, 2),
                        tk_row_int(row, 3),
                        tk_row_int(row, 4),
                        tk_row_int(row, 5),
                        tk_row_place(row, 6),
                        tk_site_find_channel(site, tk_row_text(row, 8)),
                        tk_row_copy(pool, row, 9),
                        TK_NEW(pool, bool, site->node_count)};
    if (site->person_count)
        qsort(site->people, (size_t)site->person_count, sizeof *site->people, by_address);
}

/* Worked out here, and not by the station's rule. With no position, any node is near. */
static void read_ranges(tk_db *db, tk_site *site)
{
    for (tk_db_row *row =
             tk_db_query(db, "SELECT channel, address, latitude, longitude, radius_km FROM contacts"
                             " WHERE role != 'maintainer'");
         tk_db_next(db, row);) {
        int person =
            tk_site_find_person(site, tk_site_find_channel(site, tk_row_text(row, 0)), tk_row_text(row, 1));
        tk_place home = tk_row_place(row, 2);
        double radius_km = tk_row_real(row, 4);
        for (int node = 0; node < site->node_count; node++)
            site->people[person].in_range[node] |=
                !(tk_place_distance_km(home, site->nodes[node].place) > radius_km);
    }
}

static bool fill_database(tk_pool *pool, const char *folder, tk_site *site, tk_error *error)
{
    tk_db *db = tk_db_open(site->config.database, TK_DB_CREATE, error);
    if (!db)
        return false;
    bool filled =
        import(pool, site, db, &tk_roster_nodes, tk_pool_printf(pool, "%s/nodes.csv", folder), error) &&
        import(pool, site, db, &tk_roster_contacts, tk_pool_printf(pool, "%s/contacts.csv", folder), error);
    if (filled) {
        tk_db_begin_read(db);
        read_roster(pool, db, site);
        if (site->node_count <= TK_SITE_MOST_NODES)
            read_ranges(db, site);
        filled = tk_db_end(db, error);
    }
    tk_db_close(db);
    return filled;
}

static const char *assumed_id(tk_pool *pool, int gateway)
{
    return tk_pool_printf(pool, "7475736bffff%04x", gateway + 1);
}

enum { ID, NAME, LATITUDE, LONGITUDE, MESSAGES };

static bool take_gateway(tk_pool *pool, const tk_row *row, tk_site *site, tk_error *error)
{
    const char **cells = row->cells;
    if (row->overfull)
        return tk_fail(error,
                       "the row has more cells than the header; put quotes around a text with a comma");
    tk_site_gateway gateway = {*cells[ID] ? cells[ID] : assumed_id(pool, site->gateway_count), cells[NAME],
                               TK_NOWHERE, !tk_text_same(cells[MESSAGES], "no")};
    if (!*gateway.name)
        gateway.name = gateway.id;
    if (strlen(gateway.id) > MOST_ID_BYTES || !tk_id_valid(gateway.id))
        return tk_fail(error, "an id has up to %d letters, digits, - and _", MOST_ID_BYTES);
    if (tk_site_find_gateway(site, gateway.id) >= 0)
        return tk_fail(error, "another gateway has the id %s", gateway.id);
    if ((*cells[LATITUDE] || *cells[LONGITUDE]) &&
        !(tk_degrees_parse(cells[LATITUDE], TK_LATITUDE, &gateway.place.latitude) &&
          tk_degrees_parse(cells[LONGITUDE], TK_LONGITUDE, &gateway.place.longitude) &&
          tk_place_valid(gateway.place)))
        return tk_fail(error, "\"%s\" and \"%s\" are not a latitude and a longitude", cells[LATITUDE],
                       cells[LONGITUDE]);
    if (gateway.has_messages && *cells[MESSAGES] && !tk_text_same(cells[MESSAGES], "yes"))
        return tk_fail(error, "messages is yes or no, not \"%s\"", cells[MESSAGES]);
    if (site->gateway_count == TK_SITE_MOST_GATEWAYS)
        return tk_fail(error, "a rehearsal takes at most %d gateways", TK_SITE_MOST_GATEWAYS);
    *TK_APPEND(pool, site->gateways, site->gateway_count) = gateway;
    return true;
}

static bool read_gateways(tk_pool *pool, const char *folder, tk_site *site, tk_error *error)
{
    static const tk_column columns[] = {[ID] = {"id|eui|gateway id|gateway eui"},
                                        [NAME] = {"name|gateway|gateway name"},
                                        [LATITUDE] = {"latitude|lat", true},
                                        [LONGITUDE] = {"longitude|lon|lng|long", true},
                                        [MESSAGES] = {"messages"}};
    const char *path = tk_pool_printf(pool, "%s/gateways.csv", folder);
    tk_table table = {0};
    if (access(path, F_OK) == 0 && !tk_table_read(pool, path, columns, TK_COUNT(columns), &table, error))
        return false;
    for (int i = 0; i < table.row_count; i++)
        if (!take_gateway(pool, &table.rows[i], site, error))
            return tk_fail_within(error, "%s: line %d", path, table.rows[i].line);
    site->gateway_assumed = !site->gateway_count;
    if (site->gateway_assumed)
        *TK_APPEND(pool, site->gateways, site->gateway_count) =
            (tk_site_gateway){assumed_id(pool, 0), "Gateway", TK_NOWHERE, true};
    for (int i = 0; i < site->gateway_count; i++)
        site->gateways[i].has_messages &= tk_site_has_own_broker(site);
    return true;
}

bool tk_site_read(tk_pool *pool, const char *folder, const char *database, tk_network_server server,
                  int64_t start_us, tk_site *site, tk_error *error)
{
    *site = (tk_site){.server = server};
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return tk_fail(error, "%s is not a folder; a site is one with nodes.csv and contacts.csv", folder);
    if (!read_config(pool, folder, site, error))
        return false;
    site->config.database = database;
    struct tm dusk = {.tm_year = 2026 - 1900, .tm_mon = 2, .tm_mday = 9, .tm_hour = 18, .tm_isdst = -1};
    site->start_us = start_us ? start_us : mktime(&dusk) * INT64_C(1000000);
    tk_clock clock = {site->start_us / 1000};
    tk_clock_use(&clock); /* or the rows would bear today's date */
    bool filled = fill_database(pool, folder, site, error);
    tk_clock_use(NULL);
    if (!filled)
        return false;
    if (site->node_count < 1 || site->node_count > TK_SITE_MOST_NODES)
        return tk_fail(error, "%s/nodes.csv lists %d nodes; a rehearsal takes 1 to %d", folder,
                       site->node_count, TK_SITE_MOST_NODES);
    if (!site->person_count)
        return tk_fail(error, "%s/contacts.csv lists nobody to warn", folder);
    return read_gateways(pool, folder, site, error);
}

static int by_eui(const void *eui, const void *node)
{
    return strcasecmp(eui, ((const tk_site_node *)node)->eui);
}

int tk_site_find_node(const tk_site *site, const char *eui)
{
    const tk_site_node *node = bsearch(eui, site->nodes, (size_t)site->node_count, sizeof *node, by_eui);
    return node ? (int)(node - site->nodes) : -1;
}

int tk_site_find_gateway(const tk_site *site, const char *id)
{
    for (int i = 0; i < site->gateway_count; i++)
        if (strcasecmp(site->gateways[i].id, id) == 0)
            return i;
    return -1;
}

int tk_site_find_channel(const tk_site *site, const char *name)
{
    const tk_service *channel = tk_config_channel(&site->config, name);
    return channel ? (int)(channel - site->config.channels) : -1;
}

int tk_site_find_person(const tk_site *site, int channel, const char *address)
{
    const tk_person *person = bsearch(&(tk_person){channel, address}, site->people,
                                      (size_t)site->person_count, sizeof *person, by_address);
    return person ? (int)(person - site->people) : -1;
}

bool tk_site_is_out_of_range(const tk_site *site, int person)
{
    const tk_person *who = &site->people[person];
    return (who->is_villager || who->is_ranger) && !memchr(who->in_range, true, (size_t)site->node_count);
}

bool tk_site_is_service(const tk_site *site, int channel)
{
    return !tk_service_is(&site->config.channels[channel], "log");
}
