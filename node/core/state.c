#include "node/core/state.h"

#include "common/crc.h"

static const tk_ring_format formats[] = {{0x544b5302u /* "TKS", version 2 */, sizeof(tk_saved)},
                                         {0x544b5301u, offsetof(tk_saved, airtime.all)}};
_Static_assert(sizeof(tk_saved) == 532 && offsetof(tk_saved, airtime.all) == 488,
               "a new layout needs a new version, and may only add to the end of the old");

static void put_settings(tk_saved *saved, tk_settings settings)
{
    saved->threshold_permille = settings.threshold_permille;
    saved->frames = settings.frames;
    saved->holdoff_s = settings.holdoff_s;
    saved->status_minutes = settings.status_minutes;
    saved->airtime.fair_use = settings.fair_use;
    saved->picture_bytes = settings.picture_bytes;
    saved->timer_minutes = settings.timer_minutes;
}

tk_settings tk_state_settings(const tk_state *state)
{
    const tk_saved *saved = &state->saved;
    return (tk_settings){saved->threshold_permille, saved->frames,           saved->holdoff_s,
                         saved->status_minutes,     saved->airtime.fair_use, saved->picture_bytes,
                         saved->timer_minutes};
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
    return saved->queued <= TK_QUEUE_LENGTH && saved->network.region < TK_REGION_COUNT &&
           saved->network.spreading >= TK_FASTEST_SPREADING &&
           saved->network.spreading <= tk_regions[saved->network.region].slowest_spreading &&
           saved->pack.chemistry < TK_CHEMISTRY_OTHER && saved->picture_bytes <= TK_PICTURE_MAX_BYTES;
}

static void set_defaults(tk_saved *saved)
{
    *saved = (tk_saved){.network.spreading = TK_DEFAULT_SPREADING};
    put_settings(saved, TK_DEFAULT_SETTINGS);
}

void tk_state_load(tk_state *state, const tk_board *board)
{
    *state = (tk_state){.board = board};
    tk_saved *saved = &state->saved;
    set_defaults(saved);
    bool torn = tk_ring_load(&state->ring, board, TK_AREA_STATE, formats, 2, saved);
    if (!is_usable(saved))
        set_defaults(saved);
    if (saved->threshold_permille > TK_MAX_THRESHOLD) /* the first release took ones that never alert */
        saved->threshold_permille = 0;
    state->start_s = saved->clock_s + 1;
    for (int i = 0; i < saved->queued; i++) {
        tk_queued_alert *alert = &saved->queue[i];
        alert->flags |= TK_VISIT_EARLIER;
        alert->due_s = 0;
        saved->end_owed = true;
    }
    if (torn) { /* what was being written may have been a new alert */
        saved->alerts_lost++;
        saved->next_sequence++;
        state->changed = true;
    }
}

uint32_t tk_state_now(const tk_state *state)
{
    return state->start_s + (uint32_t)(tk_board_now(state->board) / TK_SECONDS(1));
}

uint32_t tk_state_retry_s(const tk_state *state, uint32_t first_s, unsigned earlier_failures,
                          uint32_t longest_s)
{
    enum { FAIR_USE_LONGEST_S = 4 * 3600 };
    const tk_saved *saved = &state->saved;
    uint32_t now_s = tk_state_now(state), wait_s = first_s;
    if (saved->airtime.fair_use)
        longest_s = FAIR_USE_LONGEST_S;
    for (unsigned i = 0; i < earlier_failures && wait_s < longest_s; i++)
        wait_s *= saved->airtime.fair_use ? 4 : 2;
    wait_s = tk_earlier(wait_s, longest_s);
    uint16_t chance = tk_crc16((uint16_t)now_s, saved->network.dev_eui, sizeof saved->network.dev_eui);
    return now_s + wait_s + chance % (wait_s / 4 + 1);
}

bool tk_state_save_quickly(tk_state *state)
{
    state->saved.clock_s = tk_state_now(state);
    bool kept = tk_ring_append(&state->ring, &state->saved);
    state->saved.faults |= kept ? 0 : TK_FAULT_STORAGE;
    state->changed = false;
    return kept;
}

bool tk_state_save(tk_state *state)
{
    bool kept = tk_state_save_quickly(state);
    tk_ring_erase_ahead(&state->ring);
    return kept;
}
