#include "train/backend.h"

#include <stdlib.h>
#include <string.h>

extern const tk_backend tk_backend_avx512, tk_backend_avx2, tk_backend_portable;

void tk_backends_usable(const tk_backend *list[4])
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        *list++ = &tk_backend_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        *list++ = &tk_backend_avx2;
#endif
    *list++ = &tk_backend_portable;
    *list = NULL;
}

const tk_backend *tk_backend_choose(void)
{
    const tk_backend *list[4];
    tk_backends_usable(list);
    const char *wanted = getenv("TUSKER_TRAIN_BACKEND");
    for (int i = 0; wanted && list[i]; i++)
        if (strcmp(list[i]->name, wanted) == 0)
            return list[i];
    return list[0];
}
