#include "sim/standin.h"

#include "base/numbers.h"

enum { GROUND = 29000, WARMEST = 31000, SUBJECT_STEP = 300, FLICKER = 97 };

static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *centikelvin)
{
    (void)context;
    uint16_t flicker = now_us / 100000 % FLICKER;
    for (int i = 0; i < width * height; i++)
        centikelvin[i] = GROUND + flicker;
    tk_random random = {trigger ? trigger->seed : 0};
    int left = tk_random_below(&random, width / 2), top = tk_random_below(&random, height / 2);
    int right = left + 4 + tk_random_below(&random, width / 3),
        bottom = top + 4 + tk_random_below(&random, height / 3);
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++)
            centikelvin[y * width + x] =
                WARMEST - SUBJECT_STEP * (trigger ? trigger->subject : TK_SUBJECT_NONE) + flicker;
}

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    tk_standin *standin = context;
    const uint16_t *pixels = frame->pixels;
    int hottest = 0;
    for (int i = 0; i < frame->width * frame->height; i += 3)
        hottest = TK_MAX(hottest, pixels[i]);
    standin->spoiled_frames += hottest < GROUND;
    int subject = TK_CLAMP((WARMEST + FLICKER - hottest) / SUBJECT_STEP, 0, TK_SUBJECT_NONE);
    /* A vote of five ends after three frames that agree, so a longer one starts with some that do not. */
    if (standin->turn < standin->frames - 3)
        subject = subject == TK_SUBJECT_ELEPHANT ? TK_SUBJECT_NONE : TK_SUBJECT_ELEPHANT;
    standin->turn = (standin->turn + 1) % standin->frames;
    float doubt = standin->frames > 1 ? 0.4f : 0;
    for (int i = 0; i < TK_SUBJECT_COUNT; i++)
        probabilities[i] = 0;
    probabilities[subject] = 1 - doubt;
    probabilities[subject == TK_SUBJECT_ELEPHANT ? TK_SUBJECT_NONE : TK_SUBJECT_ELEPHANT] = doubt;
}

void tk_standin_attach(tk_standin *standin, tk_sim_setup *setup)
{
    static const char *const labels[TK_SUBJECT_COUNT] = {"elephant", "human", "livestock", "empty"};
    setup->render = render;
    setup->model =
        (tk_node_model){standin, score, TK_SUBJECT_COUNT, labels, TK_SUBJECT_ELEPHANT, 0.5f, 0x57a4d1};
}
