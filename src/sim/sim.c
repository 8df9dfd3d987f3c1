#include "sim/board.h"

#include "base/numbers.h"
#include "common/bytes.h"
#include "sim/currents.h"
#include "sim/slots.h"
#include "sim/view_fault.h"

#include <string.h>

/* Around each inference, by the Cortex-M4's cycle model: finding the frame's range, preparing the input and
 * comparing it with the scenery. */
enum { SMALL_FRAME_CYCLES = 530000, LARGE_FRAME_CYCLES = 3100000 };

tk_sim_setup tk_sim_default_setup(void)
{
    return (tk_sim_setup){.camera_width = 80,
                          .camera_ready_us = 1200000,
                          .region = TK_REGION_IN865,
                          .spreading = TK_DEFAULT_SPREADING,
                          .currents = tk_currents_of_parts(true),
                          .battery_millicoulombs = tk_battery_millicoulombs(TK_CHEMISTRY_LI_ION, 6),
                          .battery_share = 1,
                          .dev_eui = 0x7475736b00000001};
}

static const tk_trigger *trigger_in_view(const tk_sim *sim)
{
    return sim->foremost && sim->now_us < tk_trigger_end_us(sim->foremost) ? sim->foremost : NULL;
}

static void render(void *context, uint64_t now_us, int width, int height, uint16_t *centikelvin)
{
    const tk_sim *sim = context;
    sim->setup.render(sim->setup.scene_context, trigger_in_view(sim), now_us, width, height, centikelvin);
    if (sim->active[TK_SIM_FAULT_VIEW])
        tk_view_fault_paint(sim->active[TK_SIM_FAULT_VIEW], width, height, centikelvin);
}

static void score_in_time(void *context, const tk_frame *frame, float *probabilities)
{
    tk_sim *sim = context;
    const tk_sim_chip *chip = tk_sim_camera_chip(sim);
    sim->setup.model.score(sim->setup.model.context, frame, probabilities);
    uint64_t cycles = sim->setup.inference_cycles +
                      (frame->width > TK_PICTURE_WIDTH ? LARGE_FRAME_CYCLES : SMALL_FRAME_CYCLES);
    tk_sim_pass(sim, cycles / chip->megahertz, chip);
}

static void run_in_time(void *context)
{
    tk_sim *sim = context;
    const tk_sim_chip *chip = tk_sim_camera_chip(sim);
    tk_sim_pass(sim, sim->setup.inference_cycles / chip->megahertz, chip);
}

static void note_transmission(void *context, const tk_transmission *transmission)
{
    tk_sim *sim = context;
    *TK_APPEND(sim->pool, sim->transmissions, sim->transmission_count) = *transmission;
}

static void note_look(void *context, const tk_look_report *report)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    *TK_APPEND(sim->pool, sim->looks, sim->look_count) =
        (tk_sim_look){sim->now_us, trigger_in_view(sim), *report,
                      sim->setup.elephants_rendered ? *sim->setup.elephants_rendered : 0};
    sim->has_alert_trace |= report->sightings > 0;
}

static void make_network(tk_sim *sim)
{
    sim->air.bench = &sim->bench;
    sim->air.context = sim;
    sim->air.observe = note_transmission;
    sim->air.carry = sim->setup.carry;
    sim->air.carry_context = sim->setup.carry_context;
    tk_air_identity *identity = &sim->air.registered;
    identity->region = (int)sim->setup.region;
    tk_big_endian_put(identity->dev_eui, 4, (uint32_t)(sim->setup.dev_eui >> 32));
    tk_big_endian_put(identity->dev_eui + 4, 4, (uint32_t)sim->setup.dev_eui);
    identity->join_eui[7] = 1;
    for (size_t i = 0; i < sizeof identity->app_key; i++)
        identity->app_key[i] = (uint8_t)tk_random_bits(&sim->bench.random);
    sim->modem_e.air = sim->rak3172.air = &sim->air;
    sim->rak3172.out = &sim->modem_up;
}

