/* Between the simulated boards and the world around them. */
#pragma once

#include "sim/sim.h"

void tk_sim_make_boards(tk_sim *sim);

/* Lets time pass, with a chip's processor at work or, if `worker` is NULL, both at rest. */
void tk_sim_pass(tk_sim *sim, uint64_t us, const tk_sim_chip *worker);
/* When the world next changes by itself. */
uint64_t tk_sim_next_change(tk_sim *sim);
void tk_sim_rise(tk_sim *sim, tk_pin pin);
uint16_t tk_sim_battery_mv(const tk_sim *sim);

/* Leaves the firmware wherever it is. */
_Noreturn void tk_sim_reset(tk_sim *sim, tk_reset_reason reason);

/* Lets a write or an erasure take its time, or resets the node if the power failed in it. */
static inline void tk_sim_end_flash_work(tk_sim_chip *chip, uint64_t end_us, bool has_power)
{
    if (!has_power)
        tk_sim_reset(chip->sim, TK_RESET_POWER);
    tk_sim_pass(chip->sim, end_us - chip->sim->now_us, chip);
}

static inline bool tk_sim_is_cut(const tk_sim *sim, tk_pin pin)
{
    return sim->cut_wires >> pin & 1;
}

static inline tk_sim_chip *tk_sim_camera_chip(tk_sim *sim)
{
    return sim->setup.two_chip ? &sim->second : &sim->first;
}

static inline bool tk_sim_suffers(const tk_sim *sim, tk_sim_fault fault, int variety)
{
    return tk_episode_is(sim->active[fault], fault, variety);
}

static inline bool tk_sim_pir(const tk_sim *sim)
{
    return tk_sim_suffers(sim, TK_SIM_FAULT_PIR, TK_PIR_STUCK) || sim->now_us < sim->pir_until_us;
}
