#pragma once

#include "base/pool.h"

typedef struct {
    char scheme[16], host[256]; /* an IPv6 host has no brackets */
    int port;                   /* 0 when not given */
} tk_url;

bool tk_url_parse(const char *text, tk_url *url);

/* The scheme itself, or its secure form with an "s" after it. */
bool tk_url_has_scheme(const char *text, const char *scheme);

/* Percent-encoded, for one part of a path, query or form. */
const char *tk_url_escape(tk_pool *pool, const char *text);
