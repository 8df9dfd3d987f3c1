#include "scenes/composer.h"

#include "base/numbers.h"
#include "scenes/figure.h"
#include "scenes/landscape.h"
#include "scenes/sensor.h"

#include <string.h>

enum { BACKGROUNDS_PER_RECORDING = 4, LEAST_SIDE = 16 };

#define CALM_CHANCE 0.25f
/* Of the scenes with an elephant or another animal, which are hardest to tell apart far off, and of the rest.
 */
#define ANIMAL_RECEDE_CHANCE 0.2f
#define RECEDE_CHANCE 0.1f
#define LEAST_RECEDING_HEIGHT 0.42f /* of the frame */

static void add_empty_frames(tk_pool *pool, tk_composer *composer)
{
    const tk_corpus *corpus = composer->corpus;
    tk_cutouts *cutouts = &composer->cutouts;
    int *taken = TK_NEW(pool, int, corpus->dataset->count);
    for (int i = 0; i < corpus->train_count; i++) {
        int sample = corpus->train[i];
        if (corpus->dataset->samples[sample].label == composer->empty_class &&
            taken[corpus->groups[sample]]++ < BACKGROUNDS_PER_RECORDING)
            *TK_APPEND(pool, cutouts->backgrounds, cutouts->background_count) =
                tk_corpus_picture(corpus, sample);
    }
}

/* A small or cut-off elephant is only a blob, and would teach that every blob is one. */
static void keep_recognisable(tk_cutout_list *list, int picture_height)
{
    int kept = 0;
    for (const tk_cutout *c = list->items; c < list->items + list->count; c++)
        if (10 * c->height >= 3 * picture_height && !c->at_left && !c->at_right &&
            (!c->at_bottom || 3 * c->height > 2 * picture_height))
            list->items[kept++] = *c;
    list->count = kept;
}

bool tk_composer_init(tk_pool *pool, tk_composer *composer, const tk_corpus *corpus, tk_error *error)
{
    const tk_dataset *dataset = corpus->dataset;
    if (TK_MIN(corpus->preparation.width, corpus->preparation.height) < LEAST_SIDE)
        return tk_fail(error, "rendered scenes need pictures of at least %d pixels a side", LEAST_SIDE);
    *composer = (tk_composer){
        .corpus = corpus, .specs = TK_NEW(pool, tk_subject_spec, dataset->class_count), .empty_class = -1};
    for (int c = 0; c < dataset->class_count; c++) {
        composer->specs[c].subject = TK_SUBJECT_NONE;
        if (tk_subject_parse(dataset->classes[c], &composer->specs[c].subject) &&
            composer->specs[c].subject == TK_SUBJECT_NONE)
            composer->empty_class = c;
    }
    composer->cutouts = tk_cutouts_collect(pool, corpus, composer->empty_class);
    add_empty_frames(pool, composer);
    tk_cutout_list *elephants = NULL;
    for (int c = 0; c < dataset->class_count; c++)
        if (composer->specs[c].subject == TK_SUBJECT_ELEPHANT)
            keep_recognisable(elephants = &composer->cutouts.by_class[c], corpus->preparation.height);
    for (int c = 0; c < dataset->class_count; c++) {
        tk_subject_spec *spec = &composer->specs[c];
        *spec = (tk_subject_spec){spec->subject, c, &composer->cutouts.by_class[c], elephants};
        if (c != composer->empty_class && spec->subject == TK_SUBJECT_NONE && spec->cutouts->count == 0)
            return tk_fail(
                error,
                "scenes cannot show \"%s\": none could be cut out, which takes a still camera and a warm "
                "subject that moves; add such a recording, or train with scenes=0",
                dataset->classes[c]);
    }
    return true;
}

/* The fine detail of a real frame, upside down so that its subject is not recognised. Otherwise a camera's
 * own grain would give away the classes that were filmed with it. */
