#include "node/host/download.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "base/table/table.h"
#include "data/image.h"

#include <string.h>
#include <unistd.h>

enum { TRIES = 4 };

/* "frame latest 7 clock 5310 coldest 29000 hottest 30530 ", a look, and perhaps " visit 12". */
static bool parse_entry(char *text, tk_stored_frame *frame)
{
    enum { WORDS = 9 };
    char *rest = text, *words[WORDS], *visit = strstr(text, " visit ");
    uint32_t number = 0;
    if (visit && !tk_text_number(visit + strlen(" visit "), UINT16_MAX, &number))
        return false;
    if (visit)
        *visit = 0;
    frame->visit = visit ? (int)number : -1;
    for (int i = 0; i < WORDS; i++)
        words[i] = strsep(&rest, " ");
    if (!rest || !tk_text_number(words[2], UINT32_MAX, &frame->number) ||
        !tk_text_number(words[4], UINT32_MAX, &frame->clock_s) ||
        !tk_text_number(words[6], UINT16_MAX, &frame->coldest) ||
        !tk_text_number(words[8], UINT16_MAX, &frame->hottest))
        return false;
    frame->shelf =
        strcmp(words[1], "alerting") == 0 ? "alerting" : "latest"; /* never the node's text in a path */
    return tk_look_parse(rest, &frame->look);
}

static bool list(tk_console *console, tk_download *download, tk_error *error)
{
    tk_answer answer;
    if (!tk_console_ask(console, "FRAMES", &answer, error))
        return false;
    *download = (tk_download){TK_NEW(console->pool, tk_stored_frame, answer.count + 1), answer.count};
    for (int i = 0; i < answer.count; i++)
        if (!parse_entry(answer.lines[i], &download->frames[i]))
            return tk_fail(error, "the node lists its frames in a way that this tusker does not know");
    return true;
}

/* Rows are sealed one by one, so several damaged tries can add up to a whole frame. */
static bool fetch(tk_console *console, const char *command, tk_grey_picture pixels, tk_error *error)
{
    uint64_t rows_read = 0;
    for (int tries = 0; tries < TRIES; tries++) {
        tk_answer answer = tk_console_exchange(console, command, NULL);
        if (answer.refusal)
            return tk_fail(error, "the node says: %s", answer.refusal);
        for (int i = 0; i < answer.count; i++) {
            char *words[3];
            uint32_t row;
            if (tk_text_split(answer.lines[i], words, 3) == 3 &&
                tk_text_number(words[1], TK_PICTURE_HEIGHT - 1, &row) &&
                tk_text_hex(words[2], pixels[row], TK_PICTURE_WIDTH) == TK_PICTURE_WIDTH)
                rows_read |= 1ull << row;
        }
        if (rows_read == (1ull << TK_PICTURE_HEIGHT) - 1)
            return true;
    }
    return tk_fail(error, "it does not arrive whole; run the command again to go on");
}

bool tk_download_view(tk_console *console, tk_grey_picture pixels, tk_error *error)
{
    return fetch(console, "VIEW", pixels, error);
}

static bool fetch_file(tk_console *console, const tk_stored_frame *frame, tk_error *error)
{
    tk_grey_picture pixels;
    if (!fetch(console, tk_pool_printf(console->pool, "FRAME %s %u", frame->shelf, frame->number), pixels,
               error))
        return tk_fail_within(error, "%s frame %u", frame->shelf, frame->number);
    return tk_image_write(frame->path, &(tk_frame){pixels, TK_PICTURE_WIDTH, TK_PICTURE_HEIGHT, 1, UINT8_MAX},
                          error);
}

static bool fetch_all(tk_console *console, const char *folder, tk_download *download, tk_error *error)
{
    tk_progress progress = tk_progress_start("reading frames", 0, download->count);
    bool done = true;
    for (int i = 0; done && i < download->count; i++) {
        tk_stored_frame *frame = &download->frames[i];
        const char *shelf = tk_pool_printf(console->pool, "%s/%s", folder, frame->shelf);
        frame->path = tk_pool_printf(console->pool, "%s/%06u-%u-%s.png", shelf, frame->number, frame->clock_s,
                                     tk_seen_name(frame->look.seen));
        frame->is_new = access(frame->path, F_OK) != 0;
        done = !frame->is_new || (tk_folder_make(shelf, error) && fetch_file(console, frame, error));
        tk_progress_update(&progress, i + 1, "");
    }
    tk_progress_clear(&progress);
    return done;
}

static bool has_file(const tk_table *index, const char *file)
{
    for (int i = 0; i < index->row_count; i++)
        if (strcmp(index->rows[i].cells[0], file) == 0)
            return true;
    return false;
}

/* Earlier rows stay, because the node forgets old frames. */
static bool write_index(tk_pool *pool, const char *folder, const char *eui, const tk_download *download,
                        tk_error *error)
{
    static const tk_column columns[] = {
        {"file", true}, {"eui", true}, {"sequence", true}, {"seen", true}, {"confidence", true}};
    const char *path = tk_pool_printf(pool, "%s/frames.csv", folder);
    tk_table before = {0};
    tk_output output;
    if ((access(path, F_OK) == 0 && !tk_table_read(pool, path, columns, TK_COUNT(columns), &before, error)))
        return false;
    if (before.other_count)
        return tk_fail(error, "%s has a column \"%s\" that would be lost; move the file away", path,
                       before.other_headings[0]);
    if (!tk_output_open(&output, path, error))
        return false;
    tk_table_writer writer = {output.stream};
    for (int row = -1; row < before.row_count; row++) {
        for (int i = 0; i < TK_COUNT(columns); i++)
            tk_table_put_text(&writer, row < 0 ? columns[i].names : before.rows[row].cells[i]);
        tk_table_end_row(&writer);
    }
    for (const tk_stored_frame *frame = download->frames; frame < download->frames + download->count;
         frame++) {
        const char *file = frame->path + strlen(folder) + 1;
        if (has_file(&before, file))
            continue;
        tk_table_put_text(&writer, file);
        tk_table_put_text(&writer, eui);
        tk_table_put_text(&writer, frame->visit < 0 ? "" : tk_pool_printf(pool, "%d", frame->visit));
        tk_table_put_text(&writer, tk_seen_name(frame->look.seen));
        tk_table_put_number(&writer, "%.2f", frame->look.confidence / 255.0);
        tk_table_end_row(&writer);
    }
    return tk_output_commit(&output, error);
}

bool tk_download_frames(tk_console *console, const char *folder, tk_download *download, tk_error *error)
{
    const char *eui = NULL;
    if (!list(console, download, error) || !fetch_all(console, folder, download, error))
        return false;
    tk_error ignored; /* the second chip's own console knows no STATUS */
    return !download->count || !tk_console_ask_eui(console, &eui, &ignored) || !eui ||
           write_index(console->pool, folder, eui, download, error);
}
