#pragma once

#include "station/core/config.h"
#include "station/core/url.h"

#include <mosquitto.h>

/* A client with the service's login and TLS, ready to connect to *url. With an id, its session persists. */
struct mosquitto *tk_mqtt_open(const tk_service *service, const char *id, void *context, tk_url *url,
                               tk_error *error);

/* Call it straight after the function that gave `code`. */
void tk_mqtt_explain(int code, tk_error *error);