static void borrow_texture(const tk_composer *composer, tk_renderer *renderer, int sample)
{
    const uint8_t *picture = tk_corpus_picture(composer->corpus, sample);
    int size = tk_canvas_size(&renderer->canvas);
    tk_canvas blurred = renderer->canvas;
    for (int i = 0; i < size; i++)
        blurred.pixels[i] = picture[size - 1 - i];
    tk_sensor_blur(&blurred, 0.33f, renderer->heat);
    tk_sensor_blur(&blurred, 0.33f, renderer->heat);
    float usual = 0.5f;
    for (int i = 0; i < size; i++) {
        renderer->fine[i] = (float)picture[size - 1 - i] - blurred.pixels[i];
        usual += fabsf(renderer->fine[i]) / (float)size;
    }
    for (int i = 0; i < size; i++)
        renderer->fine[i] = renderer->fine[size + i] =
            2.5f * renderer->fine[i] / (2 * usual + fabsf(renderer->fine[i]));
}

/* A real frame's sky, tree line and ground without its subject: the cooler part of each row, made wavy. */
static void paint_bands(tk_renderer *renderer, const uint8_t *picture)
{
    int width = renderer->canvas.width, height = renderer->canvas.height,
        offset = tk_renderer_texture_offset(renderer);
    float *levels = renderer->depth, share = tk_any(renderer, 0.15f, 0.35f);
    for (int y = 0; y < height; y++)
        levels[y] = (float)tk_row_level(picture + y * width, width, share) / 255;
    float lift = tk_any(renderer, -12, 12), tilt = tk_any(renderer, -0.15f, 0.15f),
          wavy = tk_any_scale(renderer, 0.3f, 4);
    float rough = tk_any_scale(renderer, 0.003f, 0.03f), grain = tk_any_scale(renderer, 0.003f, 0.025f);
    for (int y = 0; y < height; y++) {
        float ragged = wavy * (y < height / 2 ? 1 : 0.4f);
        for (int x = 0, i = y * width; x < width; x++, i++) {
            float row = (float)y + lift + tilt * (float)x +
                        ragged * (renderer->coarse[offset + x] + 0.3f * renderer->fine[i]);
            row = TK_CLAMP(row, 0, (float)height - 1.001f);
            const float *near = levels + (int)row;
            renderer->canvas.pixels[i] = near[0] + (row - (float)(int)row) * (near[1] - near[0]) +
                                         rough * renderer->coarse[i] + grain * renderer->fine[i];
        }
    }
}

static float folded(float place, int size)
{
    float last = (float)size - 1.001f;
    return fabsf(last - fabsf(last - fminf(fabsf(place), 2 * last)));
}

/* A real frame enlarged, turned over and bent until nothing in it is an animal: real warm clutter. */
static void paint_scramble(tk_renderer *renderer, const uint8_t *picture)
{
    int width = renderer->canvas.width, height = renderer->canvas.height,
        offset = tk_renderer_texture_offset(renderer);
    float angle = tk_any(renderer, 0.55f, 1.45f) * (float)M_PI,
          bend = tk_any(renderer, 1, 3.5f) * renderer->scale;
    float across = tk_any(renderer, 0.35f, 1), down = tk_any(renderer, 0.35f, 1), cosine = cosf(angle),
          sine = sinf(angle);
    tk_point centre = {(float)width * tk_any(renderer, 0.2f, 0.8f),
                       (float)height * tk_any(renderer, 0.2f, 0.9f)};
    for (int y = 0; y < height; y++) {
        for (int x = 0, i = y * width; x < width; x++, i++) {
            float u = across * ((float)x - (float)width / 2) + bend * renderer->coarse[i];
            float v = down * ((float)y - (float)height / 2) + bend * renderer->coarse[offset + i];
            float column = folded(centre.x + cosine * u - sine * v, width),
                  row = folded(centre.y + sine * u + cosine * v, height);
            const uint8_t *near = picture + (int)row * width + (int)column;
            float t = column - (float)(int)column;
            float upper = (float)near[0] + t * (float)(near[1] - near[0]);
            float lower = (float)near[width] + t * (float)(near[width + 1] - near[width]);
            renderer->canvas.pixels[i] = (upper + (row - (float)(int)row) * (lower - upper)) / 255;
        }
    }
}

