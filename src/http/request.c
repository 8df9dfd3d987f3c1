#include "http/request.h"

#include "base/numbers.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

const char *tk_request_header(const tk_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *tk_request_argument(const tk_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool tk_request_is(const tk_request *request, const char *method)
{
    return strcmp(strcmp(request->method, "HEAD") == 0 ? "GET" : request->method, method) == 0;
}

bool tk_request_has_type(const tk_request *request, const char *type)
{
    const char *given = tk_request_header(request, "Content-Type");
    return given && strncasecmp(given, type, strlen(type)) == 0;
}

const struct sockaddr *tk_client_address(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
}

void tk_request_answer(tk_request *request, int status, const char *type, struct MHD_Response *response)
{
    if (!response)
        return;
    const char *headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", request->content_policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "strict-origin"},
        {"Cache-Control", MHD_get_response_header(response, "ETag") ? "no-cache" : "no-store"}};
    for (int i = 0; i < TK_COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "60");
    request->answered = MHD_queue_response(request->connection, (unsigned)status, response) == MHD_YES;
    MHD_destroy_response(response);
}

void tk_request_answer_json(tk_request *request, int status, json_t *value)
{
    char *text = json_dumps(value, JSON_REAL_PRECISION(6));
    json_decref(value);
    if (!text)
        return;
    const size_t length = strlen(text);
    text[length] = '\n';
    tk_request_answer(request, status, "application/json",
                      MHD_create_response_from_buffer(length + 1, text, MHD_RESPMEM_MUST_FREE));
}

void tk_request_refuse(tk_request *request, int status, const char *reason)
{
    json_t *text = json_string(reason); /* NULL if it quotes input that is not UTF-8 */
    tk_request_answer_json(request, status,
                           json_pack("{so}", "error", text ? text : json_string("the input is not valid")));
}

static void answer_file(tk_request *request)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"},
                                           {".js", "text/javascript; charset=utf-8"}};
    const tk_embedded *file = request->subject;
    int type = 0;
    while (type < TK_COUNT(types) - 1 && strcmp(strrchr(file->name, '.'), types[type][0]) != 0)
        type++;
    unsigned char digest[crypto_generichash_BYTES_MIN];
    char hex[2 * sizeof digest + 1], tag[sizeof hex + 2];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)file->data, file->size, NULL, 0);
    snprintf(tag, sizeof tag, "\"%s\"", sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
    const char *held = tk_request_header(request, "If-None-Match");
    struct MHD_Response *response =
        MHD_create_response_from_buffer(file->size, (void *)file->data, MHD_RESPMEM_PERSISTENT);
    if (response)
        MHD_add_response_header(response, "ETag", tag);
    tk_request_answer(request, held && strcmp(held, tag) == 0 ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
                      types[type][1], response);
}

bool tk_request_admit_file(tk_request *request, const tk_embedded *files)
{
    const char *path = request->path;
    request->answer = answer_file;
    request->subject = tk_embedded_find(files, path[0] && path[1] ? path + 1 : "index.html");
    return request->subject && tk_request_is(request, "GET");
}
