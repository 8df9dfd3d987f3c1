#include "sim/view.h"

#include "base/numbers.h"
#include "compiler/profile/profile.h"
#include "data/image.h"
#include "node/boards/nrf52840/storage.h"
#include "node/boards/stm32f767/storage.h"

enum { COLDEST = 29000, CENTIKELVIN_PER_LEVEL = 6, DRIFT = 3 };
/* The first frame after a start is only compared with the next, 113 ms later, so one rendering serves both.
 */
enum { FRESH_US = 120000 };

typedef struct {
    const tk_classifier *classifier;
    tk_classifier_memory memory;
    tk_boxes boxes;
    uint64_t place;
    int elephants;
    unsigned frames;
    const tk_trigger *rendered; /* in `still`, if there is no path */
    uint64_t fresh_until_us;
    const char *path; /* of the picture in `still` */
    uint16_t still[TK_LEPTON_MOST_PIXELS];
} node_stage;

bool tk_sim_model_adopt(tk_pool *pool, tk_sim_model *model, tk_error *error)
{
    if (!tk_classifier_init(pool, &model->classifier, model->runner, error))
        return false;
    if (tk_graph_is_float(tk_model_graph(model->runner)))
        return tk_fail(error, "a node needs an int8 model; make one with `tusker quantize`");
    if (model->classifier.notes.label_count > TK_NODE_MOST_CLASSES)
        return tk_fail(error, "a node takes at most %d classes", TK_NODE_MOST_CLASSES);
    model->classifier.preparation.stretch = true; /* temperatures have no black and white */
    return true;
}

bool tk_sim_model_open(tk_pool *pool, const char *path, tk_sim_model *model, tk_error *error)
{
    return (model->runner = tk_runner_open(pool, path, error)) &&
           (tk_sim_model_adopt(pool, model, error) || tk_fail_within(error, "%s", path));
}

bool tk_sim_model_cycles(const tk_sim_model *model, bool two_chip, uint64_t *cycles, tk_error *error)
{
    tk_cost cost;
    const tk_graph *graph = tk_model_graph(model->runner);
    const char *target = two_chip ? "cortex-m7" : "cortex-m4";
    size_t slot_kib = two_chip ? TK_STM32F767_SLOT_MODEL_KIB : TK_NRF52840_SLOT_MODEL_KIB;
    if (!tk_profile_cost_within(graph, target, slot_kib * 1024, &cost,
                                error) && /* as the firmware is built */
        !tk_profile_cost(graph, target, &cost, error))
        return false;
    *cycles = cost.cycles;
    return true;
}

/* A picture of the camera's size, or of half that, keeps every value, and so its verdict. */
static void to_temperatures(const tk_frame *file, int width, int height, uint16_t *centikelvin)
{
    int zoom = file->width < width && width > TK_PICTURE_WIDTH ? 2 : 1;
    tk_preparation shape = {width / zoom, height / zoom, 1, TK_FIT_SQUASH};
    bool same_size = file->width == shape.width && file->height == shape.height;
    bool is_raw = same_size && file->white > UINT8_MAX && file->channels == 1;
    shape.stretch = !same_size || file->white != UINT8_MAX;
    uint8_t levels[TK_LEPTON_MOST_PIXELS];
    tk_prepare(&shape, file, levels);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int at = y / zoom * shape.width + x / zoom;
            *centikelvin++ =
                is_raw ? ((const uint16_t *)file->pixels)[at] : COLDEST + CENTIKELVIN_PER_LEVEL * levels[at];
        }
    }
}

static bool load(node_stage *stage, const char *path, int width, int height)
{
    if (stage->path == path)
        return true;
    tk_pool pool = {0};
    tk_frame file;
    tk_error error;
    stage->path = tk_image_read(&pool, path, &file, &error) ? path : NULL;
    if (stage->path)
        to_temperatures(&file, width, height, stage->still);
    tk_pool_free(&pool);
    return stage->path;
}

static void render_scene(node_stage *stage, const tk_trigger *trigger, uint64_t now_us, int width, int height)
{
    if (now_us < stage->fresh_until_us && trigger == stage->rendered)
        return;
    tk_scene scene = {stage->place, now_us / TK_SECONDS(60), TK_SUBJECT_NONE,
                      (float)(now_us % TK_SECONDS(60)) / 1e6f};
    if (trigger)
        scene = (tk_scene){stage->place,        trigger->seed,
                           trigger->subject,    (float)(now_us - trigger->us) / 1e6f,
                           trigger->unfamiliar, trigger->still};
    stage->elephants = tk_scene_render(&scene, width, height, stage->still);
    stage->path = NULL;
    stage->rendered = trigger;
    stage->fresh_until_us = now_us + FRESH_US;
}

static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *centikelvin)
{
    node_stage *stage = context;
    if (trigger && trigger->path && load(stage, trigger->path, width, height)) {
        stage->fresh_until_us = 0;
        stage->elephants = 0;
    } else {
        render_scene(stage, trigger, now_us, width, height);
    }
    /* An even drift shows the driver that the video is alive, and vanishes in the stretch. */
    uint16_t drift = stage->frames++ % DRIFT;
    for (int i = 0; i < width * height; i++)
        centikelvin[i] = TK_MIN(stage->still[i] + drift, UINT16_MAX);
}

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    node_stage *stage = context;
    tk_classifier_prepare(stage->classifier, frame, stage->memory.picture);
    tk_classify_picture(stage->classifier, &stage->memory, stage->memory.picture, probabilities);
    tk_classifier_boxes(stage->classifier, &stage->memory, TK_BOX_LEAST_SCORE, &stage->boxes);
}

tk_subject tk_sim_model_guess(const tk_sim_model *model, const char *path)
{
    tk_pool pool = {0};
    tk_frame file;
    float probabilities[TK_NODE_MOST_CLASSES] = {0};
    const tk_notes *notes = &model->classifier.notes;
    tk_classifier_memory memory = tk_classifier_memory_make(&pool, &model->classifier);
    if (tk_image_read(&pool, path, &file, &(tk_error){0})) {
        tk_classifier_prepare(&model->classifier, &file, memory.picture);
        tk_classify_picture(&model->classifier, &memory, memory.picture, probabilities);
    }
    tk_pool_free(&pool);
    bool alerts = notes->has_threshold ? probabilities[notes->alert_class] >= notes->threshold
                                       : probabilities[0] >= 0.5f;
    return alerts ? TK_SUBJECT_ELEPHANT : TK_SUBJECT_NONE;
}

void tk_sim_set_view(tk_pool *pool, const tk_sim_model *model, uint64_t place, tk_sim_setup *setup)
{
    node_stage *stage = TK_NEW(pool, node_stage, 1);
    stage->classifier = &model->classifier;
    stage->memory = tk_classifier_memory_make(pool, &model->classifier);
    stage->place = place;
    const tk_notes *notes = &model->classifier.notes;
    setup->scene_context = stage;
    setup->render = render;
    setup->elephants_rendered = &stage->elephants;
    setup->model = (tk_node_model){stage,
                                   score,
                                   notes->label_count,
                                   notes->labels,
                                   notes->has_threshold ? notes->alert_class : 0,
                                   notes->has_threshold ? notes->threshold : 0,
                                   tk_graph_identity(tk_model_graph(model->runner)),
                                   .boxes = model->classifier.layout.rows ? &stage->boxes : NULL};
}
