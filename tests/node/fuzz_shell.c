/* A whole node whose console, and whose link to the second chip, carry the input. */
#include "fuzzed_board.h"
#include "node/core/node.h"

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    (void)context, (void)frame;
    probabilities[0] = probabilities[1] = 0.5f;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tk_node_model model = {NULL, score, 2};
    static fuzzed_board fuzzed;
    static tk_vision vision;
    static tk_node node;
    fuzzed_board_open(&fuzzed, data, size);
    tk_vision_init(&vision, &fuzzed.board, &model);
    tk_node_start(&node,
                  &(tk_node_parts){&fuzzed.board, &tk_rak3172, fuzzed_byte(&fuzzed) & 1 ? &vision : NULL});
    node.watch.checked_s = fuzzed_byte(&fuzzed) & 1;
    for (int steps = 0; steps < 20 && fuzzed.size; steps++)
        tk_node_step(&node);
    fuzzed.board.feed_watchdog(&fuzzed);
    return 0;
}
