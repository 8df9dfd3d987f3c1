#include "base/embedded.h"

#include <string.h>

const tk_embedded *tk_embedded_find(const tk_embedded *files, const char *name)
{
    for (; files->name; files++)
        if (strcmp(files->name, name) == 0)
            return files;
    return NULL;
}
