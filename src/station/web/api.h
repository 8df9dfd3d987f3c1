#pragma once

#include "http/request.h"

/* Admits a request under /api/, if its user's role allows it. The request's context is the tk_station. */
int tk_api_admit(tk_request *request, tk_error *error);
