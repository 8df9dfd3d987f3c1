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
} node_view;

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

static bool load(node_view *view, const char *path, int width, int height)
{
    if (view->path == path)
        return true;
    tk_pool pool = {0};
    tk_frame file;
    tk_error error;
    view->path = tk_image_read(&pool, path, &file, &error) ? path : NULL;
    if (view->path)
        to_temperatures(&file, width, height, view->still);
    tk_pool_free(&pool);
    return view->path;
}

static void render_scene(node_view *view, const tk_trigger *trigger, uint64_t now_us, int width, int height)
{
    if (now_us < view->fresh_until_us && trigger == view->rendered)
        return;
    tk_scene scene = {view->place, now_us / TK_SECONDS(60), TK_SUBJECT_NONE,
                      (float)(now_us % TK_SECONDS(60)) / 1e6f};
    if (trigger)
        scene = (tk_scene){view->place,         trigger->seed,
                           trigger->subject,    (float)(now_us - trigger->us) / 1e6f,
                           trigger->unfamiliar, trigger->still};
    view->elephants = tk_scene_render(&scene, width, height, view->still);
    view->path = NULL;
    view->rendered = trigger;
    view->fresh_until_us = now_us + FRESH_US;
}

static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *centikelvin)
{
    node_view *view = context;
    if (trigger && trigger->path && load(view, trigger->path, width, height)) {
        view->fresh_until_us = 0;
        view->elephants = 0;
    } else {
        render_scene(view, trigger, now_us, width, height);
    }
    /* An even drift shows the driver that the video is alive, and vanishes in the stretch. */
    uint16_t drift = view->frames++ % DRIFT;
    for (int i = 0; i < width * height; i++)
        centikelvin[i] = TK_MIN(view->still[i] + drift, UINT16_MAX);
}

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    node_view *view = context;
    tk_classifier_prepare(view->classifier, frame, view->memory.picture);
    tk_classify_picture(view->classifier, &view->memory, view->memory.picture, probabilities);
    tk_classifier_boxes(view->classifier, &view->memory, TK_BOX_LEAST_SCORE, &view->boxes);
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
    node_view *view = TK_NEW(pool, node_view, 1);
    view->classifier = &model->classifier;
    view->memory = tk_classifier_memory_make(pool, &model->classifier);
    view->place = place;
    const tk_notes *notes = &model->classifier.notes;
    setup->scene_context = view;
    setup->render = render;
    setup->elephants_rendered = &view->elephants;
    setup->model = (tk_node_model){view,
                                   score,
                                   notes->label_count,
                                   notes->labels,
                                   notes->has_threshold ? notes->alert_class : 0,
                                   notes->has_threshold ? notes->threshold : 0,
                                   tk_graph_identity(tk_model_graph(model->runner)),
                                   .boxes = model->classifier.layout.rows ? &view->boxes : NULL};
}
