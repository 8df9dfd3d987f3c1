#include "scenes/scene.h"

#include "base/numbers.h"
#include "scenes/figure.h"
#include "scenes/landscape.h"
#include "scenes/sensor.h"
#include "scenes/visit.h"

#include <strings.h>

static const struct {
    const char *name;
    tk_subject subject;
} names[] = {
    {"elephant", TK_SUBJECT_ELEPHANT},   {"human", TK_SUBJECT_HUMAN},
    {"livestock", TK_SUBJECT_LIVESTOCK}, {"empty", TK_SUBJECT_NONE},
    {"elephants", TK_SUBJECT_ELEPHANT},  {"humans", TK_SUBJECT_HUMAN},
    {"person", TK_SUBJECT_HUMAN},        {"people", TK_SUBJECT_HUMAN},
    {"cow", TK_SUBJECT_LIVESTOCK},       {"cattle", TK_SUBJECT_LIVESTOCK},
    {"nature", TK_SUBJECT_NONE},         {"background", TK_SUBJECT_NONE},
    {"none", TK_SUBJECT_NONE},
};

const char *tk_subject_name(tk_subject subject)
{
    return names[subject].name;
}

bool tk_subject_parse(const char *name, tk_subject *subject)
{
    for (int i = 0; i < TK_COUNT(names); i++) {
        if (strcasecmp(name, names[i].name) == 0) {
            *subject = names[i].subject;
            return true;
        }
    }
    return false;
}

tk_mount tk_scene_mount(uint64_t place)
{
    tk_random random = tk_random_stream(place, 0);
    tk_ground ground = tk_visit_ground(tk_renderer_horizon(&random));
    return tk_ground_mount(&ground, TK_LEPTON_2_VIEW_DEGREES);
}

int tk_scene_render(const tk_scene *scene, int width, int height, uint16_t *centikelvin)
{
    const float noise_kelvin = 0.05f; /* a Lepton's */
    tk_pool pool = {0};
    tk_renderer renderer = tk_renderer_make(&pool, width, height);
    tk_renderer_begin(&renderer, tk_random_stream(scene->place, 0));
    float ground_kelvin = tk_any(&renderer, 288, 298);
    tk_landscape_paint(&renderer);
    tk_landscape_clutter(&renderer);

    renderer.random = tk_random_stream(scene->visit, 1);
    if (scene->subject != TK_SUBJECT_NONE)
        tk_visit_draw(&renderer, scene);
    tk_boxes boxes;
    tk_figure_boxes(&renderer, &boxes);
    int elephants = 0;
    for (int i = 0; i < boxes.count; i++)
        elephants += boxes.items[i].label == TK_SUBJECT_ELEPHANT && boxes.items[i].score > 0;
    tk_random noise =
        tk_random_stream(scene->visit + 31 * scene->place, 2 + (uint64_t)llroundf(1000 * scene->seconds));
    tk_sensor_blur(&renderer.canvas, 0.15f, renderer.heat);
    tk_sensor_noise(&renderer.canvas, noise_kelvin, &noise, renderer.heat);
    for (int i = 0; i < width * height; i++)
        centikelvin[i] = (uint16_t)(100 * TK_CLAMP(ground_kelvin + renderer.canvas.pixels[i], 200, 500));
    tk_pool_free(&pool);
    return elephants;
}
