#include "node/firmware/compiled_model.h"

#include "common/tensor.h"
#include "model.h"

#ifndef MODEL_INPUT_HEIGHT
#error "The node needs a model that takes one picture."
#endif

#define TYPE_OF(type) _Generic((type)0, int8_t : TK_INT8, uint8_t : TK_UINT8, float : TK_FLOAT32)
#define OUTPUT_COUNT ((int)(MODEL_OUTPUT_BYTES / sizeof(MODEL_OUTPUT_TYPE)))
#ifdef MODEL_GRID_ROWS /* a detector: the scores, and then each cell's scores and box */
#define CELLS (MODEL_GRID_ROWS * MODEL_GRID_COLUMNS)
#define SCORE_COUNT ((OUTPUT_COUNT - CELLS * TK_BOX_VALUES) / (1 + CELLS))
static tk_boxes boxes;
#define BOXES (&boxes)
#else
#define SCORE_COUNT OUTPUT_COUNT
#define BOXES NULL
#endif
_Static_assert(SCORE_COUNT <= TK_NODE_MOST_CLASSES, "the model has more classes than the node can name");

/* What a model without notes is taken to mean, as in `tusker run`. */
#ifndef MODEL_FIT
#define MODEL_FIT TK_FIT_SQUASH
#define IS_FLOAT (TYPE_OF(MODEL_INPUT_TYPE) == TK_FLOAT32)
#define LEAST_INPUT (TYPE_OF(MODEL_INPUT_TYPE) == TK_INT8 ? -128 : 0)
#define MODEL_INPUT_LOW (IS_FLOAT ? 0 : (float)(LEAST_INPUT - MODEL_INPUT_ZERO_POINT) * MODEL_INPUT_SCALE)
#define MODEL_INPUT_HIGH (IS_FLOAT ? 1 : MODEL_INPUT_LOW + 255 * MODEL_INPUT_SCALE)
#endif
#ifndef MODEL_THRESHOLD
#define MODEL_THRESHOLD 0
#define MODEL_ALERT_CLASS 0
#endif
#ifdef MODEL_LABELS
static const char *const labels[] = MODEL_LABELS;
#else
static const char *const *const labels = NULL;
#endif

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    (void)context;
    /* Always stretched: temperatures have no black and white. */
    static const tk_preparation preparation = {MODEL_INPUT_WIDTH, MODEL_INPUT_HEIGHT, MODEL_INPUT_CHANNELS,
                                               MODEL_FIT, true};
    static const tk_port input = {TYPE_OF(MODEL_INPUT_TYPE), .scale = MODEL_INPUT_SCALE,
                                  .zero_point = MODEL_INPUT_ZERO_POINT, .bytes = MODEL_INPUT_BYTES};
    static const tk_port output = {TYPE_OF(MODEL_OUTPUT_TYPE), .scale = MODEL_OUTPUT_SCALE,
                                   .zero_point = MODEL_OUTPUT_ZERO_POINT,
                                   .bytes = SCORE_COUNT * sizeof(MODEL_OUTPUT_TYPE)};
    uint8_t *picture = (uint8_t *)model_input();
    tk_prepare(&preparation, frame, picture);
    tk_input_encode(&input, MODEL_INPUT_LOW, MODEL_INPUT_HIGH, picture, picture);
    model_run();
    tk_output_decode(&output, MODEL_OUTPUT_IS_LOGITS, model_output(), probabilities);
#ifdef MODEL_GRID_ROWS
    const void *values = model_output();
    tk_boxes_decode(
        &(tk_box_layout){SCORE_COUNT, MODEL_GRID_ROWS, MODEL_GRID_COLUMNS},
        &(tk_box_output){output.type == TK_FLOAT32 ? values : NULL, values, output.scale, output.zero_point},
        TK_BOX_LEAST_SCORE, &boxes);
#endif
}

static void run(void *context)
{
    (void)context;
    model_run();
}

const tk_node_model tk_compiled_model = {NULL,
                                         score,
                                         SCORE_COUNT > 1 ? SCORE_COUNT : 2,
                                         labels,
                                         MODEL_ALERT_CLASS,
                                         MODEL_THRESHOLD,
                                         MODEL_ID,
                                         .run = run,
                                         .modelled_cycles = MODELLED_CYCLES,
                                         .boxes = BOXES};
