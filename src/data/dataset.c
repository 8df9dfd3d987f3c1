#include "data/dataset.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "data/cifar.h"
#include "data/readers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder of data sets, such as train and test, would otherwise pass for two classes. */
static const char *find_inner_set(tk_pool *pool, const char *folder, const tk_paths *pictures)
{
    tk_names inner = {0};
    const char *train = NULL;
    bool flat = false;
    for (int i = 0; i < pictures->count; i++) {
        const char *name = pictures->paths[i] + strlen(folder) + 1, *slash = strchr(name, '/');
        if (!slash)
            continue;
        const char *path =
            tk_pool_printf(pool, "%.*s", (int)(slash - pictures->paths[i]), pictures->paths[i]);
        int known = inner.count;
        if (tk_names_number(pool, &inner, path) == known &&
            tk_folder_find(pool, path, "@(index.csv|*.coco.json)"))
            return path;
        if (strncasecmp(name, "train/", 6) == 0)
            train = path, flat |= !strchr(slash + 1, '/');
    }
    return inner.count <= 3 && !flat ? train : NULL;
}

/* Pictures that lie in the folder itself get `loose_label`, or are left out if that is NULL. */
static bool add_class_folders(tk_listing *listing, const char *folder, const tk_paths *pictures,
                              const char *loose_label, tk_error *error)
{
    tk_pool pool = {0};
    int loose = 0;
    for (int i = 0; i < pictures->count; i++) {
        const char *name = pictures->paths[i] + strlen(folder) + 1, *slash = strchr(name, '/');
        const char *label = slash ? tk_pool_printf(&pool, "%.*s", (int)(slash - name), name) : loose_label;
        if (label)
            tk_listing_add(listing, pictures->paths[i], label);
        loose += !label;
    }
    tk_pool_free(&pool);
    if (loose == pictures->count)
        return tk_fail(error, "%s holds no %simages; give it a folder for each class, or an index.csv",
                       folder, loose ? "labelled " : "");
    if (loose)
        fprintf(stderr, "warning: %d image(s) in %s are in no class folder, and are left out\n", loose,
                folder);
    return true;
}

static bool add_pictures(tk_listing *listing, const char *folder, const char *boxes, const char *loose_label,
                         tk_error *error)
{
    tk_pool *pool = listing->dataset->pool;
    tk_paths pictures = {0}, others = {0};
    int first = listing->dataset->count;
    if (!tk_image_list(pool, folder, &pictures, &others, error))
        return false;
    tk_pool scratch = {0};
    const char *inner = find_inner_set(&scratch, folder, &pictures);
    if (inner)
        tk_error_set(error, "%s holds data sets, not classes; name one, such as %s", folder, inner);
    tk_pool_free(&scratch);
    if (inner || !tk_sidecars_add(listing, folder, &pictures, error))
        return false;
    bool annotated = listing->dataset->count > first;
    tk_image_name_others(&others, annotated ? "*.@(txt|xml|yaml|yml|names|cache)" : TK_SET_TABLES);
    if (annotated)
        return true;
    bool has_classes = false;
    for (int i = 0; i < pictures.count; i++) {
        const char *name = pictures.paths[i] + strlen(folder) + 1;
        has_classes |= strchr(name, '/') && strncasecmp(name, "images/", 7) != 0;
    }
    for (int i = 0; boxes && !has_classes && i < pictures.count; i++)
        tk_listing_add(listing, pictures.paths[i], NULL);
    return listing->dataset->count > first ||
           add_class_folders(listing, folder, &pictures, loose_label, error);
}

static const char *find_coco(tk_pool *pool, const char *folder)
{
    const char *path = tk_folder_find(pool, folder, "@(*coco*|instances*|annotations|labels|result).json");
    return path ? path
                : tk_folder_find(pool, tk_pool_printf(pool, "%s/annotations", folder),
                                 "@(instances|*coco)*.json");
}

static bool add_folder(tk_listing *listing, const char *folder, const char *index, const char *loose_label,
                       tk_error *error)
{
    tk_dataset *dataset = listing->dataset;
    tk_pool *pool = dataset->pool;
    int first = dataset->count;
    const char *coco = find_coco(pool, folder);
    if (!index && coco)
        return tk_coco_add(listing, coco, error);
    for (int i = 1; !index && i <= 5; i++) {
        const char *batch = tk_pool_printf(pool, "%s/data_batch_%d.bin", folder, i);
        if (access(batch, F_OK) == 0 && !tk_cifar_add(dataset, batch, error))
            return false;
    }
    if (dataset->count > first)
        return true;
    const char *boxes = tk_folder_find(pool, folder, "boxes.csv");
    return (index ? tk_index_add(listing, index, error)
                  : add_pictures(listing, folder, boxes, loose_label, error)) &&
           (!boxes || tk_boxes_table_add(listing, first, boxes, error));
}

static void count_unlisted(const char *folder, int listed)
{
    tk_pool pool = {0};
    tk_paths pictures = {0};
    if (tk_image_list(&pool, folder, &pictures, &(tk_paths){0}, &(tk_error){""}) && pictures.count > listed)
        fprintf(stderr, "warning: %s holds %d pictures and lists only %d; the others are left out\n", folder,
                pictures.count, listed);
    tk_pool_free(&pool);
}

static char *unpack(tk_dataset *dataset, const char *path, tk_error *error)
{
    const char *temporary = tk_folder_make_temporary(dataset->pool, error);
    if (!temporary)
        return NULL;
    char *folder = tk_pool_printf(dataset->pool, "%s/%d-%s", temporary, dataset->count, basename(path));
    bool unpacked = tk_file_check_input(path, error) && tk_folder_make(folder, error) &&
                    tk_zip_unpack(path, folder, error);
    return unpacked ? folder : NULL;
}

