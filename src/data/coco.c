#include "base/file.h"
#include "data/readers.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 30 };

/* Exports put the pictures beside the file or in a folder near it, which COCO itself names after the split:
 * annotations/instances_val2017.json describes val2017. */
static const char *find_picture(tk_pool *pool, const char *path, const char *file)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *line = strrchr(name, '_');
    const char *split = line ? line + 1 : name;
    int length = (int)strcspn(split, ".");
    const char *const folders[] = {"",
                                   "images/",
                                   "data/",
                                   "../",
                                   "../images/",
                                   tk_pool_printf(pool, "../%.*s/", length, split),
                                   tk_pool_printf(pool, "../images/%.*s/", length, split)};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        const char *found = tk_listed_path(pool, path, tk_pool_printf(pool, "%s%s", folders[i], file));
        if (access(found, F_OK) == 0)
            return found;
    }
    return tk_listed_path(pool, path, file); /* whoever reads it will say that it is missing */
}

/* An identifier may be a number or a string. */
static const char *key_of(tk_pool *pool, const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);
    return json_is_string(value) ? json_string_value(value)
                                 : tk_pool_printf(pool, "%.0f", json_number_value(value));
}

static bool add_annotation(tk_listing *listing, const json_t *annotation, const json_t *sample,
                           const json_t *name, tk_error *error)
{
    const json_t *box = json_object_get(annotation, "bbox");
    if (!sample || !json_is_string(name))
        return tk_fail(error, "its %s is not listed", sample ? "category" : "image");
    if (json_array_size(box) != 4)
        return tk_fail(error, "it has no bbox of four numbers");
    double edges[4];
    for (size_t i = 0; i < 4; i++)
        edges[i] = json_number_value(json_array_get(box, i)) + (i < 2 ? 0 : edges[i - 2]);
    return tk_listing_add_box(listing, &listing->dataset->samples[json_integer_value(sample)],
                              json_string_value(name), edges, error);
}

static bool add_contents(tk_pool *pool, tk_listing *listing, const char *path, const json_t *root,
                         tk_error *error)
{
    tk_dataset *dataset = listing->dataset;
    json_t *samples = json_object(), *names = json_object(), *item;
    size_t index;
    int first = dataset->count;
    json_array_foreach(json_object_get(root, "categories"), index, item)
        json_object_set(names, key_of(pool, item, "id"), json_object_get(item, "name"));
    json_array_foreach(json_object_get(root, "images"), index, item)
    {
        const char *file = json_string_value(json_object_get(item, "file_name"));
        json_object_set_new(samples, key_of(pool, item, "id"), json_integer(dataset->count));
        tk_listing_add(listing,
                       tk_pool_printf(dataset->pool, "%s", find_picture(pool, path, file ? file : "")), NULL);
    }
    bool read = dataset->count > first || tk_fail(error, "%s lists no images, as a COCO file would", path);
    json_array_foreach(json_object_get(root, "annotations"), index, item) read =
        read && (add_annotation(listing, item, json_object_get(samples, key_of(pool, item, "image_id")),
                                json_object_get(names, key_of(pool, item, "category_id")), error) ||
                 tk_fail_within(error, "%s, annotation %zu", path, index + 1));
    for (int i = first; i < dataset->count; i++)
        tk_listing_label_by_boxes(listing, &dataset->samples[i]);
    json_decref(samples);
    json_decref(names);
    return read;
}

bool tk_coco_add(tk_listing *listing, const char *path, tk_error *error)
{
    tk_pool pool = {0};
    json_error_t problem;
    const char *text = tk_file_read_text(&pool, path, MOST_BYTES, error);
    json_t *root = text ? json_loads(text, 0, &problem) : NULL;
    if (text && !root)
        tk_error_set(error, "%s, line %d: %s", path, problem.line, problem.text);
    bool read = root && add_contents(&pool, listing, path, root, error);
    json_decref(root);
    tk_pool_free(&pool);
    return read;
}
