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

static void paint_real_background(const tk_composer *composer, tk_stage *stage)
{
    static const tk_augment view = {.shift = 0.25f, .flip = 0.5f, .zoom = 0.4f, .rotate = 8};
    const tk_cutouts *cutouts = &composer->cutouts;
    const uint8_t *picture = cutouts->backgrounds[tk_random_below(&stage->random, cutouts->background_count)];
    tk_canvas_warp(&stage->canvas, picture, &view, &stage->random);
    tk_canvas_stretch(&stage->canvas);
    float kelvin = tk_any_scale(stage, 3, 14);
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

int tk_composer_draw(const tk_composer *composer, tk_stage *stage, int sample, tk_random random)
{
    tk_stage_begin(stage, random);
    if (tk_maybe(stage, 0.35f))
        borrow_texture(composer, stage, sample);
    int backgrounds = composer->cutouts.background_count;
    if (tk_maybe(stage, 0.2f * (float)backgrounds / (float)(backgrounds + 10)))
        paint_real_background(composer, stage);
    else
        tk_landscape_paint(stage);
    tk_landscape_clutter(stage);

    int label = tk_random_below(&stage->random, composer->corpus->dataset->class_count);
    if (composer->casts[label].subject == TK_SUBJECT_ELEPHANT && tk_maybe(stage, 0.6f))
        add_bystanders(composer, stage);
    if (label != composer->empty_class)
        tk_cast_place(stage, &composer->casts[label]);
    tk_landscape_foreground(stage);
    tk_canvas_stretch(&stage->canvas);
    tk_sensor_vary(&stage->canvas, &stage->random, stage->heat);
    return label;
}
