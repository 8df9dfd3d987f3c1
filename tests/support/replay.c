/* Gives a fuzz target each file of its corpus, without libFuzzer. */
#include "base/file.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        tk_pool pool = {0};
        tk_error error;
        size_t size;
        const void *contents = tk_file_read(&pool, argv[i], 1 << 20, &size, &error);
        fprintf(stderr, "%s\n", contents ? argv[i] : error.message);
        if (!contents)
            return 1;
        void *exact = malloc(size); /* so that the sanitizer sees a read past the end */
        LLVMFuzzerTestOneInput(memcpy(exact, contents, size), size);
        free(exact);
        tk_pool_free(&pool);
    }
    if (argc < 2)
        fputs("The corpus is empty.\n", stderr);
    return argc < 2;
}
