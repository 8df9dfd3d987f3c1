/* The regional rules of LoRaWAN that a node must plan around. The modem does the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Nodes store these numbers. */
typedef enum {
    TK_REGION_IN865,
    TK_REGION_EU868,
    TK_REGION_US915,
    TK_REGION_AU915,
    TK_REGION_AS923_1,
    TK_REGION_AS923_2,
    TK_REGION_AS923_3,
    TK_REGION_COUNT
} tk_region;

typedef struct {
    const char *name;
    uint8_t
        slowest_spreading; /* the largest spreading factor that carries 11 bytes; 10 under a dwell limit */
    uint8_t spreading_of_rate_0;
    bool duty_limited; /* to 1% of any hour */
} tk_region_rules;

extern const tk_region_rules tk_regions[TK_REGION_COUNT];

enum {
    TK_FASTEST_SPREADING = 7,
    TK_DEFAULT_SPREADING = 10,
    TK_JOIN_BYTES = 10, /* a join request is as long as an uplink of this size */
    TK_HOURLY_DUTY_MS = 36000,
    /* The Things Network's fair use, for each node in any 24 hours: */
    TK_DAILY_AIRTIME_MS = 30000,
    TK_DAILY_DOWNLINKS = 10,
};

/* In any letter case. */
bool tk_region_parse(const char *name, tk_region *region);

static inline int tk_data_rate(tk_region region, int spreading)
{
    return tk_regions[region].spreading_of_rate_0 - spreading;
}

/* The most bytes that one uplink may carry. Pending MAC answers take their share of them. */
int tk_most_payload(tk_region region, int spreading);

/* Of an uplink with `bytes` of payload, at 125 kHz. */
uint32_t tk_airtime_us(int spreading, int bytes);
