/* The calls that answer with a file. */
#include "base/numbers.h"
#include "station/manage/monthly.h"
#include "station/manage/verdicts.h"
#include "station/store/export.h"
#include "station/web/call.h"
#include "station/web/mbtiles.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { EXPORT_BLOCK_BYTES = 32768 };

typedef struct {
    tk_export export;
    tk_db *db;
    char *piece;
    size_t size, sent;
} download;

static ssize_t read_download(void *context, uint64_t position, char *buffer, size_t room)
{
    (void)position;
    download *d = context;
    while (d->sent == d->size) {
        if (d->export.finished)
            return MHD_CONTENT_READER_END_OF_STREAM;
        free(d->piece);
        d->piece = NULL;
        d->sent = 0;
        tk_error error;
        FILE *stream = open_memstream(&d->piece, &d->size);
        bool written = stream && tk_export_write_piece(&d->export, d->db, stream, &error);
        if (!stream || fclose(stream) != 0 || !written)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t count = TK_MIN(room, d->size - d->sent);
    memcpy(buffer, d->piece + d->sent, count);
    d->sent += count;
    return (ssize_t)count;
}

static void free_download(void *context)
{
    download *d = context;
    tk_db_close(d->db);
    free(d->piece);
    free(d);
}

/* Long work has its own connection, or it would hold up the pages. */
static tk_db *open_own_connection(tk_api_call *call)
{
    return tk_db_open(call->station->config->database, TK_DB_EXISTING, &call->error);
}

static int get_export(tk_api_call *call)
{
    download d = {0};
    int64_t since;
    if (!tk_api_call_number(call, "since", 0, INT64_MAX, &since))
        return MHD_HTTP_BAD_REQUEST;
    if (!tk_export_start(&d.export, call->rest, since))
        return tk_refuse(call, MHD_HTTP_NOT_FOUND, "the tables are " TK_EXPORT_NAMES);
    if (!(d.db = open_own_connection(call)))
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    download *kept = malloc(sizeof d);
    if (!kept)
        abort();
    *kept = d;
    call->type = "text/csv; charset=utf-8";
    call->stream = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EXPORT_BLOCK_BYTES, read_download,
                                                     kept, free_download);
    return MHD_HTTP_OK;
}

static int get_verdicts(tk_api_call *call)
{
    FILE *zip = tmpfile();
    if (!zip)
        return tk_refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot make a temporary file: %s",
                         strerror(errno));
    tk_db *db = open_own_connection(call);
    if (db && tk_verdicts_write_zip(db, zip, &call->error))
        call->stream =
            MHD_create_response_from_fd((size_t)ftell(zip), fcntl(fileno(zip), F_DUPFD_CLOEXEC, 0));
    call->type = "application/zip";
    tk_db_close(db);
    fclose(zip);
    return call->stream ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static int get_report(tk_api_call *call)
{
    call->type = "text/html; charset=utf-8";
    return tk_monthly_write(call->db, call->station->config, call->rest, call->out, &call->error)
               ? MHD_HTTP_OK
               : MHD_HTTP_BAD_REQUEST;
}

static int get_tile(tk_api_call *call)
{
    const char *path = call->station->config->mbtiles, *at = call->rest;
    int64_t zxy[3];
    for (int i = 0; path && i < TK_COUNT(zxy); i++) {
        const size_t length = strcspn(at, "/");
        if (!tk_whole_number_parse(at, length, &zxy[i]))
            path = NULL;
        at += length + (at[length] != 0);
    }
    call->type = path ? tk_mbtiles_write_tile(path, zxy[0], zxy[1], zxy[2], call->out) : NULL;
    return call->type ? MHD_HTTP_OK : tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such tile");
}

const tk_api_route tk_file_routes[] = {
    {"GET", "report/*", TK_ROLE_VIEWER, get_report},
    {"GET", "tiles/*", TK_ROLE_VIEWER, .prepare = get_tile},
    {"GET", "export/*", TK_ROLE_RANGER, .prepare = get_export},
    {"GET", "verdicts", TK_ROLE_RANGER, .prepare = get_verdicts},
    {0},
};
