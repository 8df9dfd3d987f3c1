#include "data/listing.h"

#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"

/* Spaces around a name are no part of it. */
static int class_number(tk_listing *listing, const char *label)
{
    tk_pool *pool = listing->dataset->pool;
    int known = listing->classes.count;
    label += strspn(label, SPACES);
    size_t length = strlen(label);
    while (length > 0 && strchr(SPACES, label[length - 1]))
        length--;
    int number = tk_names_number(pool, &listing->classes,
                                 label[length] ? tk_pool_printf(pool, "%.*s", (int)length, label) : label);
    if (number == known)
        listing->classes.names[number] = tk_pool_printf(pool, "%.*s", (int)length, label);
    return number;
}

tk_sample *tk_listing_add(tk_listing *listing, const char *path, const char *label)
{
    tk_dataset *dataset = listing->dataset;
    tk_sample *sample = TK_APPEND(dataset->pool, dataset->samples, dataset->count);
    *sample = (tk_sample){path, NULL, label ? class_number(listing, label) : -1, -1};
    return sample;
}

bool tk_listing_add_box(tk_listing *listing, tk_sample *sample, const char *label, const double edges[4],
                        tk_error *error)
{
    tk_box box = {(float)edges[0], (float)edges[1], (float)edges[2], (float)edges[3], 1};
    if (!*label)
        return tk_fail(error, "a box has no label");
    if (!(box.x1 > box.x0 && box.y1 > box.y0) || !isfinite(box.x1 - box.x0) || !isfinite(box.y1 - box.y0))
        return tk_fail(error, "the box from %g, %g to %g, %g has no area", edges[0], edges[1], edges[2],
                       edges[3]);
    box.label = class_number(listing, label);
    *TK_APPEND(listing->dataset->pool, sample->boxes, sample->box_count) = box;
    return true;
}

void tk_listing_label_by_boxes(tk_listing *listing, tk_sample *sample)
{
    float largest = 0;
    if (sample->box_count == 0) {
        sample->label = class_number(listing, "empty");
        return;
    }
    for (const tk_box *box = sample->boxes; box < sample->boxes + sample->box_count; box++) {
        bool alerts = strcasecmp(listing->classes.names[box->label], "elephant") == 0;
        float area = alerts ? INFINITY : (box->x1 - box->x0) * (box->y1 - box->y0);
        if (area >= largest)
            largest = area, sample->label = box->label;
    }
}

const char *tk_listed_path(tk_pool *pool, const char *list, const char *file)
{
    while (file[0] == '.' && (file[1] == '/' || file[1] == '\\'))
        file += 2;
    const char *slash = strrchr(list, '/');
    int folder_length = slash && file[0] != '/' ? (int)(slash + 1 - list) : 0;
    char *path = tk_pool_printf(pool, "%.*s%s", folder_length, list, file);
    for (char *c = path + folder_length; (c = strchr(c, '\\'));)
        *c = '/';
    return path;
}

const char *tk_folder_find(tk_pool *pool, const char *folder, const char *pattern)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    const char *path = NULL;
    for (int i = 0; i < count; i++) {
        if (!path && fnmatch(pattern, entries[i]->d_name, FNM_CASEFOLD | FNM_PERIOD | FNM_EXTMATCH) == 0)
            path = tk_pool_printf(pool, "%s/%s", folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return path;
}
