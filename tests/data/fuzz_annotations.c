/* The first byte chooses the file that the rest becomes, in a set of one picture. */
#include "base/file.h"
#include "base/numbers.h"
#include "data/dataset.h"

#include <stdlib.h>
#include <unistd.h>

static tk_pool lasting;
static const char *folder;

static void remove_folder(void)
{
    tk_pool_free(&lasting);
}

static void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"labels/a.txt", "images/a.xml", "coco.json", "boxes.csv",
                                        "data.yaml"};
    tk_pool pool = {0};
    tk_error error;
    if (!folder) {
        if (!(folder = tk_folder_make_temporary(&lasting, &error)) || atexit(remove_folder) != 0)
            abort();
        tk_folder_make(tk_pool_printf(&pool, "%s/images", folder), &error);
        tk_folder_make(tk_pool_printf(&pool, "%s/labels", folder), &error);
        write_file(tk_pool_printf(&pool, "%s/images/a.png", folder), "", 0);
    }
    if (size > 0) {
        int kind = data[0] % TK_COUNT(names);
        const char *path = tk_pool_printf(&pool, "%s/%s", folder, names[kind]);
        write_file(path, data + 1, size - 1);
        tk_dataset dataset;
        tk_boxes boxes;
        if (tk_dataset_open(&pool, &dataset, folder, &error))
            tk_sample_boxes(dataset.samples, 80, 60, &boxes);
        unlink(path);
    }
    tk_pool_free(&pool);
    return 0;
}