tk_sim *tk_sim_make(tk_pool *pool, const tk_sim_setup *setup)
{
    tk_sim *sim = TK_NEW(pool, tk_sim, 1);
    sim->pool = pool;
    sim->setup = *setup;
    sim->meter.currents = setup->currents;
    sim->bench = (tk_bench){tk_random_stream(setup->seed, setup->dev_eui), &sim->meter};
    sim->lepton.bench = &sim->bench;
    sim->lepton.setup = (tk_lepton_setup){setup->camera_width,
                                          TK_MAX(setup->camera_boot_us, TK_CCI_QUIET_US),
                                          setup->camera_ready_us,
                                          sim,
                                          render,
                                          setup->camera_corrects_at_start,
                                          setup->camera_pattern_centikelvin};
    sim->timed_model = setup->model;
    sim->timed_model.context = sim;
    sim->timed_model.score = score_in_time;
    sim->timed_model.run = run_in_time;
    sim->timed_model.modelled_cycles = (uint32_t)setup->inference_cycles;
    sim->console_out.open = true;
    make_network(sim);
    tk_sim_make_boards(sim);
    tk_sim_cut_power(sim);
    return sim;
}

static void start(tk_sim *sim)
{
    sim->running = true;
    sim->first.start_us = sim->fed_us = sim->now_us;
    sim->restless_steps = 0;
    tk_sim_boot(&sim->first);
    tk_vision *vision = sim->setup.two_chip ? NULL : &sim->second_program.vision;
    if (vision)
        tk_vision_init(vision, &sim->first.board, &sim->timed_model);
    tk_node_start(&sim->node,
                  &(tk_node_parts){&sim->first.board, sim->setup.rak3172 ? &tk_rak3172 : &tk_modem_e, vision,
                                   note_look});
}

void tk_sim_run(tk_sim *sim, uint64_t until_us)
{
    sim->until_us = until_us;
    setjmp(sim->reset);
    while (sim->now_us < sim->until_us && !sim->battery_dead) {
        if (!sim->running)
            start(sim);
        tk_node_step(&sim->node);
    }
}

static bool ends_reply(const char *line)
{
    return tk_text_after(line, "OK") || tk_text_after(line, "NOT OK");
}

const char *tk_sim_type(tk_sim *sim, const char *line)
{
    tk_wire_send(&sim->console_in, &sim->bench, sim->now_us + 1, line, strlen(line));
    tk_wire_send(&sim->console_in, &sim->bench, sim->now_us + 1, "\r", 1);
    char *text = NULL;
    int length = 0;
    tk_line_reader reader = {0};
    uint64_t deadline_us = sim->now_us + TK_SECONDS(TK_WATCHDOG_S);
    for (bool ended = false; !ended && sim->now_us < deadline_us && !sim->battery_dead;) {
        tk_sim_run(sim, sim->now_us + TK_MS(20));
        for (int byte; (byte = tk_wire_read(&sim->console_out, sim->now_us)) >= 0;) {
            *TK_APPEND(sim->pool, text, length) = (char)byte;
            ended |= tk_line_read(&reader, byte) && ends_reply(reader.line.text);
        }
    }
    *TK_APPEND(sim->pool, text, length) = 0;
    return text;
}

bool tk_sim_type_all(tk_sim *sim, const char *const *lines, tk_error *error)
{
    for (; lines && *lines; lines++) {
        const char *refusal = strstr(tk_sim_type(sim, *lines), "NOT OK ");
        if (refusal) {
            refusal += strlen("NOT OK ");
            return tk_fail(error, "the node refuses \"%s\": %.*s", *lines, (int)strcspn(refusal, "\r"),
                           refusal);
        }
    }
    sim->air.fair_use = tk_state_settings(&sim->node.state).fair_use;
    return true;
}

bool tk_sim_check_rules(const tk_sim *sim, tk_error *error)
{
    return !sim->bench.violations ||
           tk_fail(error, "after %.1f s, the firmware broke a rule: %s",
                   (double)sim->bench.first_violation_us / 1e6, sim->bench.first_violation);
}

void tk_sim_press_button(tk_sim *sim)
{
    tk_sim_rise(sim, TK_PIN_BUTTON);
}

tk_sim *tk_sim_install(tk_pool *pool, const tk_sim_setup *setup)
{
    tk_sim *sim = tk_sim_make(pool, setup);
    const tk_air_identity *identity = &sim->air.registered;
    tk_line keys = {0};
    tk_line_add(&keys, "KEYS ");
    tk_line_add_hex(&keys, identity->dev_eui, sizeof identity->dev_eui);
    tk_line_add(&keys, " ");
    tk_line_add_hex(&keys, identity->join_eui, sizeof identity->join_eui);
    tk_line_add(&keys, " ");
    tk_line_add_hex(&keys, identity->app_key, sizeof identity->app_key);
    tk_sim_run(sim, 1);
    tk_sim_type(sim, keys.text);
    tk_sim_type(sim, tk_pool_printf(pool, "REGION %s %d", tk_regions[setup->region].name, setup->spreading));
    return sim;
}
