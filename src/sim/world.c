/* Time, and what it brings: triggers, faults and an emptying battery. */
#include "base/numbers.h"
#include "common/cells.h"
#include "sim/board.h"

#include <string.h>

#define UART_NOISE 0.004f
#define POOR_COVERAGE_LOSS 0.4f

enum { LEAST_GUST_GAP_S = 4, MOST_GUST_GAP_S = 40 };

void tk_sim_rise(tk_sim *sim, tk_pin pin)
{
    sim->pulses[pin] = sim->woken = true;
}

void tk_sim_cut_power(tk_sim *sim)
{
    sim->running = sim->second_running = sim->woken = false;
    memset(sim->pins, 0, sizeof sim->pins);
    memset(sim->pulses, 0, sizeof sim->pulses);
    sim->console_in.open = sim->link_up.open = sim->link_down.open = sim->modem_up.open = false;
    sim->first.board.reset_reason = TK_RESET_POWER;
    tk_lepton_model_power(&sim->lepton, sim->now_us, false);
    tk_modem_e_model_reset(&sim->modem_e, sim->now_us, true);
    tk_rak3172_model_reset(&sim->rak3172, sim->now_us, true);
}

void tk_sim_reset(tk_sim *sim, tk_reset_reason reason)
{
    tk_sim_cut_power(sim);
    sim->first.board.reset_reason = reason;
    sim->resets++;
    sim->now_us += TK_SECONDS(1);
    longjmp(sim->reset, 1);
}

static double battery_share(const tk_sim *sim)
{
    return sim->setup.battery_share - tk_meter_total(&sim->meter) / sim->setup.battery_millicoulombs;
}

uint16_t tk_sim_battery_mv(const tk_sim *sim)
{
    return tk_cell_millivolts(sim->setup.chemistry, (int)ceil(1000 * battery_share(sim)));
}

static int variety_of(const tk_sim *sim, tk_sim_fault fault)
{
    return sim->active[fault] ? sim->active[fault]->variety : 0;
}

static void apply_faults(tk_sim *sim)
{
    sim->lepton.fault = variety_of(sim, TK_SIM_FAULT_CAMERA);
    sim->modem_e.fault = sim->rak3172.fault = variety_of(sim, TK_SIM_FAULT_MODEM);
    sim->link_down.noise = sim->link_up.noise = sim->modem_up.noise =
        tk_sim_suffers(sim, TK_SIM_FAULT_UART, TK_UART_NOISY) ? UART_NOISE : 0;
    sim->link_cut = tk_sim_suffers(sim, TK_SIM_FAULT_UART, TK_UART_CUT);
    sim->air.loss = tk_sim_suffers(sim, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_LOSSY) ? POOR_COVERAGE_LOSS : 0;
    if (tk_sim_suffers(sim, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE))
        sim->air.loss = 1;
    sim->first.flash.worn_out = sim->second.flash.worn_out = sim->active[TK_SIM_FAULT_FLASH];
    sim->next_gust_us = tk_sim_suffers(sim, TK_SIM_FAULT_PIR, TK_PIR_WINDY) ? sim->now_us + 1 : TK_NEVER;
}

/* Does what happens once, as an episode begins. True if that cuts the power. */
static bool begin_episode(tk_sim *sim, const tk_episode *episode)
{
    if (tk_episode_is(episode, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_SESSION_FORGOTTEN))
        sim->air.session_known = false;
    if (episode->fault != TK_SIM_FAULT_POWER)
        return false;
    if (episode->variety == TK_POWER_CUT_IN_WRITE)
        sim->first.flash.cut_countdown = 1 + tk_random_below(&sim->bench.random, 400);
    return episode->variety != TK_POWER_CUT_IN_WRITE;
}

static void change_faults(tk_sim *sim)
{
    uint64_t since_us = sim->next_episode_us;
    bool cut = false, pir_was_high = tk_sim_pir(sim);
    memset(sim->active, 0, sizeof sim->active);
    sim->next_episode_us = TK_NEVER;
    for (int i = 0; i < sim->setup.episode_count; i++) {
        const tk_episode *episode = &sim->setup.episodes[i];
        uint64_t edge_us = episode->start_us > sim->now_us ? episode->start_us : episode->end_us;
        if (edge_us > sim->now_us)
            sim->next_episode_us = TK_MIN(sim->next_episode_us, edge_us);
        if (episode->start_us <= sim->now_us && sim->now_us < episode->end_us)
            sim->active[episode->fault] = episode;
        if (episode->start_us >= since_us && episode->start_us <= sim->now_us)
            cut |= begin_episode(sim, episode);
    }
    apply_faults(sim);
    if (!pir_was_high && tk_sim_pir(sim))
        tk_sim_rise(sim, TK_PIN_PIR);
    if (tk_sim_suffers(sim, TK_SIM_FAULT_POWER, TK_POWER_OUT)) {
        sim->now_us = sim->active[TK_SIM_FAULT_POWER]->end_us;
        cut = true;
    }
    if (cut)
        tk_sim_reset(sim, TK_RESET_POWER);
}

