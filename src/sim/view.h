/* What a simulated node sees and what judges it: rendered scenes or picture files, and a real model. */
#pragma once

#include "eval/classifier.h"
#include "sim/sim.h"

/* A model file, ready for any number of nodes. */
typedef struct {
    const tk_model *runner;
    tk_classifier classifier;
} tk_sim_model;

bool tk_sim_model_open(tk_pool *pool, const char *path, tk_sim_model *model, tk_error *error);
/* The same for a runner that is in *model already. */
bool tk_sim_model_adopt(tk_pool *pool, tk_sim_model *model, tk_error *error);
/* Its cycles on the chip that runs it, from the cycle model. */
bool tk_sim_model_cycles(const tk_sim_model *model, bool two_chip, uint64_t *cycles, tk_error *error);

/* What the model takes a picture file to show: an elephant, or else nothing in particular. */
tk_subject tk_sim_model_guess(const tk_sim_model *model, const char *path);

/* The place that a node of this seed and DevEUI looks at. */
static inline uint64_t tk_sim_place(const tk_sim_setup *setup)
{
    tk_random random = tk_random_stream(setup->seed, setup->dev_eui);
    return tk_random_bits(&random);
}

/* Sets the scenes and the model of one node. Triggers with a path show that picture, as temperatures; the
 * others are rendered in the given place. */
void tk_sim_set_view(tk_pool *pool, const tk_sim_model *model, uint64_t place, tk_sim_setup *setup);
