/* An uplink as named numbers, the same in the API, the CSV export and InfluxDB. */
#pragma once

#include "common/message.h"

enum { TK_MAX_UPLINK_FIELDS = 12 };

typedef struct {
    const char *name; /* NULL after the last */
    double value;
} tk_number;

typedef struct {
    tk_number at[TK_MAX_UPLINK_FIELDS];
} tk_numbers;

/* None for a payload that cannot be decoded. */
tk_numbers tk_payload_numbers(const void *payload, size_t size);
