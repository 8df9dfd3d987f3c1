#include "scenes/export.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/table/table.h"
#include "data/survey.h"
#include "scenes/scene.h"

#include <dirent.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *folder;
    tk_output index;
} writer;

static bool is_empty(const char *folder)
{
    DIR *directory = opendir(folder);
    int entries = 0;
    while (directory && entries <= 2 && readdir(directory))
        entries++;
    if (directory)
        closedir(directory);
    return entries <= 2;
}

static void put_row(writer *out, const char *file, const char *label, const char *recording)
{
    tk_table_writer table = {out->index.stream};
    tk_table_put_text(&table, file);
    tk_table_put_text(&table, label);
    tk_table_put_text(&table, recording);
    tk_table_end_row(&table);
}

static bool start(tk_pool *pool, writer *out, const char *folder, tk_error *error)
{
    out->folder = folder;
    if (!is_empty(folder))
        return tk_fail(error, "%s is not empty; name a new folder", folder);
    if (!tk_folder_make(folder, error) ||
        !tk_output_open(&out->index, tk_pool_printf(pool, "%s/index.csv", folder), error))
        return false;
    put_row(out, "file", "label", "recording");
    return true;
}

static bool put_image(tk_pool *pool, writer *out, const char *name, const char *label, const char *recording,
                      const void *data, size_t size, tk_error *error)
{
    const char *class_folder = tk_pool_printf(pool, "%s/%s", out->folder, label), *file = name;
    for (int copy = 2; access(tk_pool_printf(pool, "%s/%s", class_folder, file), F_OK) == 0; copy++)
        file = tk_pool_printf(pool, "%d-%s", copy, name);
    put_row(out, tk_pool_printf(pool, "%s/%s", label, file), label, recording);
    return tk_folder_make(class_folder, error) &&
           tk_file_write(tk_pool_printf(pool, "%s/%s", class_folder, file), data, size, error);
}

static bool finish(tk_pool *pool, writer *out, bool ok, tk_error *error)
{
    ok = ok && tk_output_commit(&out->index, error);
    if (!ok)
        tk_output_abandon(&out->index);
    tk_pool_free(pool);
    return ok;
}

/* In rising order of precedence. The headings have been spelt with spaces and with underscores. */
enum { UNKNOWN, GOAT, HUMAN, ELEPHANT };

static int heading_of(const char *name)
{
    return strcasestr(name, "elephant") ? ELEPHANT
           : strcasestr(name, "human")  ? HUMAN
           : strcasestr(name, "goat")   ? GOAT
                                        : UNKNOWN;
}

/* The day in a file's name. Cameras whose clock was never set say 1970, which tells nothing. */
static const char *day_of(tk_pool *pool, const regex_t *date, const char *name)
{
    regmatch_t match[3];
    if (regexec(date, name, 3, match, 0) != 0)
        return "";
    return tk_pool_printf(pool, "%.*s", (int)(match[2].rm_eo - match[2].rm_so), name + match[2].rm_so);
}

static bool copy_frame(writer *out, const regex_t *date, const char *path, const char *label, tk_error *error)
{
    tk_pool pool = {0};
    size_t size;
    const void *data = tk_file_read(&pool, path, TK_IMAGE_MAX_BYTES, &size, error);
    bool ok = data && put_image(&pool, out, basename(path), label, day_of(&pool, date, basename(path)), data,
                                size, error);
    tk_pool_free(&pool);
    return ok;
}

static bool copy_frames(tk_pool *pool, writer *out, const tk_dataset *source, tk_import_counts *counts,
                        tk_error *error)
{
    tk_survey survey = tk_survey_make(pool, source);
    int *headings = TK_NEW(pool, int, source->count);
    for (int i = 0; i < source->count; i++) {
        int heading = heading_of(source->classes[source->samples[i].label]),
            *best = &headings[survey.original[i]];
        if (heading == UNKNOWN)
            return tk_fail(error, "%s is under a heading that is not Arribada's", source->samples[i].path);
        *best = heading > *best ? heading : *best;
    }
    regex_t date;
    if (regcomp(&date, "(^|_)(20[12][0-9]-?[01][0-9]-?[0-3][0-9]|[0-3][0-9][01][0-9]20[12][0-9])_",
                REG_EXTENDED) != 0)
        return tk_fail(error, "out of memory");
    *counts = (tk_import_counts){.repeated = survey.duplicates, .damaged = survey.damaged};
    bool ok = true;
    for (int i = 0; ok && i < source->count; i++) {
        if (survey.problems[i]) {
            fprintf(stderr, "warning: left out: %s\n", survey.problems[i]);
        } else if (headings[i] == GOAT) {
            counts->goats++;
        } else if (survey.original[i] == i) {
            ok = copy_frame(out, &date, source->samples[i].path, headings[i] == HUMAN ? "human" : "elephant",
                            error);
            counts->written++;
        }
    }
    regfree(&date);
    return ok;
}

bool tk_export_arribada(const char *clone, const char *folder, tk_import_counts *counts, tk_error *error)
{
    tk_pool pool = {0};
    tk_dataset source;
    writer out = {0};
    bool ok = (tk_dataset_open(&pool, &source, tk_pool_printf(&pool, "%s/Elephant/Object", clone), error) ||
               tk_fail_within(error, "not a clone of arribada/human-wildlife-conflict")) &&
              start(&pool, &out, folder, error) && copy_frames(&pool, &out, &source, counts, error);
    return finish(&pool, &out, ok, error);
}

enum { SCENES_AT_ONCE = 256 };

static const void *render_scene(tk_pool *pool, uint64_t seed, int number, size_t *size)
{
    enum { WIDTH = 80, HEIGHT = 60 };
    uint16_t pixels[WIDTH * HEIGHT];
    tk_scene scene = {tk_random_stream(seed, number / TK_SUBJECT_COUNT).state,
                      tk_random_stream(~seed, number).state, number % TK_SUBJECT_COUNT};
    tk_scene_render(&scene, WIDTH, HEIGHT, pixels);
    return tk_image_encode(pool, &(tk_frame){pixels, WIDTH, HEIGHT, 1, UINT16_MAX}, size);
}

static bool put_scenes(writer *out, uint64_t seed, int first, int count, tk_error *error)
{
    tk_pool pools[SCENES_AT_ONCE] = {0};
    const void *pngs[SCENES_AT_ONCE] = {0};
    size_t sizes[SCENES_AT_ONCE] = {0};
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < count; i++)
        pngs[i] = render_scene(&pools[i], seed, first + i, &sizes[i]);
    bool ok = true;
    for (int i = 0, number = first; i < count; i++, number++) {
        tk_pool *pool = &pools[i];
        ok = ok && put_image(pool, out, tk_pool_printf(pool, "scene-%d.png", number + 1),
                             tk_subject_name(number % TK_SUBJECT_COUNT),
                             tk_pool_printf(pool, "place-%d", number / TK_SUBJECT_COUNT + 1), pngs[i],
                             sizes[i], error);
        tk_pool_free(pool);
    }
    return ok;
}

bool tk_export_scenes(int count, uint64_t seed, const char *folder, tk_error *error)
{
    tk_pool pool = {0};
    writer out = {0};
    bool ok = start(&pool, &out, folder, error);
    for (int first = 0; ok && first < count; first += SCENES_AT_ONCE)
        ok = put_scenes(&out, seed, first, TK_MIN(SCENES_AT_ONCE, count - first), error);
    return finish(&pool, &out, ok, error);
}
