#include "listen/listen.h"

#include "base/file.h"
#include "base/text.h"
#include "http/access.h"
#include "listen/upload.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum { FULL_UPLOADS_HELD = 4, SHORTEST_TOKEN = 16, LONGEST_TOKEN_FILE = 1024, MADE_TOKEN_BYTES = 16 };

extern const tk_embedded tk_listen_page[];

static void answer_models(tk_request *request)
{
    const tk_listener *listener = request->context;
    tk_request_answer_json(request, MHD_HTTP_OK, tk_answer_models(listener->models, listener->model_count));
}

static void classify(tk_request *request, const void *file, size_t size)
{
    tk_error error = {"send an image file as the body, as in curl --data-binary @picture.png"};
    json_t *answer = size ? tk_answer_picture(request->subject, file, size, &error) : NULL;
    const char *prepared = tk_request_argument(request, "prepared");
    if (answer && prepared && strcmp(prepared, "1") == 0)
        json_object_set_new(answer, "prepared", tk_answer_prepared(request->subject));
    if (answer)
        tk_request_answer_json(request, MHD_HTTP_OK, answer);
    else
        tk_request_refuse(request, MHD_HTTP_BAD_REQUEST, error.message);
}

static void answer_picture(tk_request *request)
{
    classify(request, request->body, request->size);
}

static void answer_form(tk_request *request)
{
    char *file = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&file, &size);
    if (!stream)
        return;
    const char *fault = tk_upload_extract(request, stream);
    fclose(stream);
    if (fault)
        tk_request_refuse(request, MHD_HTTP_BAD_REQUEST, fault);
    else
        classify(request, file, size);
    free(file);
}

static int admit_picture(const tk_listener *listener, tk_request *request, tk_error *error)
{
    const char *name = tk_request_argument(request, "model");
    request->answer = tk_request_has_type(request, "multipart/form-data") ? answer_form : answer_picture;
    request->body_limit = listener->upload_limit;
    for (int i = 0; i < listener->model_count; i++) {
        request->subject = &listener->models[i];
        if (!name || strcmp(name, listener->models[i].name) == 0)
            return 0;
    }
    return tk_refusal(MHD_HTTP_NOT_FOUND, error, "there is no model of that name; /models lists them");
}

static int admit(tk_request *request, tk_error *error)
{
    const tk_listener *listener = request->context;
    const bool posted = tk_request_is(request, "POST");
    if (tk_request_admit_file(request, tk_listen_page)) /* it has to load before it can ask for the token */
        return 0;
    if (!posted && !tk_request_is(request, "GET"))
        return tk_refusal(MHD_HTTP_NOT_IMPLEMENTED, error, "use GET or POST");
    if (strcmp(request->path, posted ? "/classify" : "/models") != 0)
        return tk_refusal(MHD_HTTP_NOT_FOUND, error, "there are GET /, GET /models and POST /classify");
    const int status = listener->token ? tk_request_check_secret(request, listener->token, error)
                                       : tk_request_check_local(request, error);
    request->trusted = !status;
    request->answer = answer_models;
    return status || !posted ? status : admit_picture(listener, request, error);
}

const char *tk_token_read(tk_pool *pool, const char *path, tk_error *error)
{
    char *text = tk_file_read_text(pool, path, LONGEST_TOKEN_FILE, error);
    if (!text)
        return NULL;
    const char *token = tk_text_trim(text), *end = token;
    while (*end > ' ' && *end <= '~')
        end++;
    if (end - token < SHORTEST_TOKEN || *end)
        return tk_fail_null(error, "%s must hold one word of at least %d ASCII characters, saved as UTF-8",
                            path, SHORTEST_TOKEN);
    return token;
}

bool tk_listener_start(tk_pool *pool, tk_listener *listener, const char *host, int port, tk_error *error)
{
    const tk_http_service service = {admit, listener,
                                     "default-src 'self'; img-src data:; frame-ancestors 'none'",
                                     FULL_UPLOADS_HELD * listener->upload_limit, .one_thread = true};
    if (!(listener->server = tk_http_bind(host, tk_pool_printf(pool, "%d", port), &service, error)))
        return false;
    if (!listener->token && !tk_http_on_loopback(listener->server)) {
        unsigned char random[MADE_TOKEN_BYTES];
        const size_t room = 2 * sizeof random + 1;
        randombytes_buf(random, sizeof random);
        listener->token = sodium_bin2hex(TK_NEW(pool, char, room), room, random, sizeof random);
    }
    return tk_http_serve(listener->server, error);
}
