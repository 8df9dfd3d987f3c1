/* A visit's picture, put together from its packets. Only staff ever get one. Runs inside a transaction. */
#pragma once

#include "common/message.h"
#include "station/station.h"

void tk_picture_add(tk_station *station, const char *eui, const tk_picture_packet *packet);

/* Sends pictures that have stopped growing to the rangers who were told of the visit, in channels that carry
 * them. Returns when there is next something to do. */
tk_time tk_pictures_advance(tk_station *station);

/* The picture so far, enlarged and with its boxes drawn. NULL if too little has come. */
void *tk_picture_png(tk_pool *pool, tk_db *db, int64_t visit, size_t *size);
