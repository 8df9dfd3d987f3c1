/* A simulated node with the stand-in model, for tests. */
#pragma once

#include "base/numbers.h"
#include "sim/outcome.h"
#include "sim/scenario.h"
#include "sim/standin.h"
#include "tests/support/testing.h"

#define MINUTES(count) TK_SECONDS(60 * (count))

typedef struct {
    tk_pool pool;
    tk_standin standin;
    tk_sim_setup setup;
    tk_trigger *triggers;
    tk_episode *episodes;
    tk_sim *sim;
} rig;

typedef enum { ONE_CHIP, ONE_CHIP_RAK3172, TWO_CHIP, BUILD_COUNT } rig_build;

/* Inference takes as long as the shipped model may. */
void rig_open(rig *r, rig_build build);
void rig_trigger(rig *r, uint64_t us, tk_subject subject);
void rig_trouble(rig *r, tk_sim_fault trouble, int variety, uint64_t start_us, uint64_t end_us);

/* Installs the node on the first call. Fails the test if the firmware breaks a rule. */
tk_outcome rig_run(rig *r, uint64_t until_us);
void rig_close(rig *r);
/* Installs the node, sets it to fair use, and makes that a rule. */
void rig_keep_to_fair_use(rig *r);

typedef struct {
    uint64_t us;
    bool confirmed;
    tk_uplink uplink;
} rig_uplink;

/* Those of one kind that arrived, in order; *count gets their number. */
rig_uplink *rig_arrived(rig *r, tk_uplink_kind kind, int *count);
/* The last of those; there must be one. */
tk_uplink rig_last(rig *r, tk_uplink_kind kind);
