#pragma once

#include "http/request.h"

#include <stdio.h>

/* Writes out the one file of a multipart form. Returns what is wrong with the form, or NULL. */
const char *tk_upload_extract(const tk_request *request, FILE *file);
