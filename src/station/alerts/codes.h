/* A sender's number can be forged, so a text that warns or acknowledges must quote a code that the station
 * sent to that number. Runs inside a write transaction. */
#pragma once

#include "station/station.h"

enum { TK_CODE_DIGITS = 6 };

typedef enum {
    TK_CODE_VISIT,  /* a ranger may decide on the visit */
    TK_CODE_SECOND, /* a villager may confirm another's report */
    TK_CODE_REPORT, /* a ranger may warn of the place */
    TK_CODE_TELL,   /* a ranger may write the text to the village that `name` names */
} tk_code_right;

typedef struct {
    tk_code_right right;
    int64_t visit;
    const char *name, *text;
    tk_place place;
} tk_grant;

typedef struct {
    char text[TK_CODE_DIGITS + 1];
} tk_reply_code;

tk_reply_code tk_code_issue(tk_station *station, const char *address, const tk_grant *grant);

/* Any but a visit's works once. The grant's texts are in `pool`. */
bool tk_code_redeem(tk_station *station, tk_pool *pool, const char *address, const char *code,
                    tk_grant *grant);
