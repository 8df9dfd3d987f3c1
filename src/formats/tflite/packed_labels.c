/* Offsets are those of PKWARE's APPNOTE. libtusker may use no library, and nothing here needs inflating. */
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/tflite_schema.h"

#include <string.h>

enum { END_BYTES = 22, ENTRY_BYTES = 46, HEADER_BYTES = 30 };

static void take_lines(tk_graph *graph, const uint8_t *text, size_t size, int wanted)
{
    if (memchr(text, 0, size))
        return;
    char *rest = tk_pool_printf(&graph->pool, "%.*s", (int)size, text);
    const char **labels = NULL;
    int count = 0;
    for (char *line; count <= wanted && (line = strsep(&rest, "\r\n"));)
        if (*line)
            *TK_APPEND(&graph->pool, labels, count) = line;
    if (count == wanted) {
        graph->notes.labels = labels;
        graph->notes.label_count = count;
    }
}

void tk_tflite_read_packed_labels(const uint8_t *file, size_t size, tk_graph *graph)
{
    if (size < END_BYTES || memcmp(file + size - END_BYTES, "PK\5\6", 4) != 0 || graph->output_count != 1)
        return;
    const tk_shape *scores = &graph->tensors[graph->outputs[0]].shape;
    tk_flat zip = {file, size};
    const size_t end = size - END_BYTES, directory_size = tk_flat_read(&zip, end + 12, 4);
    const size_t directory = tk_flat_read(&zip, end + 16, 4);
    if (tk_shape_channels(scores) < 2 || directory_size > end || directory > end - directory_size)
        return;
    size_t at = end - directory_size, budget = size;
    const size_t base = at - directory; /* an archive that was simply appended counts from its own start */
    while (!graph->notes.label_count && at + ENTRY_BYTES <= end && memcmp(file + at, "PK\1\2", 4) == 0) {
        size_t header = base + tk_flat_read(&zip, at + 42, 4), length = tk_flat_read(&zip, at + 20, 4);
        if (header > end || end - header < HEADER_BYTES || length > budget)
            return;
        size_t start =
            header + HEADER_BYTES + tk_flat_read(&zip, header + 26, 2) + tk_flat_read(&zip, header + 28, 2);
        bool is_stored = tk_flat_read(&zip, at + 10, 2) == 0;
        budget -= length;
        if (is_stored && start <= end && length <= end - start)
            take_lines(graph, file + start, length, tk_shape_channels(scores));
        at += ENTRY_BYTES + tk_flat_read(&zip, at + 28, 2) + tk_flat_read(&zip, at + 30, 2) +
              tk_flat_read(&zip, at + 32, 2);
    }
}
