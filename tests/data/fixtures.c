#include "tests/data/fixtures.h"

#include "base/random.h"

#include <libgen.h>

static const char *write_file(const char *name, const void *data, size_t size)
{
    tk_error error;
    const char *path = tk_test_scratch(name);
    TK_CHECK(tk_folder_make(dirname(tk_pool_printf(&tk_test_pool, "%s", path)), &error) &&
                 tk_file_write(path, data, size, &error),
             "%s", error.message);
    return path;
}

const char *tk_fixture_picture(const char *name, int scene, int take)
{
    enum { WIDTH = 32, HEIGHT = 24 };
    uint8_t pixels[WIDTH * HEIGHT];
    tk_random noise = tk_random_stream(scene, take + 1000);
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        tk_random block = tk_random_stream(scene, i / WIDTH / 4 * 8 + i % WIDTH / 4);
        pixels[i] = (uint8_t)(tk_random_below(&block, 250) + tk_random_below(&noise, 4));
    }
    size_t size;
    const void *png = tk_image_encode(&tk_test_pool, &(tk_frame){pixels, WIDTH, HEIGHT, 1, 255}, &size);
    return write_file(name, png, size);
}

const char *tk_fixture_text(const char *name, const char *text)
{
    return write_file(name, text, strlen(text));
}

const char *tk_fixture_cifar(const char *name, int count)
{
    enum { RECORD = 3073 };
    uint8_t *bytes = TK_NEW(&tk_test_pool, uint8_t, count * RECORD);
    tk_random random = {7};
    for (int i = 0; i < count * RECORD; i++)
        bytes[i] = (uint8_t)(i % RECORD ? tk_random_below(&random, 256) : i / RECORD % 10);
    return write_file(name, bytes, (size_t)count * RECORD);
}

tk_dataset tk_fixture_open(const char *path)
{
    tk_dataset dataset;
    tk_error error;
    TK_CHECK(tk_dataset_open(&tk_test_pool, &dataset, path, &error), "%s", error.message);
    return dataset;
}

tk_corpus tk_fixture_corpus(const tk_dataset *dataset, tk_corpus_options options)
{
    tk_error error;
    const tk_corpus *corpus = tk_corpus_open(dataset, &options, &error);
    TK_CHECK(corpus, "%s", error.message);
    return *corpus;
}
