/* One call of the JSON API, which docs/station-api.md describes. */
#pragma once

#include "http/request.h"
#include "station/core/names.h"
#include "station/station.h"

#include <stdio.h>

typedef struct {
    tk_station *station;
    const tk_request *request;

    tk_db *db;      /* in a transaction: a read for GET, otherwise a write */
    json_t *object; /* the body, unless it is CSV */
    int64_t id;     /* from the path */
    tk_eui eui;

    FILE *out;   /* the answer's object, without its braces */
    int members; /* written so far */
    tk_error error;
} tk_api_call;

/* Returns an HTTP status. From 400 on, `error` is the answer and nothing is changed. */
typedef int tk_api_handler(tk_api_call *call);

#define tk_refuse(call, status, ...) (tk_error_set(&(call)->error, __VA_ARGS__), (status))

typedef struct {
    const char *method, *path; /* in a path, # is a number and @ an EUI */
    tk_api_handler *handle;
    bool takes_csv;
} tk_route;

/* Each ends with a NULL method. */
extern const tk_route tk_read_routes[], tk_change_routes[];

/* Finds the route and runs it. `path` is what follows /api/. */
int tk_api_call_run(tk_api_call *call, const char *method, const char *path);

/* A whole number from the query, from 0 to `most`; `usual` if it is absent. */
bool tk_api_call_number(tk_api_call *call, const char *name, int64_t usual, int64_t most, int64_t *value);

/* Adds a member to the answer, and releases `value`. */
void tk_api_call_put(tk_api_call *call, const char *name, json_t *value);

/* Adds a query's rows as objects. A column named "x:json" holds JSON, and "x:bool" a truth value. */
void tk_api_call_put_rows(tk_api_call *call, const char *name, tk_db_row *rows);
/* The same for its first row; false if it has none. */
bool tk_api_call_put_row(tk_api_call *call, const char *name, tk_db_row *rows);
