/* Time, and what it brings: triggers, troubles and an emptying battery. */
#include "base/numbers.h"
#include "sim/board.h"

#define UART_NOISE 0.004f
#define POOR_COVERAGE_LOSS 0.4f

void tk_sim_rise(tk_sim *sim, tk_pin pin)
{
    sim->pulses[pin] = sim->woken = true;
}

static double battery_share(const tk_sim *sim)
{
    return sim->setup.battery_share - tk_meter_total(&sim->meter) / sim->setup.battery_millicoulombs;
}

/* The shape of a lithium-ion cell's discharge. */
uint16_t tk_sim_battery_mv(const tk_sim *sim)
{
    static const double shares[] = {0, 0.01, 0.05, 0.15, 0.5, 1},
                        millivolts[] = {3000, 3200, 3350, 3500, 3700, 4150};
    double share = TK_CLAMP(battery_share(sim), 0, 1);
    int i = 1;
    while (share > shares[i])
        i++;
    return (uint16_t)(millivolts[i - 1] + (millivolts[i] - millivolts[i - 1]) * (share - shares[i - 1]) /
                                              (shares[i] - shares[i - 1]));
}

static void apply_troubles(tk_sim *sim, const int *varieties)
{
    sim->lepton.fault = TK_MAX(varieties[TK_SIM_FAULT_CAMERA], 0);
    sim->modem_e.fault = sim->rak3172.fault = TK_MAX(varieties[TK_SIM_FAULT_MODEM], 0);
    sim->link_down.noise = sim->link_up.noise = sim->modem_up.noise =
        varieties[TK_SIM_FAULT_UART] == 0 ? UART_NOISE : 0;
    sim->link_cut = varieties[TK_SIM_FAULT_UART] == 1;
    sim->air.loss = varieties[TK_SIM_FAULT_COVERAGE] == 0   ? POOR_COVERAGE_LOSS
                    : varieties[TK_SIM_FAULT_COVERAGE] == 1 ? 1.0f
                                                            : 0;
    sim->first.flash.worn_out = sim->second.flash.worn_out = varieties[TK_SIM_FAULT_FLASH] >= 0;
    if (varieties[TK_SIM_FAULT_PIR] >= 0 && !tk_sim_pir(sim))
        tk_sim_rise(sim, TK_PIN_PIR);
    sim->pir_stuck = varieties[TK_SIM_FAULT_PIR] >= 0;
}

static void change_troubles(tk_sim *sim)
{
    int varieties[TK_SIM_FAULT_COUNT];
    for (int i = 0; i < TK_SIM_FAULT_COUNT; i++)
        varieties[i] = -1;
    uint64_t since_us = sim->next_episode_us;
    bool cut = false;
    sim->next_episode_us = TK_NEVER;
    for (int i = 0; i < sim->setup.episode_count; i++) {
        const tk_episode *episode = &sim->setup.episodes[i];
        uint64_t edge_us = episode->start_us > sim->now_us ? episode->start_us : episode->end_us;
        if (edge_us > sim->now_us)
            sim->next_episode_us = TK_MIN(sim->next_episode_us, edge_us);
        if (episode->start_us <= sim->now_us && sim->now_us < episode->end_us)
            varieties[episode->trouble] = episode->variety;
        if (episode->start_us < since_us || episode->start_us > sim->now_us)
            continue;
        if (episode->trouble == TK_SIM_FAULT_COVERAGE && episode->variety == 2)
            sim->air.session_known = false;
        if (episode->trouble == TK_SIM_FAULT_POWER && episode->variety == 1)
            sim->first.flash.cut_countdown = 1 + tk_random_below(&sim->bench.random, 400);
        cut |= episode->trouble == TK_SIM_FAULT_POWER && episode->variety == 0;
    }
    apply_troubles(sim, varieties);
    if (cut)
        tk_sim_reset(sim, TK_RESET_POWER);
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
           sim->setup.triggers[sim->next_trigger].us <= sim->now_us) {
        sim->pir_until_us = sim->setup.triggers[sim->next_trigger++].us + TK_PIR_PULSE_US;
        tk_sim_rise(sim, TK_PIN_PIR);
    }
    if (sim->now_us >= sim->next_episode_us)
        change_troubles(sim);
    if (sim->now_us > sim->fed_us + TK_SECONDS(TK_WATCHDOG_S)) {
        tk_bench_violate(&sim->bench, sim->now_us, "the firmware hung until the watchdog bit");
        tk_sim_reset(sim, TK_RESET_WATCHDOG);
    }
}

uint64_t tk_sim_next_change(tk_sim *sim)
{
    uint64_t next_us = sim->next_episode_us;
    if (sim->next_trigger < sim->setup.trigger_count)
        next_us = TK_MIN(next_us, sim->setup.triggers[sim->next_trigger].us);
    if (sim->setup.rak3172)
        return TK_MIN(next_us, tk_rak3172_model_work(&sim->rak3172, sim->now_us));
    bool event = tk_modem_e_model_event(&sim->modem_e, sim->now_us);
    sim->woken |= event && !sim->modem_event;
    sim->modem_event = event;
    return TK_MIN(next_us, tk_modem_e_model_next(&sim->modem_e));
}