static void paint_vacant_frame(const tk_composer *composer, tk_renderer *renderer)
{
    static const tk_augment view = {.shift = 0.25f, .flip = 0.5f, .zoom = 0.4f, .rotate = 8};
    const tk_cutouts *cutouts = &composer->cutouts;
    const uint8_t *picture =
        cutouts->backgrounds[tk_random_below(&renderer->random, cutouts->background_count)];
    tk_canvas_warp(&renderer->canvas, picture, &view, &renderer->random, NULL);
    tk_canvas_stretch(&renderer->canvas);
}

static void paint_background(const tk_composer *composer, tk_renderer *renderer, int sample)
{
    const uint8_t *picture = tk_corpus_picture(composer->corpus, sample);
    float choice = tk_any(renderer, 0, 1), vacant = (float)composer->cutouts.background_count;
    if (choice < 0.17f) {
        paint_bands(renderer, picture);
    } else if (choice < 0.3f) {
        paint_scramble(renderer, picture);
    } else if (choice < 0.3f + 0.12f * vacant / (vacant + 10)) {
        paint_vacant_frame(composer, renderer);
    } else {
        tk_landscape_paint(renderer);
        return;
    }
    float kelvin = tk_any_scale(renderer, 4, 20);
    for (int i = 0; i < tk_canvas_size(&renderer->canvas); i++)
        renderer->canvas.pixels[i] = kelvin * (renderer->canvas.pixels[i] - 0.4f);
}

/* Late at night all but the animals has cooled to much the same temperature. */
static void calm(tk_renderer *renderer)
{
    float left = tk_any_scale(renderer, 0.04f, 0.4f);
    for (int i = 0; i < tk_canvas_size(&renderer->canvas); i++)
        renderer->canvas.pixels[i] *= left;
    tk_renderer_keep_backdrop(renderer);
}

/* A class that ranks lower does not change the frame's, so it must not decide it. */
static void add_bystanders(const tk_composer *composer, tk_renderer *renderer, tk_subject subject)
{
    for (int c = 0; c < composer->corpus->dataset->class_count; c++) {
        tk_subject_spec spec = composer->specs[c];
        spec.whole = true;
        bool people = spec.subject == TK_SUBJECT_HUMAN && subject == TK_SUBJECT_LIVESTOCK;
        bool lesser = spec.subject == TK_SUBJECT_HUMAN || spec.subject == TK_SUBJECT_LIVESTOCK;
        if ((people || (lesser && subject == TK_SUBJECT_ELEPHANT)) &&
            tk_maybe(renderer, people ? 0.06f : 0.13f))
            tk_subjects_place(renderer, &spec);
    }
}

static bool is_animal(tk_subject subject)
{
    return subject == TK_SUBJECT_ELEPHANT || subject == TK_SUBJECT_LIVESTOCK;
}

/* Elephants and other animals come more often, as they are the hardest to tell apart. */
static int choose_class(const tk_composer *composer, tk_renderer *renderer)
{
    for (;;) {
        int label = tk_random_below(&renderer->random, composer->corpus->dataset->class_count);
        if (is_animal(composer->specs[label].subject) || tk_maybe(renderer, 0.35f))
            return label;
    }
}

/* An elephant must still be recognisable afterwards. */
static bool can_recede(const tk_composer *composer, int label, const tk_boxes *boxes)
{
    for (const tk_box *box = boxes->items; box < boxes->items + boxes->count; box++)
        if (box->label == label && box->score > 0 && box->y1 - box->y0 > LEAST_RECEDING_HEIGHT)
            return true;
    return composer->specs[label].subject != TK_SUBJECT_ELEPHANT;
}

