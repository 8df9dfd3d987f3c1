#include "station/store/pictures.h"

#include "common/thumbnail.h"

bool tk_picture_load(tk_pool *pool, tk_db *db, int64_t visit, tk_visit_picture *picture)
{
    tk_db_row *row = tk_db_first(db, "SELECT stream FROM pictures WHERE visit = ?", TK_INT(visit));
    const uint8_t *stream = row ? sqlite3_column_blob(row, 0) : NULL;
    picture->bytes = stream ? (size_t)sqlite3_column_bytes(row, 0) : 0;
    const size_t start = stream ? tk_picture_boxes_decode(stream, picture->bytes, &picture->boxes) : 0;
    if (!start || start == picture->bytes)
        return false;
    uint8_t *pixels = TK_NEW(pool, uint8_t, TK_THUMBNAIL_PIXELS);
    tk_thumbnail_decode(TK_NEW(pool, tk_thumbnail_work, 1), stream + start, picture->bytes - start, pixels);
    picture->frame = (tk_frame){.pixels = pixels,
                                .width = TK_THUMBNAIL_WIDTH,
                                .height = TK_THUMBNAIL_HEIGHT,
                                .channels = 1,
                                .white = UINT8_MAX};
    return true;
}
