/* A station in virtual time, with three nodes 1 km apart in a line from west to east, for the tests of its
 * rules. The channels `main` and `spare` answer after a second. */
#pragma once

#include "tests/support/testing.h"

#include "common/message.h"
#include "station/alerts/problems.h"
#include "station/virtual/virtual.h"

typedef struct {
    char channel[16], address[32], kind[16], text[400], subject[48];
    bool late, has_picture;
    tk_time at; /* by the monotonic clock, when the service took it */
} site_message;

typedef struct {
    int status; /* SITE_HANGS for no answer */
    tk_time retry_after;
} site_reply;
enum { SITE_HANGS = -1 };

extern struct site {
    tk_virtual_station *station;
    tk_config config;
    tk_clock clock;
    tk_time server_ahead; /* of the true time */
    site_reply (*reply)(const char *channel, const tk_outgoing *message);
    site_message *sent;
    int sent_count, requests, heartbeats, downlinks;
    const char *gateway,
        *extra_json; /* for the next uplinks: who hears them, and more members of deviceInfo */
    uint8_t downlink[TK_MESSAGE_MAX_BYTES];
} site;

/* West lives 1 km south of node 1 and hears of nodes 1 and 2; East hears of node 3 alone. The ranger and the
 * maintainer are on `spare`. The station has been up for an hour. */
void site_open(const char *settings);
void site_open_database(const char *settings, const char *database);
int site_close(void **state);
void site_restart(tk_time down_for);

void site_wait(tk_time span);
tk_time site_true_time(void);

const char *site_eui(int node);
void site_add_contact(const char *name, const char *role, const char *channel, double km_east,
                      double radius_km);

/* Each is delivered by MQTT as ChirpStack would, and followed by a few seconds. */
void site_publish(const char *topic, const char *payload);
const char *site_envelope(int node, const tk_uplink *uplink);
void site_uplink(int node, const tk_uplink *uplink);
void site_alert(int node, tk_alert alert); /* with the next sequence unless it has one */
void site_status(int node, int faults, int elephants);
void site_end(int node);

/* In a transaction of their own. The first gives the first column of the first row. */
TK_PRINTF(1) int64_t site_sql(const char *format, ...);
tk_station *site_begin(void);
bool site_commit(bool result);
#define site_do(function, ...) site_commit(function(site_begin(), __VA_ARGS__))

/* The kinds that an address has got, with spaces between them, and ! after a late one. */
const char *site_told(const char *address);
const site_message *site_last(const char *address);
const char *site_problems(void);

#define site_is_healthy() tk_station_healthy(tk_virtual_core(site.station))
#define assert_told(address, kinds) assert_string_equal(site_told(address), kinds)
#define SITE_TEST(name) cmocka_unit_test_teardown(name, site_close)
#define NEW_VISIT ((tk_alert){.sightings = 1, .reports_end = true})
#define FIRST_RELEASE(total) ((tk_alert){.sightings = (total)})
