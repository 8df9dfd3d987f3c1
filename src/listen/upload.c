#include "listen/upload.h"

enum { FORM_BUFFER_BYTES = 64 << 10 };

typedef struct {
    FILE *file;
    int files;
} form;

static enum MHD_Result take_field(void *context, enum MHD_ValueKind kind, const char *key,
                                  const char *file_name, const char *type, const char *encoding,
                                  const char *data, uint64_t offset, size_t size)
{
    (void)kind, (void)key, (void)type, (void)encoding;
    form *f = context;
    if (file_name && size) {
        f->files += offset == 0;
        fwrite(data, 1, size, f->file);
    }
    return MHD_YES;
}

const char *tk_upload_extract(const tk_request *request, FILE *file)
{
    form f = {file};
    struct MHD_PostProcessor *parser =
        MHD_create_post_processor(request->connection, FORM_BUFFER_BYTES, take_field, &f);
    bool whole = parser && MHD_post_process(parser, request->body, request->size) == MHD_YES;
    if (!parser || MHD_destroy_post_processor(parser) != MHD_YES || !whole || fflush(file) != 0)
        return "the form is damaged, or there is not enough memory for it";
    return f.files == 1 ? NULL : "a form must hold exactly one file, as in curl -F image=@picture.png";
}
