/* The small picture that follows a node's alert or doubt, as far as it has come. For staff only. */
#pragma once

#include "base/pool.h"
#include "common/message.h"
#include "common/prepare.h"
#include "station/store/db.h"

typedef struct {
    size_t bytes; /* that it was made from */
    tk_picture_boxes boxes;
    tk_frame frame; /* 80x60, without the boxes */
} tk_visit_picture;

/* False if too little has come. Inside a transaction. */
bool tk_picture_load(tk_pool *pool, tk_db *db, int64_t visit, tk_visit_picture *picture);
