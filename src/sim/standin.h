/* A scene and a model for runs in which only the node matters: a warm block whose temperature says what it
 * is, and a model that reads that temperature. */
#pragma once

#include "sim/sim.h"

typedef struct {
    int frames; /* that each vote takes, 1 to TK_MAX_FRAMES */
    int turn;
    int spoiled_frames; /* classified although they were blank, or showed the shutter */
} tk_standin;

/* Sets the scenes and the model. */
void tk_standin_attach(tk_standin *standin, tk_sim_setup *setup);

/* The console command that makes the node's votes as long. */
static inline const char *tk_standin_command(const tk_standin *standin)
{
    return standin->frames == 2 ? "SET FRAMES 3" : "SET FRAMES 5";
}
