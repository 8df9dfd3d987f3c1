/* The body of a request: an image file, bare or as the one file of a form. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

typedef struct {
    struct MHD_PostProcessor *form;
    char *data;
    size_t size, capacity;
    size_t received; /* a form's wrapping included */
    int files;
    bool failed; /* the form was damaged, or memory ran out */
} tk_upload;

/* *upload starts zeroed, and must stay where it is. */
void tk_upload_start(tk_upload *upload, struct MHD_Connection *connection);
void tk_upload_add(tk_upload *upload, const char *data, size_t size);
/* Returns what is wrong with the body, or NULL. */
const char *tk_upload_finish(tk_upload *upload);
void tk_upload_free(tk_upload *upload);
