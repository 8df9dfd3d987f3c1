/* A site as its folder describes it: station.conf, nodes.csv, contacts.csv and gateways.csv. */
#pragma once

#include "sim/network_server.h"
#include "station/core/config.h"
#include "station/core/place.h"

enum { TK_SITE_MOST_NODES = 1000, TK_SITE_MOST_GATEWAYS = 64 };

typedef struct {
    uint64_t dev_eui;
    const char *eui, *name;
    tk_place place;
} tk_site_node;

typedef struct {
    const char *id, *name;
    tk_place place;    /* unknown: it hears every node well */
    bool has_messages; /* of its own, which the station can read */
} tk_site_gateway;

/* Whoever gets the messages to one address, which several contacts may share. */
typedef struct {
    int channel; /* in the configuration */
    const char *address, *name;
    bool is_villager, is_ranger, is_maintainer;
    tk_place place;       /* of one of those contacts */
    int fallback_channel; /* or -1 */
    const char *fallback_address;
    bool *in_range; /* for each node: whether they are owed a warning of an elephant there */
} tk_person;

typedef struct {
    tk_config config;
    int64_t start_us; /* the first dusk, since 1970 */
    tk_network_server server;
    bool by_webhook;
    bool server_assumed, gateway_assumed; /* the folder names none */
    tk_site_node *nodes;                  /* in order of EUI */
    tk_site_gateway *gateways;
    tk_person *people; /* in order of channel and address */
    int node_count, gateway_count, person_count;
} tk_site;

/* Imports the nodes and contacts into a new database, as `tusker-station import` would, and reads them back.
 * The database that the configuration names is never opened. `server` is taken if the configuration does not
 * say which it is. A `start_us` of 0 is 18:00 on a fixed day. Sets this process's time zone to the site's. */
bool tk_site_read(tk_pool *pool, const char *folder, const char *database, tk_network_server server,
                  int64_t start_us, tk_site *site, tk_error *error);

/* Each gives -1 for none. */
int tk_site_find_node(const tk_site *site, const char *eui);
int tk_site_find_gateway(const tk_site *site, const char *id);
int tk_site_find_channel(const tk_site *site, const char *name);
int tk_site_find_person(const tk_site *site, int channel, const char *address);

/* ChirpStack's broker keeps uplinks for a station that is away, and carries the gateways' own messages. */
static inline bool tk_site_has_own_broker(const tk_site *site)
{
    return site->server == TK_SERVER_CHIRPSTACK && !site->by_webhook;
}

/* A villager or ranger who is near no node. */
bool tk_site_is_out_of_range(const tk_site *site, int person);

/* False for `log`, which is the station's own output. */
bool tk_site_is_service(const tk_site *site, int channel);
