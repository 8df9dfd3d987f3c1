/* A node's false alarms, and what might be done about them. */
#pragma once

#include "station/store/db.h"

#include <jansson.h>

#define TK_FALSE_ALARM_DAYS 90

typedef struct {
    int visits, false_alarms;
    int elephant, cattle, person, nothing; /* verdicts */
    int by_day;                            /* false alarms between 10 and 17 o'clock */
    int highest_false, lowest_elephant;    /* confidences, of 255 */
    int frames;                            /* the node's setting; 0 if unknown */
} tk_false_alarms;

/* Over the last TK_FALSE_ALARM_DAYS. Inside a transaction. */
tk_false_alarms tk_false_alarms_count(tk_db *db, const char *eui);

/* {"text": ..., "settings": ...}, where the settings are for a downlink or null. NULL if none is needed. */
json_t *tk_remedy_propose(const tk_false_alarms *counts);
