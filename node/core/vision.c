#include "node/core/vision.h"

#include "common/vote.h"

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

tk_lepton_result tk_vision_capture(tk_vision *vision)
{
    vision->has_look = vision->has_pixels = false;
    tk_lepton_result result = TK_LEPTON_OK;
    if (!vision->camera_started)
        result = tk_lepton_start(&vision->lepton, vision->board, vision->camera_powered_us);
    vision->camera_started = result == TK_LEPTON_OK;
    return vision->camera_started ? tk_lepton_capture(&vision->lepton) : result;
}

const tk_picture *tk_vision_picture(tk_vision *vision)
{
    static const tk_preparation shape = {TK_PICTURE_WIDTH, TK_PICTURE_HEIGHT, 1, TK_FIT_SQUASH, true};
    if (!vision->has_pixels) {
        tk_frame frame = tk_lepton_frame(&vision->lepton);
        tk_levels window = tk_prepare(&shape, &frame, &vision->picture.pixels[0][0]);
        vision->picture.coldest = window.black;
        vision->picture.hottest = window.white;
        vision->has_pixels = true;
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

/* Whether an elephant is only the remembered scenery. Where more has changed, the model is asked again. */
static bool is_scenery(tk_vision *vision, const tk_sketch *sketch, float threshold, uint32_t clock_s)
{
    tk_comparison comparison;
    tk_scenery_compare(&vision->scenery, sketch, clock_s, &comparison);
    if (comparison.match != TK_VIEW_SCENERY_AND_MORE)
        return comparison.match == TK_VIEW_SCENERY;
    tk_vision_picture(vision); /* before it is painted over */
    tk_scenery_paint_out(&comparison, sketch, vision->lepton.pixels, vision->lepton.width);
    return classify(vision, threshold).label != vision->model->alert_class;
}

static tk_seen kind_of(const tk_node_model *model, int label)
{
    if (label == model->alert_class)
        return TK_SEEN_SCENERY; /* or the vote would have been won */
    const char *name = model->labels ? model->labels[label] : "";
    return tk_text_same(name, "human") || tk_text_same(name, "person") ? TK_SEEN_PERSON : TK_SEEN_OTHER;
}

tk_lepton_result tk_vision_look(tk_vision *vision, int frames, float threshold, uint32_t clock_s)
{
    threshold = threshold > 0 ? threshold : vision->model->threshold;
    tk_vote vote = {frames, threshold > 0 ? threshold : 0.5f};
    tk_vote_result outcome = TK_VOTE_OPEN;
    tk_sketch sketch;
    opinion last = {0};
    float highest = 0;
    while (outcome == TK_VOTE_OPEN) {
        tk_lepton_result result = tk_vision_capture(vision);
        if (result != TK_LEPTON_OK)
            return result;
        last = classify(vision, threshold);
        bool alerting = last.label == vision->model->alert_class;
        float probability = last.probability;
        if (alerting && clock_s) {
            tk_sketch_make(&sketch, vision->lepton.pixels, vision->lepton.width);
            alerting = !is_scenery(vision, &sketch, threshold, clock_s);
            probability = alerting ? probability : 0;
        }
        highest = last.probability > highest ? last.probability : highest;
        outcome = tk_vote_cast(&vote, alerting, probability);
    }
    if (outcome == TK_VOTE_YES && clock_s)
        tk_scenery_remember(&vision->scenery, &sketch, clock_s);
    vision->picture.clock_s = clock_s;
    vision->picture.look =
        (tk_look){outcome == TK_VOTE_YES ? TK_SEEN_ELEPHANT : kind_of(vision->model, last.label), last.label,
                  highest < 1 ? (uint8_t)lroundf(highest * 255) : 255, vote.yes, vote.yes + vote.no};
    vision->has_look = true;
    return TK_LEPTON_OK;
}
