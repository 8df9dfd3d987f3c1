#include "data/composer.h"

#include "base/numbers.h"
#include "data/landscape.h"
#include "data/sensor.h"

enum { BACKGROUNDS_PER_RECORDING = 4, LEAST_SIDE = 16 };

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

bool tk_composer_init(tk_pool *pool, tk_composer *composer, const tk_corpus *corpus, tk_error *error)
{
    const tk_dataset *dataset = corpus->dataset;
    if (TK_MIN(corpus->preparation.width, corpus->preparation.height) < LEAST_SIDE)
        return tk_fail(error, "rendered scenes need pictures of at least %d pixels a side", LEAST_SIDE);
    *composer = (tk_composer){
        .corpus = corpus, .casts = TK_NEW(pool, tk_cast, dataset->class_count), .empty_class = -1};
    for (int c = 0; c < dataset->class_count; c++) {
        composer->casts[c].subject = TK_SUBJECT_NONE;
        if (tk_subject_parse(dataset->classes[c], &composer->casts[c].subject) &&
            composer->casts[c].subject == TK_SUBJECT_NONE)
            composer->empty_class = c;
    }
    composer->cutouts = tk_cutouts_collect(pool, corpus, composer->empty_class);
    add_empty_frames(pool, composer);
    for (int c = 0; c < dataset->class_count; c++) {
        tk_cast *cast = &composer->casts[c];
        cast->cutouts = &composer->cutouts.by_class[c];
        if (c != composer->empty_class && cast->subject == TK_SUBJECT_NONE && cast->cutouts->count == 0)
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
static void borrow_texture(const tk_composer *composer, tk_stage *stage, int sample)
{
    const uint8_t *picture = tk_corpus_picture(composer->corpus, sample);
    int size = tk_canvas_size(&stage->canvas);
    tk_canvas blurred = stage->canvas;
    for (int i = 0; i < size; i++)
        blurred.pixels[i] = picture[size - 1 - i];
    tk_sensor_blur(&blurred, 0.33f, stage->heat);
    tk_sensor_blur(&blurred, 0.33f, stage->heat);
    float usual = 0.5f;
    for (int i = 0; i < size; i++) {
        stage->fine[i] = (float)picture[size - 1 - i] - blurred.pixels[i];
        usual += fabsf(stage->fine[i]) / (float)size;
    }
    for (int i = 0; i < size; i++)
        stage->fine[i] = stage->fine[size + i] = 2.5f * stage->fine[i] / (2 * usual + fabsf(stage->fine[i]));
}

/* A real frame's sky, tree line and ground without its subject: the cooler part of each row, made wavy. */
static void paint_bands(tk_stage *stage, const uint8_t *picture)
{
    int width = stage->canvas.width, height = stage->canvas.height, offset = tk_stage_texture_offset(stage);
    float *levels = stage->depth, share = tk_any(stage, 0.15f, 0.35f);
    for (int y = 0; y < height; y++)
        levels[y] = (float)tk_row_level(picture + y * width, width, share) / 255;
    float lift = tk_any(stage, -12, 12), tilt = tk_any(stage, -0.15f, 0.15f),
          wavy = tk_any_scale(stage, 0.3f, 4);
    float rough = tk_any_scale(stage, 0.003f, 0.03f), grain = tk_any_scale(stage, 0.003f, 0.025f);
    for (int y = 0; y < height; y++) {
        float ragged = wavy * (y < height / 2 ? 1 : 0.4f);
        for (int x = 0, i = y * width; x < width; x++, i++) {
            float row = (float)y + lift + tilt * (float)x +
                        ragged * (stage->coarse[offset + x] + 0.3f * stage->fine[i]);
            row = TK_CLAMP(row, 0, (float)height - 1.001f);
            const float *near = levels + (int)row;
            stage->canvas.pixels[i] = near[0] + (row - (float)(int)row) * (near[1] - near[0]) +
                                      rough * stage->coarse[i] + grain * stage->fine[i];
        }
    }
}

static float folded(float place, int size)
{
    float last = (float)size - 1.001f;
    return fabsf(last - fabsf(last - fminf(fabsf(place), 2 * last)));
}

/* A real frame enlarged, turned over and bent until nothing in it is an animal: real warm clutter. */
static void paint_scramble(tk_stage *stage, const uint8_t *picture)
{
    int width = stage->canvas.width, height = stage->canvas.height, offset = tk_stage_texture_offset(stage);
    float angle = tk_any(stage, 0.55f, 1.45f) * (float)M_PI, bend = tk_any(stage, 1, 3.5f) * stage->scale;
    float across = tk_any(stage, 0.35f, 1), down = tk_any(stage, 0.35f, 1), cosine = cosf(angle),
          sine = sinf(angle);
    tk_point centre = {(float)width * tk_any(stage, 0.2f, 0.8f), (float)height * tk_any(stage, 0.2f, 0.9f)};
    for (int y = 0; y < height; y++) {
        for (int x = 0, i = y * width; x < width; x++, i++) {
            float u = across * ((float)x - (float)width / 2) + bend * stage->coarse[i];
            float v = down * ((float)y - (float)height / 2) + bend * stage->coarse[offset + i];
            float column = folded(centre.x + cosine * u - sine * v, width),
                  row = folded(centre.y + sine * u + cosine * v, height);
            const uint8_t *near = picture + (int)row * width + (int)column;
            float t = column - (float)(int)column;
            float upper = (float)near[0] + t * (float)(near[1] - near[0]);
            float lower = (float)near[width] + t * (float)(near[width + 1] - near[width]);
            stage->canvas.pixels[i] = (upper + (row - (float)(int)row) * (lower - upper)) / 255;
        }
    }
}

static void paint_vacant_frame(const tk_composer *composer, tk_stage *stage)
{
    static const tk_augment view = {.shift = 0.25f, .flip = 0.5f, .zoom = 0.4f, .rotate = 8};
    const tk_cutouts *cutouts = &composer->cutouts;
    const uint8_t *picture = cutouts->backgrounds[tk_random_below(&stage->random, cutouts->background_count)];
    tk_canvas_warp(&stage->canvas, picture, &view, &stage->random);
    tk_canvas_stretch(&stage->canvas);
}

static void paint_background(const tk_composer *composer, tk_stage *stage, int sample)
{
    const uint8_t *picture = tk_corpus_picture(composer->corpus, sample);
    float choice = tk_any(stage, 0, 1), vacant = (float)composer->cutouts.background_count;
    if (choice < 0.17f) {
        paint_bands(stage, picture);
    } else if (choice < 0.3f) {
        paint_scramble(stage, picture);
    } else if (choice < 0.3f + 0.12f * vacant / (vacant + 10)) {
        paint_vacant_frame(composer, stage);
    } else {
        tk_landscape_paint(stage);
        return;
    }
    float kelvin = tk_any_scale(stage, 4, 20);
    for (int i = 0; i < tk_canvas_size(&stage->canvas); i++)
        stage->canvas.pixels[i] = kelvin * (stage->canvas.pixels[i] - 0.4f);
}

/* People beside an elephant do not change the class, so they must not decide it. */
static void add_bystanders(const tk_composer *composer, tk_stage *stage)
{
    const tk_cast *cast =
        &composer->casts[tk_random_below(&stage->random, composer->corpus->dataset->class_count)];
    if (cast->subject == TK_SUBJECT_HUMAN)
        tk_cast_place(stage, &(tk_cast){cast->subject, cast->cutouts, .whole = true});
}

/* Elephants come more often, as missing one costs most. */
static int choose_class(const tk_composer *composer, tk_stage *stage)
{
    int classes = composer->corpus->dataset->class_count, label = tk_random_below(&stage->random, classes);
    bool again = composer->casts[label].subject != TK_SUBJECT_ELEPHANT && tk_maybe(stage, 0.5f);
    return again ? tk_random_below(&stage->random, classes) : label;
}

int tk_composer_draw(const tk_composer *composer, tk_stage *stage, int sample, tk_random random)
{
    tk_stage_begin(stage, random);
    if (tk_maybe(stage, 0.35f))
        borrow_texture(composer, stage, sample);
    paint_background(composer, stage, sample);
    tk_landscape_clutter(stage);

    int label = choose_class(composer, stage);
    if (composer->casts[label].subject == TK_SUBJECT_ELEPHANT && tk_maybe(stage, 0.6f))
        add_bystanders(composer, stage);
    if (label == composer->empty_class ? tk_maybe(stage, 0.6f)
                                       : tk_cast_place(stage, &composer->casts[label]))
        tk_landscape_foreground(stage);
    tk_canvas_stretch(&stage->canvas);
    tk_sensor_vary(&stage->canvas, &stage->random, stage->heat);
    return label;
}
