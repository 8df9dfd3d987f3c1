#include "node/core/vision.h"

#include "common/vote.h"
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

/* Whether an elephant is only the remembered scenery. Where more has changed, the model is asked again. */
static bool is_scenery(tk_vision *vision, const tk_sketch *sketch, float threshold, uint32_t clock_s)
{
    tk_comparison comparison;
    tk_scenery_compare(&vision->scenery, sketch, clock_s, &comparison);
    if (comparison.match != TK_VIEW_SCENERY_AND_MORE)
        return comparison.match == TK_VIEW_SCENERY;
    tk_vision_picture(vision); /* before it is painted over */
    tk_scenery_paint_out(&comparison, sketch, vision->lepton.pixels, vision->lepton.width);
    int label = classify(vision, threshold).label;
    vision->look.people |= is_person(vision->model, label);
    return label != vision->model->alert_class;
}

static bool can_correct(const tk_vision *vision)
{
    return !vision->lepton.corrected && !vision->lepton.shutter_locked;
}

/* Begins with the frame that is in `lepton`. */
static tk_lepton_result vote_on_frames(tk_vision *vision, const tk_look_request *request, tk_sketch *sketch)
{
    const tk_node_model *model = vision->model;
    tk_look *look = &vision->look;
    float threshold = request->threshold > 0 ? request->threshold : model->threshold, highest = -1;
    tk_vote vote = {request->frames, threshold > 0 ? threshold : 0.5f};
    tk_vote_result outcome;
    opinion last;
    for (;;) {
        last = classify(vision, threshold);
        vision->picture_waits = last.probability > highest;
        highest = fmaxf(highest, last.probability);
        look->people |= is_person(model, last.label);
        bool alerting = last.label == model->alert_class;
        float probability = last.probability;
        if (request->clock_s)
            tk_sketch_make(sketch, vision->lepton.pixels, vision->lepton.width);
        if (alerting && request->clock_s && is_scenery(vision, sketch, threshold, request->clock_s)) {
            alerting = false;
            probability = 0;
        }
        if ((outcome = tk_vote_cast(&vote, alerting, probability)) != TK_VOTE_OPEN)
            break;
        tk_vision_picture(vision);
        tk_lepton_result result = next_frame(vision);
        if (result != TK_LEPTON_OK)
            return result;
    }
    if (outcome == TK_VOTE_YES)
        look->seen = TK_SEEN_ELEPHANT;
    else if (last.label == model->alert_class)
        look->seen = TK_SEEN_SCENERY;
    else
        look->seen = is_person(model, last.label) ? TK_SEEN_PERSON : TK_SEEN_OTHER;
    look->doubt = look->seen == TK_SEEN_SCENERY ? TK_DOUBT_SCENERY : TK_DOUBT_NONE;
    look->label = last.label;
    look->confidence = highest < 1 ? (uint8_t)lroundf(highest * 255) : 255;
    look->votes = vote.yes;
    look->frames = vote.yes + vote.no;
    return TK_LEPTON_OK;
}

static void learn_surroundings(tk_vision *vision, const tk_look_request *request, const tk_sketch *sketch)
{
    tk_look *look = &vision->look;
    if (look->seen == TK_SEEN_ELEPHANT)
        tk_scenery_remember(&vision->scenery, sketch, request->clock_s);
    else if (!look->doubt)
        tk_scenery_forget_departed(&vision->scenery, sketch, request->clock_s);
    if (request->shutter == TK_SHUTTER_CHECK && vision->lepton.corrected &&
        (look->seen == TK_SEEN_OTHER || look->seen == TK_SEEN_SCENERY || tk_aim_is_flat(sketch))) {
        look->aim = tk_aim_check(&tk_scenery_surroundings(&vision->scenery)->aim, sketch);
        vision->scenery.changed = true;
    }
}

tk_lepton_result tk_vision_look(tk_vision *vision, const tk_look_request *request)
{
    tk_look *look = &vision->look;
    tk_sketch sketch;
    *look = (tk_look){0};
    tk_lepton_result result = tk_vision_capture(vision);
    if (result == TK_LEPTON_OK && request->shutter >= TK_SHUTTER_FIRST && can_correct(vision))
        result = tk_shutter_correct(&vision->lepton, &look->pattern);
    if (result == TK_LEPTON_OK)
        result = vote_on_frames(vision, request, &sketch);
    if (result != TK_LEPTON_OK)
        return result;
    if (request->clock_s)
        learn_surroundings(vision, request, &sketch);
    look->shutters = vision->lepton.corrections;
    vision->picture.clock_s = request->clock_s;
    vision->has_look = true;
    return TK_LEPTON_OK;
}
