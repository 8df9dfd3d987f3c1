#include "station/alerts/pictures.h"

#include "base/numbers.h"
#include "base/png/encode.h"
#include "common/thumbnail.h"
#include "station/alerts/warn.h"
#include "station/store/pictures.h"

#include <string.h>

#define NEXT_PACKET_WAIT (2 * TK_MINUTE)
enum { ENLARGED = 4, WIDTH = ENLARGED * TK_THUMBNAIL_WIDTH, HEIGHT = ENLARGED * TK_THUMBNAIL_HEIGHT };

void tk_picture_add(tk_station *station, const char *eui, const tk_picture_packet *packet)
{
    tk_db *db = station->db;
    int64_t visit = tk_db_integer(db,
                                  "SELECT id FROM (SELECT id, key FROM visits WHERE eui = ?"
                                  " ORDER BY id DESC LIMIT 8) WHERE key % 256 = ?",
                                  TK_TEXT(eui), TK_INT(packet->visit));
    if (!visit)
        return;
    tk_db_run(db,
              "INSERT INTO picture_packets VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bytes = ?3"
              " WHERE length(?3) > length(bytes)",
              TK_INT(visit), TK_INT(packet->offset), TK_BLOB(packet->bytes, packet->size));
    uint8_t stream[TK_PICTURE_MAX_BYTES];
    size_t size = 0;
    tk_db_row *row = tk_db_query(
        db, "SELECT start, bytes FROM picture_packets WHERE visit = ? ORDER BY start", TK_INT(visit));
    while (tk_db_next(db, row) && (size_t)tk_row_int(row, 0) <= size) {
        const void *bytes = sqlite3_column_blob(row, 1);
        size_t start = (size_t)tk_row_int(row, 0),
               length = TK_MIN((size_t)sqlite3_column_bytes(row, 1), sizeof stream - start);
        if (length)
            memcpy(stream + start, bytes, length);
        size = TK_MAX(size, start + length);
    }
    int64_t whole = tk_db_integer(db, "SELECT picture_bytes FROM nodes WHERE eui = ?", TK_TEXT(eui));
    if (size)
        tk_db_run(db,
                  "INSERT INTO pictures (visit, stream, send_at) VALUES (?1, ?2, ?3)"
                  " ON CONFLICT DO UPDATE SET stream = ?2, send_at = iif(sent, NULL, ?3)"
                  " WHERE length(?2) > length(stream)",
                  TK_INT(visit), TK_BLOB(stream, size),
                  TK_INT(tk_now() + (whole && (int64_t)size >= whole ? 0 : NEXT_PACKET_WAIT)));
}

tk_time tk_pictures_advance(tk_station *station)
{
    tk_db *db = station->db;
    for (int64_t id;
         (id = tk_db_integer(db, "SELECT visit FROM pictures WHERE send_at <= ?", TK_INT(tk_now())));) {
        tk_stored_visit visit;
        tk_db_run(db, "UPDATE pictures SET sent = 1, send_at = NULL WHERE visit = ?", TK_INT(id));
        if (!tk_visit_read(db, id, &visit))
            continue;
        tk_notice notice = tk_visit_notice(&visit, TK_TEXT_PICTURE);
        /* An address that villagers share is not staff's. */
        tk_outbox_queue_each(
            station, &notice,
            tk_db_query(db,
                        "SELECT " TK_RECIPIENT " FROM warned w CROSS JOIN contacts c"
                        " ON c.channel = w.channel AND c.address = w.address WHERE visit = ?"
                        " AND stopped IS NULL GROUP BY c.channel, c.address HAVING min(role != 'villager')",
                        TK_INT(id)));
    }
    tk_time next = tk_db_integer(db, "SELECT min(send_at) FROM pictures WHERE send_at IS NOT NULL");
    return next ? next : TK_END_OF_TIME;
}

static void draw_boxes(uint8_t *pixels, const tk_picture_boxes *boxes)
{
    for (int i = 0; i < boxes->count; i++) {
        int x0 = boxes->at[i].x0 * ENLARGED, x1 = TK_MIN(boxes->at[i].x1 * ENLARGED, WIDTH) - 1;
        int y0 = boxes->at[i].y0 * ENLARGED, y1 = TK_MIN(boxes->at[i].y1 * ENLARGED, HEIGHT) - 1;
        for (int y = y0; y <= y1; y++)
            for (int x = x0; x <= x1; x++)
                if (x == x0 || x == x1 || y == y0 || y == y1) /* dashed, to show on any grey */
                    pixels[y * WIDTH + x] = (x + y) / ENLARGED % 2 ? UINT8_MAX : 0;
    }
}

void *tk_picture_png(tk_pool *pool, tk_db *db, int64_t visit, size_t *size)
{
    tk_visit_picture picture;
    if (!tk_picture_load(pool, db, visit, &picture))
        return NULL;
    const uint8_t *small = picture.frame.pixels;
    uint8_t *pixels = TK_NEW(pool, uint8_t, WIDTH * HEIGHT);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            pixels[y * WIDTH + x] = small[y / ENLARGED * TK_THUMBNAIL_WIDTH + x / ENLARGED];
    draw_boxes(pixels, &picture.boxes);
    return tk_image_encode(
        pool,
        &(tk_frame){.pixels = pixels, .width = WIDTH, .height = HEIGHT, .channels = 1, .white = UINT8_MAX},
        size);
}