static void pulse_pir(tk_sim *sim, uint64_t us)
{
    if (tk_sim_suffers(sim, TK_SIM_FAULT_PIR, TK_PIR_DEAD))
        return;
    sim->pir_until_us = us + TK_PIR_PULSE_US;
    if (sim->running && !tk_sim_is_cut(sim, TK_PIN_PIR) && us >= sim->first.start_us)
        tk_sim_rise(sim, TK_PIN_PIR);
}

static void enter_view(tk_sim *sim, const tk_trigger *trigger)
{
    const tk_trigger *before = sim->foremost;
    bool hidden = before && before->subject == TK_SUBJECT_ELEPHANT &&
                  trigger->us < tk_trigger_end_us(before) && trigger->subject != TK_SUBJECT_ELEPHANT;
    if (!hidden)
        sim->foremost = trigger;
    pulse_pir(sim, trigger->us);
}

static void draw_current(tk_sim *sim, uint64_t us, const tk_sim_chip *worker)
{
    tk_meter *meter = &sim->meter;
    tk_meter_add(meter, TK_LOAD_SLEEP, sim->now_us, us);
    tk_meter_add(meter, TK_LOAD_PIR, sim->now_us, us);
    if (worker == &sim->first)
        tk_meter_add(meter, TK_LOAD_NRF, sim->now_us, us);
    for (int port = 0; port < TK_SERIAL_COUNT; port++)
        if (sim->first.in[port]->open)
            tk_meter_add(meter, TK_LOAD_SERIAL, sim->now_us, us);
    if (!sim->pins[TK_PIN_CAMERA_POWER])
        return;
    tk_meter_add(meter, TK_LOAD_CAMERA, sim->now_us, us);
    if (sim->setup.two_chip)
        tk_meter_add(meter, sim->pins[TK_PIN_PROCESSOR_RESET] ? TK_LOAD_STM32 : TK_LOAD_STM32_RESET,
                     sim->now_us, us);
}

void tk_sim_pass(tk_sim *sim, uint64_t us, const tk_sim_chip *worker)
{
    draw_current(sim, us, worker);
    sim->now_us += us;
    while (sim->next_trigger < sim->setup.trigger_count &&
           sim->setup.triggers[sim->next_trigger].us <= sim->now_us)
        enter_view(sim, &sim->setup.triggers[sim->next_trigger++]);
    if (sim->now_us >= sim->next_episode_us)
        change_faults(sim);
    if (sim->now_us >= sim->next_gust_us) {
        pulse_pir(sim, sim->now_us);
        sim->next_gust_us =
            sim->now_us + TK_SECONDS(LEAST_GUST_GAP_S +
                                     tk_random_below(&sim->bench.random, MOST_GUST_GAP_S - LEAST_GUST_GAP_S));
    }
    if (sim->now_us > sim->fed_us + TK_SECONDS(TK_WATCHDOG_S)) {
        tk_bench_violate(&sim->bench, sim->now_us, "the firmware hung until the watchdog bit");
        tk_sim_reset(sim, TK_RESET_WATCHDOG);
    }
}

uint64_t tk_sim_next_change(tk_sim *sim)
{
    uint64_t next_us = TK_MIN(sim->next_episode_us, sim->next_gust_us);
    if (sim->next_trigger < sim->setup.trigger_count)
        next_us = TK_MIN(next_us, sim->setup.triggers[sim->next_trigger].us);
    if (sim->setup.rak3172)
        return TK_MIN(next_us, tk_rak3172_model_work(&sim->rak3172, sim->now_us));
    bool event = tk_modem_e_model_event(&sim->modem_e, sim->now_us);
    sim->woken |= event && !sim->modem_event;
    sim->modem_event = event;
    return TK_MIN(next_us, tk_modem_e_model_next(&sim->modem_e));
}
