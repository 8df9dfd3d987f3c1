#include "station/manage/verdicts.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/png/encode.h"
#include "base/table/table.h"
#include "station/core/clock.h"
#include "station/core/names.h"
#include "station/store/pictures.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

/* With less than two packets a picture is an outline, which would teach the model blur. */
enum { FEWEST_PICTURE_BYTES = 2 * TK_PICTURE_PACKET_BYTES, MAX_FRAME_BYTES = 1 << 20 };

static const char *const classes[][2] = {
    {"elephant", "elephant"}, {"cattle", "livestock"}, {"person", "human"}, {"nothing", "empty"}};

typedef struct {
    int64_t visit;
    const char *class, *name;
    const void *png; /* NULL if there is none worth keeping */
    size_t size;
    bool is_frame; /* read off the node, and not the small picture */
} sample;

const char *tk_verdict_class(const char *verdict)
{
    for (int i = 0; i < TK_COUNT(classes); i++)
        if (strcmp(verdict, classes[i][0]) == 0)
            return classes[i][1];
    return NULL;
}

/* From the visit's id, verdict and EUI. */
static sample sample_of(tk_pool *pool, tk_db_row *row)
{
    if (!row)
        return (sample){0};
    return (sample){tk_row_int(row, 0), tk_verdict_class(tk_row_text(row, 1)),
                    tk_pool_printf(pool, "%s-%s", tk_row_text(row, 2), tk_row_text(row, 0))};
}

/* Gives each picture that has a verdict to `put`, outside any transaction. */
static bool each_picture(tk_db *db, bool (*put)(void *, const sample *, tk_error *), void *context,
                         tk_error *error)
{
    bool done = true;
    for (sample s = {-1}; done && s.visit;) {
        tk_pool pool = {0};
        tk_visit_picture picture;
        tk_db_begin_read(db);
        s = sample_of(&pool, tk_db_first(db,
                                         "SELECT id, verdict, eui FROM verdicts JOIN visits ON id = visit"
                                         " WHERE visit > ? AND eui NOT NULL ORDER BY visit",
                                         TK_INT(s.visit)));
        if (s.class && tk_picture_load(&pool, db, s.visit, &picture) && picture.bytes >= FEWEST_PICTURE_BYTES)
            s.png = tk_image_encode(&pool, &picture.frame, &s.size);
        done = tk_db_end(db, error) && (!s.png || put(context, &s, error));
        tk_pool_free(&pool);
    }
    return done;
}

static bool put_in_zip(void *zip, const sample *s, tk_error *error)
{
    char path[80];
    snprintf(path, sizeof path, "%s/%s.png", s->class, s->name);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)s->size);
    archive_entry_set_mtime(entry, tk_now() / TK_SECOND, 0);
    const bool written =
        archive_write_header(zip, entry) == ARCHIVE_OK && archive_write_data(zip, s->png, s->size) >= 0;
    archive_entry_free(entry);
    return written || tk_fail(error, "cannot write the archive: %s", archive_error_string(zip));
}

bool tk_verdicts_write_zip(tk_db *db, FILE *stream, tk_error *error)
{
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_zip_set_compression_store(zip);
    archive_write_open_FILE(zip, stream);
    const bool written = each_picture(db, put_in_zip, zip, error);
    const bool closed = archive_write_free(zip) == ARCHIVE_OK && fflush(stream) == 0;
    return written && (closed || tk_fail(error, "cannot write the archive; the disk may be full"));
}

typedef struct {
    const char *folder;
    tk_verdict_counts *counts;
} destination;

static char *path_of(tk_pool *pool, const destination *d, const char *class, const sample *s, bool full)
{
    return tk_pool_printf(pool, "%s/%s/%s%s.png", d->folder, class, s->name, full ? "-frame" : "");
}

static bool put_in_folder(void *context, const sample *s, tk_error *error)
{
    const destination *d = context;
    tk_pool pool = {0};
    bool written = tk_folder_make(tk_pool_printf(&pool, "%s/%s", d->folder, s->class), error);
    const char *frame = path_of(&pool, d, s->class, s, true);
    for (int i = 0; written && i < TK_COUNT(classes); i++) {
        unlink(path_of(&pool, d, classes[i][1], s, false));
        (void)rename(path_of(&pool, d, classes[i][1], s, true), frame);
    }
    /* Of a visit's frames the first is kept, since it is the one that the ranger saw. */
    if (written && access(frame, F_OK) != 0) {
        written = tk_file_write(path_of(&pool, d, s->class, s, s->is_frame), s->png, s->size, error);
        ++*(s->is_frame ? &d->counts->frames : &d->counts->pictures);
    }
    tk_pool_free(&pool);
    return written;
}

/* A node's keys wrap, and start again on a wiped flash; the frames that it still holds are of the latest. */
static bool label_frame(tk_pool *pool, tk_db *db, destination *d, const char *frames, const tk_row *row,
                        tk_error *error)
{
    tk_eui eui = {""};
    double key = -1;
    if (!tk_eui_parse(row->cells[1], &eui) || (*row->cells[2] && !tk_table_number(row->cells[2], &key)))
        return tk_fail(error, "%s/frames.csv: line %d has no EUI or a bad sequence", frames, row->line);
    tk_db_begin_read(db);
    sample s =
        sample_of(pool, tk_db_first(db,
                                    "SELECT id, verdict, eui FROM visits LEFT JOIN verdicts ON visit = id"
                                    " WHERE eui = ? AND key = ? ORDER BY id DESC",
                                    TK_TEXT(eui.text), TK_REAL(key)));
    if (!tk_db_end(db, error))
        return false;
    s.is_frame = true;
    d->counts->unjudged_frames += !s.class;
    return !s.class || ((s.png = tk_file_read(pool, tk_pool_printf(pool, "%s/%s", frames, row->cells[0]),
                                              MAX_FRAME_BYTES, &s.size, error)) &&
                        put_in_folder(d, &s, error));
}

bool tk_verdicts_write_folder(tk_db *db, const char *folder, const char *frames, tk_verdict_counts *counts,
                              tk_error *error)
{
    static const tk_column columns[] = {{"file", true}, {"eui", true}, {"sequence", true}};
    destination d = {folder, counts};
    tk_pool pool = {0};
    tk_table index = {0};
    *counts = (tk_verdict_counts){0};
    bool written = !frames || tk_table_read(&pool, tk_pool_printf(&pool, "%s/frames.csv", frames), columns,
                                            TK_COUNT(columns), &index, error);
    for (int i = 0; written && i < index.row_count; i++)
        written = label_frame(&pool, db, &d, frames, &index.rows[i], error);
    tk_pool_free(&pool);
    return written && each_picture(db, put_in_folder, &d, error);
}
