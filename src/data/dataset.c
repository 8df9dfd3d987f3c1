#include "data/dataset.h"

#include "base/numbers.h"
#include "base/table/table.h"
#include "data/cifar.h"
#include "data/names.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static bool adopt_classes(tk_dataset *dataset, const tk_names *classes, tk_error *error)
{
    dataset->classes = classes->names;
    dataset->class_count = classes->count;
    const char **sorted = tk_pool_copy(&dataset->pool, classes->names, classes->count * sizeof(char *));
    qsort(sorted, classes->count, sizeof(char *), by_name);
    return tk_dataset_use_classes(dataset, sorted, classes->count, error);
}

static const char *listed_path(tk_pool *pool, const char *index, const char *file)
{
    const char *slash = strrchr(index, '/');
    int folder_length = slash && file[0] != '/' ? (int)(slash + 1 - index) : 0;
    char *path = tk_pool_printf(pool, "%.*s%s", folder_length, index, file);
    for (char *c = path + folder_length; (c = strchr(c, '\\'));) /* as written on Windows */
        *c = '/';
    return path;
}

static bool open_index(tk_dataset *dataset, const char *path, tk_error *error)
{
    enum { FILE_NAME, LABEL, RECORDING };
    static const tk_column columns[] = {
        {"file|filename|path|image", true}, {"label|class", true}, {"recording", false}};
    tk_pool *pool = &dataset->pool;
    tk_table table;
    if (!tk_table_read(pool, path, columns, TK_COUNT(columns), &table, error))
        return false;
    if (table.row_count == 0)
        return tk_fail(error, "%s lists no images", path);
    tk_names classes = {0}, recordings = {0};
    for (const tk_row *row = table.rows; row < table.rows + table.row_count; row++) {
        const char **cells = row->cells;
        if (!*cells[FILE_NAME] || !*cells[LABEL])
            return tk_fail(error, "%s, line %d: there is no %s", path, row->line,
                           *cells[LABEL] ? "file" : "label");
        *TK_APPEND(pool, dataset->samples, dataset->count) = (tk_sample){
            .path = listed_path(pool, path, cells[FILE_NAME]),
            .label = tk_names_number(pool, &classes, cells[LABEL]),
            .recording = *cells[RECORDING] ? tk_names_number(pool, &recordings, cells[RECORDING]) : -1};
    }
    dataset->recordings = recordings.names;
    dataset->recording_count = recordings.count;
    return adopt_classes(dataset, &classes, error);
}

static bool open_class_folders(tk_dataset *dataset, const char *folder, tk_error *error)
{
    tk_pool *pool = &dataset->pool;
    tk_paths found = {0};
    if (!tk_image_find(pool, folder, &found, error))
        return false;
    tk_names classes = {0};
    int loose = 0;
    for (int i = 0; i < found.count; i++) {
        const char *name = found.paths[i] + strlen(folder);
        name += *name == '/';
        const char *slash = strchr(name, '/');
        loose += !slash;
        if (!slash)
            continue;
        int label = tk_names_number(pool, &classes, tk_pool_printf(pool, "%.*s", (int)(slash - name), name));
        *TK_APPEND(pool, dataset->samples, dataset->count) = (tk_sample){found.paths[i], NULL, label, -1};
    }
    if (dataset->count == 0)
        return tk_fail(error, "%s holds no %simages; give it a folder for each class, or an index.csv",
                       folder, loose ? "labelled " : "");
    if (loose)
        fprintf(stderr, "warning: %d image(s) in %s are in no class folder, and are left out\n", loose,
                folder);
    return adopt_classes(dataset, &classes, error);
}

static int is_index(const struct dirent *entry)
{
    return strcasecmp(entry->d_name, "index.csv") == 0;
}

static const char *find_index(tk_pool *pool, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_index, alphasort);
    const char *path = count > 0 ? tk_pool_printf(pool, "%s/%s", folder, entries[count - 1]->d_name) : NULL;
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return path;
}

/* A folder of data sets, such as train and test, would otherwise pass for two classes. */
static bool refuse_parent(tk_dataset *dataset, tk_error *error)
{
    for (int i = 0; i < dataset->class_count; i++) {
        const char *name = dataset->classes[i];
        const char *folder = tk_pool_printf(&dataset->pool, "%s/%s", dataset->path, name);
        bool is_split = dataset->class_count <= 3 && strcasecmp(name, "train") == 0;
        const char *index = find_index(&dataset->pool, folder);
        for (int j = 0; is_split && !index && j < dataset->count; j++)
            if (dataset->samples[j].label == i)
                is_split = strchr(dataset->samples[j].path + strlen(folder) + 1, '/');
        if (index || is_split)
            return tk_fail(error, "%s holds data sets, not classes; name one, such as %s", dataset->path,
                           folder);
    }
    return true;
}

