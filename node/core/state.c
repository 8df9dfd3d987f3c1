#include "node/core/state.h"

#include <string.h>

#define FORMAT 0x544b5301u /* "TKS", version 1 */
_Static_assert(sizeof(tk_saved) == 488, "a new layout needs a new version, and code to read the old");

static void put_settings(tk_saved *saved, tk_settings settings)
{
    saved->threshold_permille = settings.threshold_permille;
    saved->frames = settings.frames;
    saved->holdoff_s = settings.holdoff_s;
    saved->status_minutes = settings.status_minutes;
}

tk_settings tk_state_settings(const tk_state *state)
{
    const tk_saved *saved = &state->saved;
    return (tk_settings){saved->threshold_permille, saved->frames, saved->holdoff_s, saved->status_minutes};
}

bool tk_state_change(tk_state *state, const tk_downlink *changes)
{
    tk_settings settings = tk_state_settings(state);
    if (!tk_downlink_apply(changes, &settings))
        return false;
    put_settings(&state->saved, settings);
    state->changed = true;
    return true;
}

static bool is_usable(const tk_saved *saved)
{
    return saved && saved->queued <= TK_QUEUE_LENGTH && saved->network.region < TK_REGION_COUNT &&
           saved->network.spreading >= TK_FASTEST_SPREADING &&
           saved->network.spreading <= tk_regions[saved->network.region].slowest_spreading;
}

void tk_state_load(tk_state *state, const tk_board *board)
{
    *state = (tk_state){.board = board};
    tk_saved *saved = &state->saved;
    tk_ring_mount(&state->ring, board, TK_AREA_STATE, FORMAT, sizeof *saved);
    const tk_saved *stored = tk_ring_newest(&state->ring);
    if (is_usable(stored)) {
        memcpy(saved, stored, sizeof *saved);
    } else {
        saved->network.spreading = TK_DEFAULT_SPREADING;
        put_settings(saved, TK_DEFAULT_SETTINGS);
    }
    state->start_s = saved->clock_s + 1;
    for (int i = 0; i < saved->queued; i++)
        saved->queue[i].flags |= TK_VISIT_EARLIER;
    if (tk_ring_torn(&state->ring)) { /* what was being written may have been a new alert */
        saved->alerts_lost++;
        saved->next_sequence++;
        state->changed = true;
    }
}

uint32_t tk_state_now(const tk_state *state)
{
    return state->start_s + (uint32_t)(tk_board_now(state->board) / TK_SECONDS(1));
}

bool tk_state_save(tk_state *state)
{
    state->saved.clock_s = tk_state_now(state);
    bool kept = tk_ring_append(&state->ring, &state->saved);
    state->saved.faults |= kept ? 0 : TK_FAULT_STORAGE;
    state->changed = false;
    return kept;
}
