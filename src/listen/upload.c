#include "listen/upload.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FORM_BUFFER_BYTES = 64 << 10 };

static bool append(tk_upload *upload, const char *data, size_t size)
{
    if (size > upload->capacity - upload->size) {
        const size_t capacity = TK_MAX(upload->size + size, 2 * upload->capacity);
        char *larger = realloc(upload->data, capacity);
        if (!larger)
            return false;
        upload->data = larger;
        upload->capacity = capacity;
    }
    if (size)
        memcpy(upload->data + upload->size, data, size);
    upload->size += size;
    return true;
}

static enum MHD_Result take_field(void *context, enum MHD_ValueKind kind, const char *key,
                                  const char *file_name, const char *type, const char *encoding,
                                  const char *data, uint64_t offset, size_t size)
{
    (void)kind, (void)key, (void)type, (void)encoding;
    tk_upload *upload = context;
    if (!file_name || !size)
        return MHD_YES;
    upload->files += offset == 0;
    return append(upload, data, size) ? MHD_YES : MHD_NO;
}

void tk_upload_start(tk_upload *upload, struct MHD_Connection *connection)
{
    static const char form_type[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (type && strncasecmp(type, form_type, strlen(form_type)) == 0) {
        upload->form = MHD_create_post_processor(connection, FORM_BUFFER_BYTES, take_field, upload);
        upload->failed = !upload->form;
    }
}

void tk_upload_add(tk_upload *upload, const char *data, size_t size)
{
    upload->received += size;
    if (!upload->failed)
        upload->failed = upload->form ? MHD_post_process(upload->form, data, size) != MHD_YES
                                      : !append(upload, data, size);
}

const char *tk_upload_finish(tk_upload *upload)
{
    const bool is_form = upload->form;
    if (is_form)
        upload->failed |= MHD_destroy_post_processor(upload->form) != MHD_YES;
    upload->form = NULL;
    if (upload->failed)
        return "the form is damaged, or there is not enough memory for it";
    if (is_form && upload->files != 1)
        return "a form must hold exactly one file, as in curl -F image=@picture.png";
    return upload->size ? NULL : "send an image file as the body, as in curl --data-binary @picture.png";
}

void tk_upload_free(tk_upload *upload)
{
    if (upload->form)
        MHD_destroy_post_processor(upload->form);
    free(upload->data);
}
