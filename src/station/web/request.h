/* libmicrohttpd's callbacks. `context` is the tk_web_server. */
#pragma once

#include <microhttpd.h>

enum MHD_Result tk_request_handle(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **state);

void tk_request_release(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode cause);
