#include "data/cifar.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIDE = 32, PLANE = SIDE * SIDE, RECORD = 1 + 3 * PLANE };

static const char *classes[] = {"airplane", "automobile", "bird",  "cat",  "deer",
                                "dog",      "frog",       "horse", "ship", "truck"};

struct tk_mapping {
    uint8_t *data;
    size_t size;
    struct tk_mapping *next;
};

static bool map_file(int file, const char *path, struct tk_mapping *mapping, tk_error *error)
{
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return tk_fail(error, "cannot read %s: %s", path, strerror(errno));
    mapping->size = (size_t)status.st_size;
    if (mapping->size == 0 || mapping->size % RECORD)
        return tk_fail(error, "%s is cut short or not a CIFAR-10 file: its size is no multiple of %d", path,
                       RECORD);
    mapping->data = mmap(NULL, mapping->size, PROT_READ, MAP_PRIVATE, file, 0);
    return mapping->data != MAP_FAILED || tk_fail(error, "cannot read %s: %s", path, strerror(errno));
}

static void unmap(void *mapping)
{
    munmap(((struct tk_mapping *)mapping)->data, ((struct tk_mapping *)mapping)->size);
}

bool tk_cifar_add(tk_dataset *dataset, const char *path, tk_error *error)
{
    struct tk_mapping *mapping = TK_NEW(dataset->pool, struct tk_mapping, 1);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool mapped = map_file(file, path, mapping, error);
    if (file >= 0)
        close(file);
    if (!mapped)
        return false;
    tk_pool_defer(dataset->pool, unmap, mapping);
    mapping->next = dataset->mappings;
    dataset->mappings = mapping;
    dataset->classes = classes;
    dataset->class_count = TK_COUNT(classes);
    for (size_t i = 0; i < mapping->size / RECORD; i++) {
        const uint8_t *record = mapping->data + i * RECORD;
        if (*record >= TK_COUNT(classes))
            return tk_fail(error, "%s: record %zu has the label %d; CIFAR-10 has 0 to 9", path, i + 1,
                           *record);
        *TK_APPEND(dataset->pool, dataset->samples, dataset->count) = (tk_sample){path, record, *record, -1};
    }
    tk_cifar_release(dataset);
    return true;
}

void tk_cifar_release(const tk_dataset *dataset)
{
    for (const struct tk_mapping *mapping = dataset->mappings; mapping; mapping = mapping->next)
        madvise(mapping->data, mapping->size, MADV_DONTNEED);
}

tk_frame tk_cifar_frame(tk_pool *pool, const uint8_t *record)
{
    uint8_t *pixels = TK_NEW(pool, uint8_t, 3 * PLANE);
    for (int i = 0; i < PLANE; i++)
        for (int channel = 0; channel < 3; channel++)
            pixels[3 * i + channel] = record[1 + channel * PLANE + i];
    return (tk_frame){pixels, SIDE, SIDE, 3, 255};
}
