#include "train/search/trial.h"

#include "base/numbers.h"
#include "base/text.h"

static const char *const state_names[] = {"waiting", "running",     "complete",
                                          "stopped", "over budget", "failed"};

const char *tk_trial_state_name(tk_trial_state state)
{
    return state_names[state];
}

tk_quality tk_quality_of(tk_pool *pool, const tk_metrics *metrics)
{
    double *quality = TK_NEW(pool, double, 2 * metrics->class_count);
    for (int c = 0; c < metrics->class_count; c++) {
        quality[2 * c] = metrics->precision[c].value;
        quality[2 * c + 1] = metrics->recall[c].value;
    }
    return quality;
}

static json_t *quality_json(tk_quality quality, int class_count)
{
    json_t *classes = quality ? json_array() : json_null();
    for (int c = 0; quality && c < class_count; c++)
        json_array_append_new(
            classes, json_pack("{sf sf}", "precision", quality[2 * c], "recall", quality[2 * c + 1]));
    return classes;
}

static tk_quality quality_from_json(tk_pool *pool, json_t *classes, int class_count)
{
    double *quality = TK_NEW(pool, double, 2 * class_count);
    for (int c = 0; c < class_count; c++)
        if (json_unpack(json_array_get(classes, c), "{sF sF}", "precision", &quality[2 * c], "recall",
                        &quality[2 * c + 1]) != 0)
            return NULL;
    return quality;
}

#define FIELDS(text, real) "{si ss s" text " s" text " sI sI sI sI si s" real " s" real " s" real " so so}"

json_t *tk_trial_json(const tk_trial *t, int class_count)
{
    json_t *reviews = json_array();
    for (int i = 0; i < t->review_count; i++)
        json_array_append_new(reviews, quality_json(t->reviews[i], class_count));
    return json_pack(FIELDS("o", "f"), "trial", t->number, "state", state_names[t->state], "settings",
                     tk_name_json(t->settings), "problem", tk_name_json(t->problem), "parameters",
                     (json_int_t)t->parameters, "cycles", (json_int_t)t->cost.cycles, "ram_bytes",
                     (json_int_t)t->cost.ram_bytes, "flash_bytes", (json_int_t)t->cost.flash_bytes, "epochs",
                     t->epochs, "seconds", t->seconds, "accuracy", t->accuracy, "balanced_accuracy",
                     t->balanced_accuracy, "classes", quality_json(t->quality, class_count), "reviews",
                     reviews);
}

bool tk_trial_from_json(tk_pool *pool, json_t *json, int class_count, tk_trial *t, tk_error *error)
{
    const char *state, *settings, *problem;
    json_int_t parameters, cycles, ram, flash;
    json_t *classes, *reviews;
    json_error_t fault;
    *t = (tk_trial){0};
    if (json_unpack_ex(json, &fault, 0, FIELDS("s", "F"), "trial", &t->number, "state", &state, "settings",
                       &settings, "problem", &problem, "parameters", &parameters, "cycles", &cycles,
                       "ram_bytes", &ram, "flash_bytes", &flash, "epochs", &t->epochs, "seconds", &t->seconds,
                       "accuracy", &t->accuracy, "balanced_accuracy", &t->balanced_accuracy, "classes",
                       &classes, "reviews", &reviews) != 0)
        return tk_fail(error, "%s", fault.text);
    t->state = (tk_trial_state)TK_MAX(tk_word_find(state, state_names, TK_COUNT(state_names)), 0);
    t->settings = tk_pool_printf(pool, "%s", settings);
    t->problem = tk_pool_printf(pool, "%s", problem);
    t->parameters = parameters;
    t->cost = (tk_cost){.cycles = cycles, .flash_bytes = flash, .ram_bytes = ram};
    t->quality = quality_from_json(pool, classes, class_count);
    while (t->review_count < TK_MOST_REVIEWS &&
           (t->reviews[t->review_count] =
                quality_from_json(pool, json_array_get(reviews, t->review_count), class_count)))
        t->review_count++;
    bool has_model = t->state == TK_TRIAL_COMPLETE || t->state == TK_TRIAL_STOPPED;
    return (t->state != TK_TRIAL_WAITING && has_model == (t->quality != NULL)) ||
           tk_fail(error, "its state does not match its results");
}