static bool open_folder(tk_dataset *dataset, const char *folder, tk_error *error)
{
    const char *index = find_index(&dataset->pool, folder);
    if (index)
        return open_index(dataset, index, error);
    for (int i = 1; i <= 5; i++) {
        const char *batch = tk_pool_printf(&dataset->pool, "%s/data_batch_%d.bin", folder, i);
        if (access(batch, F_OK) == 0 && !tk_cifar_add(dataset, batch, error))
            return false;
    }
    return dataset->count || (open_class_folders(dataset, folder, error) && refuse_parent(dataset, error));
}

bool tk_dataset_open(tk_dataset *dataset, const char *path, tk_error *error)
{
    *dataset = (tk_dataset){0};
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    path = dataset->path = tk_pool_printf(&dataset->pool, "%.*s", (int)length, path);
    struct stat status;
    if (stat(path, &status) != 0)
        return tk_fail(error, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return open_folder(dataset, path, error);
    if (tk_image_has_extension(path))
        return tk_fail(error, "%s is one image; name a folder of class folders, or an index.csv", path);
    bool binary = length > 4 && strcasecmp(path + length - 4, ".bin") == 0;
    return binary ? tk_cifar_add(dataset, path, error) : open_index(dataset, path, error);
}

void tk_dataset_close(tk_dataset *dataset)
{
    tk_cifar_unmap(dataset);
    tk_pool_free(&dataset->pool);
    *dataset = (tk_dataset){0};
}

static bool fail_unknown_class(const char *name, const char *const *classes, int count, tk_error *error)
{
    char list[600] = "";
    for (int i = 0; i < count; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", classes[i]);
    return tk_fail(error, "the data has the class \"%s\", which the model lacks; it has %s", name, list);
}

bool tk_dataset_use_classes(tk_dataset *dataset, const char *const *classes, int count, tk_error *error)
{
    tk_pool *pool = &dataset->pool;
    tk_names known = {0};
    const char **copies = TK_NEW(pool, const char *, count);
    int *place = TK_NEW(pool, int, count); /* of each distinct name; a model may repeat one */
    for (int i = count - 1; i >= 0; i--) {
        copies[i] = tk_pool_printf(pool, "%s", classes[i]);
        place[tk_names_number(pool, &known, copies[i])] = i;
    }
    int distinct = known.count, *labels = TK_NEW(pool, int, dataset->class_count);
    for (int i = 0; i < dataset->class_count; i++) {
        int number = tk_names_number(pool, &known, dataset->classes[i]);
        if (number >= distinct)
            return fail_unknown_class(dataset->classes[i], classes, count, error);
        labels[i] = place[number];
    }
    for (int i = 0; i < dataset->count; i++)
        dataset->samples[i].label = labels[dataset->samples[i].label];
    dataset->classes = copies;
    dataset->class_count = count;
    return true;
}

bool tk_sample_read(tk_pool *pool, const tk_sample *sample, tk_frame *frame, tk_error *error)
{
    if (!sample->record)
        return tk_image_read(pool, sample->path, frame, error);
    *frame = tk_cifar_frame(pool, sample->record);
    return true;
}

static bool has_colour(const tk_frame *frame)
{
    enum { SIDE = 16, JPEG_TINT = 8 };
    uint8_t small[SIDE * SIDE * 3];
    tk_prepare(&(tk_preparation){SIDE, SIDE, 3, TK_FIT_SQUASH, false}, frame, small);
    int tinted = 0;
    for (const uint8_t *p = small; p < small + sizeof small; p += 3)
        tinted += abs(p[0] - p[1]) > JPEG_TINT || abs(p[2] - p[1]) > JPEG_TINT;
    return tinted > SIDE;
}

bool tk_dataset_is_colour(const tk_dataset *dataset)
{
    int tries = TK_MIN(dataset->count, 24), coloured = 0;
    for (int i = 0; i < tries; i++) {
        tk_pool pool = {0};
        tk_frame frame;
        tk_error ignored; /* whoever reads the whole set reports damage */
        const tk_sample *sample = &dataset->samples[(int64_t)i * dataset->count / tries];
        coloured += tk_sample_read(&pool, sample, &frame, &ignored) && has_colour(&frame);
        tk_pool_free(&pool);
    }
    return 4 * coloured > tries;
}