static bool add_set(tk_listing *listing, char *path, const char *loose_label, tk_error *error)
{
    tk_pool *pool = listing->dataset->pool;
    for (char *end = path + strlen(path); end > path + 1 && end[-1] == '/';)
        *--end = 0;
    struct stat status;
    if (stat(path, &status) != 0)
        return tk_fail(error, "cannot read %s: %s", path, strerror(errno));
    bool is_zip = !S_ISDIR(status.st_mode) && tk_path_has_extension(path, ".zip");
    if (is_zip && !(path = unpack(listing->dataset, path, error)))
        return false;
    if (is_zip || S_ISDIR(status.st_mode)) {
        const char *index = tk_folder_find(pool, path, "index.csv");
        int first = listing->dataset->count;
        if (!add_folder(listing, path, index, loose_label, error))
            return false;
        if (index || find_coco(pool, path))
            count_unlisted(path, listing->dataset->count - first);
        return true;
    }
    if (tk_image_has_extension(path))
        return tk_fail(error, "%s is one image; name a folder of class folders, or an index.csv", path);
    if (tk_path_has_extension(path, ".bin"))
        return tk_cifar_add(listing->dataset, path, error);
    if (tk_path_has_extension(path, ".json"))
        return tk_coco_add(listing, path, error);
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? tk_pool_printf(pool, "%.*s", (int)(slash - path), path) : ".";
    if (tk_path_has_extension(path, ".yaml") || strcasecmp(slash ? slash + 1 : path, "boxes.csv") == 0)
        return add_folder(listing, folder, tk_folder_find(pool, folder, "index.csv"), loose_label, error);
    return add_folder(listing, folder, path, loose_label, error);
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

bool tk_dataset_open_with(tk_pool *pool, tk_dataset *dataset, const char *path, const char *loose_label,
                          tk_error *error)
{
    *dataset = (tk_dataset){pool, tk_pool_printf(pool, "%s", path)};
    tk_listing listing = {dataset};
    char *rest = tk_pool_printf(pool, "%s", path);
    for (const char *separator = access(path, F_OK) == 0 ? "" : ","; rest;)
        if (!add_set(&listing, strsep(&rest, separator), loose_label, error))
            return false;
    if (dataset->mappings) /* CIFAR-10 has its own order of classes */
        return !listing.classes.count || tk_fail(error, "CIFAR-10's files cannot be joined with other sets");
    dataset->recordings = listing.recordings.names;
    dataset->recording_count = listing.recordings.count;
    dataset->classes = listing.classes.names;
    dataset->class_count = listing.classes.count;
    const char **sorted = tk_pool_copy(pool, dataset->classes, dataset->class_count * sizeof(char *));
    qsort(sorted, dataset->class_count, sizeof(char *), by_name);
    return tk_dataset_use_classes(dataset, sorted, dataset->class_count, error);
}

bool tk_dataset_open(tk_pool *pool, tk_dataset *dataset, const char *path, tk_error *error)
{
    return tk_dataset_open_with(pool, dataset, path, NULL, error);
}

bool tk_dataset_use_classes(tk_dataset *dataset, const char *const *classes, int count, tk_error *error)
{
    tk_pool *pool = dataset->pool;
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
            return tk_fail(error, "the data has the class \"%s\", which the model lacks; it has %.599s",
                           dataset->classes[i], tk_words_join(pool, classes, count));
        labels[i] = place[number];
    }
    for (tk_sample *sample = dataset->samples; sample < dataset->samples + dataset->count; sample++) {
        sample->label = labels[sample->label];
        for (int i = 0; i < sample->box_count; i++)
            sample->boxes[i].label = labels[sample->boxes[i].label];
    }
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

void tk_sample_boxes(const tk_sample *sample, int width, int height, tk_boxes *boxes)
{
    float across = sample->boxes_are_shares ? 1 : (float)width,
          down = sample->boxes_are_shares ? 1 : (float)height;
    boxes->count = TK_MIN(sample->box_count, TK_MOST_BOXES);
    for (int i = 0; i < boxes->count; i++) {
        const tk_box *box = &sample->boxes[i];
        boxes->items[i] =
            (tk_box){box->x0 / across, box->y0 / down, box->x1 / across, box->y1 / down, 1, box->label};
    }
}

/* Fitting keeps the middle, and scales one axis about it. */
void tk_boxes_fit(const tk_preparation *preparation, int width, int height, tk_fit_direction direction,
                  tk_boxes *boxes)
{
    float wider = (float)width * (float)preparation->height / ((float)height * (float)preparation->width);
    float across = 1, down = 1;
    if (preparation->fit != TK_FIT_SQUASH && (preparation->fit == TK_FIT_CROP) == (wider > 1))
        across = wider;
    else if (preparation->fit != TK_FIT_SQUASH)
        down = 1 / wider;
    if (direction == TK_TO_FRAME)
        across = 1 / across, down = 1 / down;
    int kept = 0;
    for (int i = 0; i < boxes->count; i++) {
        tk_box box = boxes->items[i];
        float *edges[] = {&box.x0, &box.y0, &box.x1, &box.y1};
        for (int e = 0; e < 4; e++)
            *edges[e] = TK_CLAMP(0.5f + (*edges[e] - 0.5f) * (e % 2 ? down : across), 0, 1);
        if (box.x1 > box.x0 && box.y1 > box.y0)
            boxes->items[kept++] = box;
    }
    boxes->count = kept;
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
