#include "node/core/vision.h"

#include "common/verdict.h"
#include "node/core/shutter.h"

#include <math.h>
#include <string.h>

void tk_vision_init(tk_vision *vision, const tk_board *board, const tk_node_model *model)
{
    memset(vision, 0, offsetof(tk_vision, lepton));
    vision->board = vision->scenery.board = board;
    vision->model = model;
    tk_vision_camera_powered(vision, (int64_t)tk_board_now(board));
}

void tk_vision_camera_powered(tk_vision *vision, int64_t when_us)
{
    vision->camera_powered_us = when_us;
    vision->camera_started = false;
}

static tk_lepton_result next_frame(tk_vision *vision)
{
    tk_lepton_result result = TK_LEPTON_OK;
    if (!vision->camera_started)
        result = tk_lepton_start(&vision->lepton, vision->board, vision->camera_powered_us);
    vision->camera_started = result == TK_LEPTON_OK;
    return vision->camera_started ? tk_lepton_capture(&vision->lepton) : result;
}

tk_lepton_result tk_vision_capture(tk_vision *vision)
{
    vision->has_look = false;
    vision->picture_waits = true;
    return next_frame(vision);
}

const tk_picture *tk_vision_picture(tk_vision *vision)
{
    static const tk_preparation shape = {TK_PICTURE_WIDTH, TK_PICTURE_HEIGHT, 1, TK_FIT_SQUASH, true};
    if (vision->picture_waits) {
        tk_frame frame = tk_lepton_frame(&vision->lepton);
        tk_levels window = tk_prepare(&shape, &frame, &vision->picture.pixels[0][0]);
        vision->picture.coldest = window.black;
        vision->picture.hottest = window.white;
        vision->picture_waits = false;
    }
    return &vision->picture;
}

typedef struct {
    int label;
    float probability; /* of the alert class */
} opinion;

static opinion classify(const tk_vision *vision, float threshold)
{
    const tk_node_model *model = vision->model;
    float probabilities[TK_NODE_MOST_CLASSES];
    tk_frame frame = tk_lepton_frame(&vision->lepton);
    model->score(model->context, &frame, probabilities);
    opinion result = {model->alert_class, probabilities[model->alert_class]};
    if (threshold > 0 && result.probability >= threshold)
        return result;
    float best = -1;
    for (int label = 0; label < model->class_count; label++) {
        if (probabilities[label] > best && (threshold <= 0 || label != model->alert_class)) {
            best = probabilities[label];
            result.label = label;
        }
    }
    return result;
}

static bool is_person(const tk_node_model *model, int label)
{
    const char *name = model->labels ? model->labels[label] : "";
    return tk_text_same(name, "human") || tk_text_same(name, "person");
}

const tk_box *tk_vision_lone_person(const tk_vision *vision)
{
    const tk_boxes *boxes = vision->model->boxes;
    const tk_box *person = NULL;
    for (int i = 0; vision->has_look && boxes && i < boxes->count; i++) {
        if (!is_person(vision->model, boxes->items[i].label))
            continue;
        if (person)
            return NULL;
        person = &boxes->items[i];
    }
    return person;
}

static uint8_t to_pixels(float share, int side)
{
    return (uint8_t)lroundf(fminf(fmaxf(share, 0), 1) * (float)side);
}

static void note_subjects(tk_vision *vision, bool is_best_frame)
{
    const tk_node_model *model = vision->model;
    tk_picture_boxes found = {0};
    for (int i = 0; model->boxes && i < model->boxes->count; i++) {
        const tk_box *box = &model->boxes->items[i];
        vision->look.people |= is_person(model, box->label);
        if (box->label != model->alert_class || found.count == TK_PICTURE_MAX_BOXES)
            continue;
        found.at[found.count].x0 = to_pixels(box->x0, TK_PICTURE_WIDTH);
        found.at[found.count].y0 = to_pixels(box->y0, TK_PICTURE_HEIGHT);
        found.at[found.count].x1 = to_pixels(box->x1, TK_PICTURE_WIDTH);
        found.at[found.count++].y1 = to_pixels(box->y1, TK_PICTURE_HEIGHT);
    }
    if (is_best_frame)
        vision->boxes = found;
}

typedef enum { NEW_SUBJECT, ONLY_SCENERY, ONLY_BACKGROUND } likeness;

/* What a frame that the model calls an elephant shows. Where more than the remembered scenery is there, the
 * model is asked again. */
static likeness compare_with_scenery(tk_vision *vision, const tk_sketch *sketch, float threshold,
                                     uint32_t clock_s)
{
    tk_comparison comparison;
    tk_scenery_compare(&vision->scenery, sketch, clock_s, &comparison);
    if (comparison.match == TK_VIEW_NEW)
        return NEW_SUBJECT;
    if (comparison.match == TK_VIEW_SCENERY_AND_MORE) {
        tk_vision_picture(vision); /* before it is painted over */
        tk_scenery_paint_out(&comparison, sketch, vision->lepton.pixels, vision->lepton.width);
        vision->look.label = classify(vision, threshold).label;
        vision->look.people |= is_person(vision->model, vision->look.label);
        if (vision->look.label == vision->model->alert_class)
            return NEW_SUBJECT;
    }
    return comparison.is_background ? ONLY_BACKGROUND : ONLY_SCENERY;
}

static bool can_correct(const tk_vision *vision)
{
    return !vision->lepton.corrected && !vision->lepton.shutter_locked;
}

