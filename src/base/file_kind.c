#include "base/file_kind.h"

#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

static const char model[] = "a model", picture[] = "a picture", database[] = "a database",
                  report[] = "a report", generated[] = "generated code";
const char tk_other_data[] = "other data";

/* None is so short that raw tensors are likely to start with it. */
static const struct {
    size_t offset;
    const char *bytes, *kind;
} signatures[] = {
    {4, "TFL3", model},
    {0, "\x89PNG\r\n", picture},
    {0, "\xff\xd8\xff", picture},
    {0, "II*", picture},
    {0, "P5\n", picture},
    {0, "P6\n", picture},
    {8, "WEBP", picture},
    {0, "SQLite format 3", database},
    {0, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n<meta name=\"viewport\"", report},
    {0, "/* Tusker's kernels", generated},
    {0, "/* The constants of ", generated},
};

const char *tk_file_kind(const char *path)
{
    char head[256] = {0};
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return NULL;
    size_t size = fread(head, 1, sizeof head - 1, stream);
    fclose(stream);
    if (size == 0)
        return NULL;
    for (int i = 0; i < TK_COUNT(signatures); i++)
        if (memcmp(head + signatures[i].offset, signatures[i].bytes, strlen(signatures[i].bytes)) == 0)
            return signatures[i].kind;
    head[strcspn(head, "\n")] = 0;
    return strstr(head, TK_GENERATED_MARK) ? generated : tk_other_data;
}
