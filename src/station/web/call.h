/* One call of the API, which docs/station-api.md describes. */
#pragma once

#include "station/station.h"
#include "station/store/audit.h"
#include "station/web/sessions.h"

#include <stdio.h>

typedef struct {
    tk_station *station;
    const tk_request *request;
    tk_user user;
    tk_pool pool;

    tk_db *db;      /* in a transaction: a read for GET, otherwise a write */
    json_t *object; /* the body, unless it is a file */
    int64_t id;     /* these three are from the path */
    tk_eui eui;
    const char *rest;
    const struct tk_api_route *route;
    const char *name;     /* of the route's subject */
    const void *prepared; /* for the handler, from the route's `prepare` */
    size_t prepared_size;

    FILE *out;                   /* the answer: an object that is still open, or a file */
    int members;                 /* written so far */
    const char *type;            /* of a file */
    struct MHD_Response *stream; /* instead of `out`, for a file that may be long */
    json_t *details;             /* further members of a refusal */
    tk_error error;
} tk_api_call;

/* Returns an HTTP status. From 400 on, `error` is the answer and nothing is changed. */
typedef int tk_api_handler(tk_api_call *call);

#define tk_refuse(call, status, ...) tk_refusal(status, &(call)->error, __VA_ARGS__)

/* Logs what the user did, and gives the status of success. */
#define tk_done(call, ...) (tk_audit((call)->db, (call)->user.name, __VA_ARGS__), MHD_HTTP_OK)

/* What a path's number or EUI stands for. The query has them as ?1 and ?2, and gives its name for the log. */
typedef struct {
    const char *what, *sql;
} tk_api_subject;

typedef struct tk_api_route {
    const char *method, *path;     /* in a path, # is a number, @ an EUI and * the rest */
    tk_role role;                  /* the least that it needs */
    tk_api_handler *handle;        /* NULL if `prepare` does it all */
    const tk_api_subject *subject; /* unless it exists, the answer is 404; may be NULL */
    tk_api_handler *prepare;       /* slow work, done first and outside any transaction; may be NULL */
    size_t file_limit;             /* 0 if the body is a JSON object */
    struct {
        const char *name, *sql;
    } list; /* for the two handlers below */
} tk_api_route;

/* Each answers with the rows of the route's list. The query for a page ends with TK_NEWEST_FIRST. */
tk_api_handler tk_api_get_all, tk_api_get_page;
#define TK_NEWEST_FIRST " id < ?1 ORDER BY id DESC LIMIT ?2"

/* Each ends with a NULL method. */
extern const tk_api_route tk_site_routes[], tk_incident_routes[], tk_node_routes[], tk_contact_routes[],
    tk_account_routes[], tk_import_routes[], tk_file_routes[];

bool tk_whole_number_parse(const char *text, size_t length, int64_t *value);

/* A whole number from the query, from 0 to `most`; `usual` if it is absent. */
bool tk_api_call_number(tk_api_call *call, const char *name, int64_t usual, int64_t most, int64_t *value);
bool tk_api_call_page(tk_api_call *call, int64_t *before, int64_t *limit);

/* A member of the body; "" unless it is text. */
const char *tk_api_call_text(const tk_api_call *call, const char *name);

/* A copy of the query's first value, or NULL and "there is no such WHAT". */
const char *tk_api_call_find(tk_api_call *call, const char *what, tk_db_row *rows);

/* Adds a member to the answer, and releases `value`. */
void tk_api_call_put(tk_api_call *call, const char *name, json_t *value);

/* Adds a query's rows as objects. A column named "x:json" holds JSON, and "x:bool" a truth value. */
void tk_api_call_put_rows(tk_api_call *call, const char *name, tk_db_row *rows);
/* The same for its first row; false if it has none. */
bool tk_api_call_put_row(tk_api_call *call, const char *name, tk_db_row *rows);