int tk_composer_draw(const tk_composer *composer, tk_renderer *renderer, int sample, tk_random random,
                     tk_boxes *boxes)
{
    tk_renderer_begin(renderer, random);
    if (tk_maybe(renderer, 0.35f))
        borrow_texture(composer, renderer, sample);
    paint_background(composer, renderer, sample);
    tk_landscape_clutter(renderer);

    if (tk_maybe(renderer, CALM_CHANCE))
        calm(renderer);

    int label = choose_class(composer, renderer);
    add_bystanders(composer, renderer, composer->specs[label].subject);
    if (label == composer->empty_class ? tk_maybe(renderer, 0.6f)
                                       : tk_subjects_place(renderer, &composer->specs[label]))
        tk_landscape_foreground(renderer);
    tk_canvas_stretch(&renderer->canvas);
    tk_figure_boxes(renderer, boxes);
    bool animal = is_animal(composer->specs[label].subject);
    if (can_recede(composer, label, boxes) &&
        tk_maybe(renderer, animal ? ANIMAL_RECEDE_CHANCE : RECEDE_CHANCE))
        tk_composer_recede(composer, renderer, sample, (tk_random){tk_random_bits(&renderer->random)}, boxes);
    tk_sensor_vary(&renderer->canvas, &renderer->random, renderer->heat);
    return label;
}

static float between(const float *pixels, int width, float x, float y)
{
    const float *near = pixels + (int)y * width + (int)x;
    float across = x - (float)(int)x, upper = near[0] + across * (near[1] - near[0]);
    return upper + (y - (float)(int)y) * (near[width] + across * (near[width + 1] - near[width]) - upper);
}

void tk_composer_recede(const tk_composer *composer, tk_renderer *renderer, int sample, tk_random random,
                        tk_boxes *boxes)
{
    const tk_canvas *canvas = &renderer->canvas;
    int width = canvas->width, height = canvas->height;
    float edge = 0;
    tk_renderer_begin(renderer, random);
    float share = tk_any(renderer, 0.42f, 0.7f), soft = tk_any(renderer, 2, 9) * renderer->scale;
    tk_sensor_blur(canvas, 0.3f * (1 - share), renderer->heat);
    for (int y = 0; y < height; y++)
        edge += (canvas->pixels[y * width] + canvas->pixels[y * width + width - 1]) / (float)(2 * height);
    const float *frame = memcpy(renderer->source, canvas->pixels, tk_canvas_size(canvas) * sizeof(float));
    paint_background(composer, renderer, sample);
    tk_canvas_stretch(canvas);
    float busy = tk_any_scale(renderer, 0.01f, 0.5f), level = edge * tk_any(renderer, 0.7f, 1.1f);
    tk_point corner = {tk_any(renderer, 0, 1 - share), tk_any(renderer, 0, 1 - share)};
    for (int y = 0, i = 0; y < height; y++) {
        float v = ((float)y + 0.5f - corner.y * (float)height) / share - 0.5f;
        for (int x = 0; x < width; x++, i++) {
            float u = ((float)x + 0.5f - corner.x * (float)width) / share - 0.5f;
            float inside = TK_MIN(TK_MIN(u, (float)width - 1.01f - u), TK_MIN(v, (float)height - 1.01f - v));
            canvas->pixels[i] = level + busy * (canvas->pixels[i] - 0.5f);
            if (inside > 0)
                canvas->pixels[i] +=
                    tk_unit(inside / soft) * (between(frame, width, u, v) - canvas->pixels[i]);
        }
    }
    tk_canvas_stretch(canvas);
    for (tk_box *box = boxes->items; box < boxes->items + boxes->count; box++)
        *box = (tk_box){corner.x + share * box->x0,
                        corner.y + share * box->y0,
                        corner.x + share * box->x1,
                        corner.y + share * box->y1,
                        box->score,
                        box->label};
}