/* A look that is still open after as many frames as the setting is doubtful, and earns the shutter. */
static tk_lepton_result take_further_frame(tk_vision *vision, const tk_look_request *request,
                                           int frames_taken)
{
    tk_vision_picture(vision); /* if this frame is the best so far */
    if (frames_taken == request->frames && request->shutter == TK_SHUTTER_IN_DOUBT && can_correct(vision))
        return tk_shutter_correct(&vision->lepton, &vision->look.pattern);
    return next_frame(vision);
}

static tk_seen kind_of(tk_verdict_result result, bool saw_scenery, bool saw_person_last)
{
    if (result == TK_VERDICT_ELEPHANT)
        return TK_SEEN_ELEPHANT;
    if (result == TK_VERDICT_POSSIBLE)
        return TK_SEEN_POSSIBLE;
    if (saw_scenery)
        return TK_SEEN_SCENERY;
    return saw_person_last ? TK_SEEN_PERSON : TK_SEEN_OTHER;
}

/* Begins with the frame that is in `lepton`, and leaves a sketch of the last. */
static tk_lepton_result judge_frames(tk_vision *vision, const tk_look_request *request, tk_sketch *sketch)
{
    const tk_node_model *model = vision->model;
    tk_look *look = &vision->look;
    float threshold = request->threshold > 0 ? request->threshold : model->threshold, highest = -1;
    tk_verdict verdict = {request->frames, threshold > 0 ? threshold : 0.5f, model->alert_class,
                          tk_aim_ground(&tk_scenery_surroundings(&vision->scenery)->aim)};
    tk_verdict_result outcome = TK_VERDICT_OPEN;
    bool saw_scenery = false;
    while (outcome == TK_VERDICT_OPEN) {
        /* What a camera showed before it failed still counts. */
        tk_lepton_result result =
            look->frames ? take_further_frame(vision, request, look->frames) : TK_LEPTON_OK;
        if (result != TK_LEPTON_OK && (outcome = tk_verdict_close(&verdict)) == TK_VERDICT_NONE)
            return result;
        if (result != TK_LEPTON_OK)
            break;
        opinion frame = classify(vision, threshold);
        bool is_best = vision->picture_waits = frame.probability > highest,
             alerting = frame.label == model->alert_class;
        highest = fmaxf(highest, frame.probability);
        look->frames++;
        look->label = frame.label;
        look->people |= is_person(model, frame.label);
        note_subjects(vision, is_best);
        tk_sketch_make(sketch, vision->lepton.pixels, vision->lepton.width);
        likeness shown = NEW_SUBJECT;
        if (alerting && request->clock_s)
            shown = compare_with_scenery(vision, sketch, threshold, request->clock_s);
        if (shown != NEW_SUBJECT) {
            saw_scenery |= shown == ONLY_SCENERY;
            alerting = false;
            frame.probability = 0;
        }
        outcome = tk_verdict_add(&verdict, alerting, frame.probability, model->boxes);
    }
    /* An elephant that has not moved is still there, though the model has grown a little less sure of it. */
    if (outcome == TK_VERDICT_NONE && request->clock_s && highest > verdict.threshold / 2)
        saw_scenery |= tk_scenery_may_be_animal(&vision->scenery, sketch);
    look->seen = kind_of(outcome, saw_scenery, is_person(model, look->label));
    look->doubt = look->seen == TK_SEEN_SCENERY ? TK_DOUBT_SCENERY : verdict.doubt;
    look->confidence = highest < 1 ? (uint8_t)lroundf(highest * 255) : 255;
    look->votes = verdict.yes;
    look->count = tk_verdict_count(&verdict);
    look->direction = tk_tracks_direction(&verdict.tracks);
    return TK_LEPTON_OK;
}

static void learn_surroundings(tk_vision *vision, const tk_look_request *request, const tk_sketch *sketch)
{
    tk_look *look = &vision->look;
    tk_aim *aim = &tk_scenery_surroundings(&vision->scenery)->aim;
    if (look->seen == TK_SEEN_ELEPHANT || look->seen == TK_SEEN_POSSIBLE)
        tk_scenery_remember(&vision->scenery, sketch, request->clock_s);
    else if (look->seen != TK_SEEN_SCENERY)
        tk_scenery_forget_departed(&vision->scenery, sketch, request->clock_s);
    if (request->shutter == TK_SHUTTER_CHECK && vision->lepton.corrected &&
        (look->seen == TK_SEEN_OTHER || look->seen == TK_SEEN_SCENERY || tk_aim_is_flat(sketch))) {
        look->aim = tk_aim_check(aim, sketch);
        vision->scenery.changed = true;
    } else if (look->seen != TK_SEEN_ELEPHANT && tk_aim_recognises(aim, sketch)) {
        look->aim = TK_AIM_RECOGNISED;
    }
}

tk_lepton_result tk_vision_look(tk_vision *vision, const tk_look_request *request)
{
    tk_look *look = &vision->look;
    tk_sketch sketch = {0};
    *look = (tk_look){0};
    tk_lepton_result result = tk_vision_capture(vision);
    if (result == TK_LEPTON_OK && request->shutter >= TK_SHUTTER_FIRST && can_correct(vision))
        result = tk_shutter_correct(&vision->lepton, &look->pattern);
    if (result == TK_LEPTON_OK)
        result = judge_frames(vision, request, &sketch);
    if (result != TK_LEPTON_OK)
        return result;
    if (request->clock_s)
        learn_surroundings(vision, request, &sketch);
    look->shutters = vision->lepton.corrections;
    vision->picture.clock_s = request->clock_s;
    vision->has_look = true;
    return TK_LEPTON_OK;
}
