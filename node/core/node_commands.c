/* The first chip's console. It passes the vision part's commands on. */
#include "common/cells.h"
#include "node/core/installer.h"
#include "node/core/selftest.h"

#include <string.h>

static const char *save(tk_node *node)
{
    return tk_state_save(&node->state) ? NULL : "the flash does not keep it, so it lasts only until a reset";
}

static const char *use_network(tk_node *node, const tk_lorawan_settings *network)
{
    node->state.saved.network = *network;
    tk_radio_restart(&node->radio);
    return save(node);
}

static const char *keys(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    tk_lorawan_settings network = ((tk_node *)self)->state.saved.network;
    if (tk_text_hex(arguments[0], network.dev_eui, 8) != 8 ||
        tk_text_hex(arguments[1], network.join_eui, 8) != 8)
        return "each EUI has 16 hex digits";
    if (tk_text_hex(arguments[2], network.app_key, 16) != 16)
        return "the AppKey has 32 hex digits";
    if (memcmp(network.app_key, network.app_key + 1, 15) == 0)
        return "that AppKey can be guessed; let the network server make one";
    network.has_keys = true;
    return use_network(self, &network);
}

static const char *region(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    tk_lorawan_settings network = ((tk_node *)self)->state.saved.network;
    tk_region chosen;
    uint32_t spreading = TK_DEFAULT_SPREADING;
    if (!tk_region_parse(arguments[0], &chosen))
        return "the regions are IN865, EU868, US915, AU915, AS923-1, AS923-2 and AS923-3";
    if (arguments[1] && (!tk_text_number(arguments[1], tk_regions[chosen].slowest_spreading, &spreading) ||
                         spreading < TK_FASTEST_SPREADING))
        return "the spreading factor goes from 7 to 10, or to 12 in IN865 and EU868";
    network.region = chosen;
    network.spreading = spreading;
    network.has_region = true;
    return use_network(self, &network);
}

/* No downlink can change this: only who stands there can judge whom a siren would drive elephants towards. */
static const char *set_siren(tk_node *node, const char *text)
{
    enum { LONGEST_S = 120 };
    uint32_t seconds;
    if (!tk_text_number(text, LONGEST_S, &seconds))
        return "it goes from 1 to 120 seconds; 0 is off";
    node->state.saved.siren_s = seconds;
    return save(node);
}

static const char *battery(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    enum { LEAST_MAH = 100, MOST_MAH = 500000 };
    tk_node *node = self;
    tk_chemistry chemistry;
    uint32_t usable_mah;
    if (!tk_chemistry_parse(arguments[0], &chemistry))
        return "the chemistries are Li-ion, LiFePO4 and Li-SOCl2";
    if (!tk_text_number(arguments[1], MOST_MAH, &usable_mah) || usable_mah < LEAST_MAH)
        return "give the usable charge of all cells together, from 100 to 500000 mAh";
    if (arguments[2] && !tk_text_same(arguments[2], "SOLAR"))
        return "the last word can only be SOLAR";
    if (arguments[2] && !tk_cells[chemistry].rechargeable)
        return "these cells must never be charged";
    tk_battery_fit(&node->battery, chemistry, usable_mah, arguments[2] != NULL);
    node->watch.rest_until_s = node->radio.reporter.condition_s = 0;
    return save(node);
}

static const char *set(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    static const struct {
        const char *name, *range;
        uint8_t change;
        uint32_t most;
    } settings[] = {
        {"THRESHOLD", "it goes from 1 to 996; 0 is the model's own", TK_SET_THRESHOLD, UINT16_MAX},
        {"FRAMES", "it goes from 1 to 5", TK_SET_FRAMES, UINT8_MAX},
        {"HOLDOFF", "it goes from 30 to 21600 seconds", TK_SET_HOLDOFF, UINT16_MAX},
        {"STATUS", "it goes from 60 to 10080 minutes", TK_SET_STATUS_INTERVAL, UINT16_MAX},
        {"FAIRUSE", "it is 0 or 1", TK_SET_FAIR_USE, 1},
        {"PICTURE", "it goes from 0 to 336 bytes, in steps of 48", TK_SET_PICTURE, UINT16_MAX},
        {"TIMER", "it goes from 0 to 30 minutes, in steps of 2", TK_SET_TIMER, UINT8_MAX},
    };
    tk_node *node = self;
    if (tk_text_same(arguments[0], "SIREN"))
        return set_siren(node, arguments[1]);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (!tk_text_same(arguments[0], settings[i].name))
            continue;
        uint32_t value;
        if (!tk_text_number(arguments[1], settings[i].most, &value) ||
            !tk_state_change(
                &node->state,
                &(tk_downlink){0, settings[i].change, {value, value, value, value, value, value, value}}))
            return settings[i].range;
        return save(node);
    }
    return "the settings are THRESHOLD, FRAMES, HOLDOFF, STATUS, FAIRUSE, PICTURE, TIMER and SIREN";
}

static void tell_network(const tk_node *node, const tk_reply *reply)
{
    static const char *const phases[] = {"stopped", "not joined", "joining", "joined", "sending"};
    const tk_lorawan_settings *network = &node->state.saved.network;
    tk_line line = {0};
    tk_line_add(&line, network->has_keys ? "DevEUI " : "no keys");
    tk_line_add_hex(&line, network->dev_eui, network->has_keys ? sizeof network->dev_eui : 0);
    tk_line_add(&line, ", %s SF%d, modem %s",
                network->has_region ? tk_regions[network->region].name : "no region,", network->spreading,
                phases[node->radio.phase]);
    reply->line(reply->context, &line);
    tk_spending spent = tk_airtime_last_day(&node->state.saved.airtime);
    tk_say(reply, "last day: airtime %u ms, downlinks %u", (unsigned)spent.airtime_ms,
           (unsigned)spent.downlinks);
}

static void tell_cells(const tk_node *node, const tk_reply *reply)
{
    tk_condition condition;
    tk_battery_report(&node->battery, &condition);
    tk_line line = {0};
    tk_line_add(&line, "cells %s%s", tk_chemistry_name(condition.chemistry),
                node->state.saved.pack.has_panel ? " with a panel" : "");
    if (condition.charge_percent != TK_CHARGE_UNKNOWN)
        tk_line_add(&line, ", %d percent left", condition.charge_percent);
    if (condition.days_left != TK_DAYS_UNKNOWN)
        tk_line_add(&line, ", for %d days", condition.days_left);
    reply->line(reply->context, &line);
}

static const char *status(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments;
    const tk_node *node = self;
    const tk_board *board = node->parts.board;
    const tk_saved *saved = &node->state.saved;
    tk_say(reply, "clock %u", (unsigned)tk_state_now(&node->state));
    tell_network(node, reply);
    tk_say(reply, "threshold %d, frames %d, holdoff %d s, status %d min", saved->threshold_permille,
           saved->frames, saved->holdoff_s, saved->status_minutes);
    tk_say(reply, "fair use %d, picture %d bytes, timer %d min, siren %d s", (int)saved->airtime.fair_use,
           saved->picture_bytes, saved->timer_minutes, saved->siren_s);
    tell_cells(node, reply);
    tk_say(reply, "battery %d mV, %d C, last reset: %s", board->battery_mv(board->context),
           board->temperature_c(board->context), tk_reset_reason_name(board->reset_reason));
    tk_say(reply, "triggers %d, elephants %d, people %d; alerts waiting %d, given up %d", saved->triggers,
           saved->elephants, saved->people, saved->queued, saved->alerts_lost);
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
        if ((saved->faults | saved->conditions) >> bit & 1)
            tk_say(reply, "fault: %s", tk_fault_name(bit));
    return NULL;
}

static const char *walk(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments, (void)reply;
    tk_installer_start_walk_test(self);
    return NULL;
}

static const char *link(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments, (void)reply;
    const tk_saved *saved = &((tk_node *)self)->state.saved;
    if (!saved->network.has_keys || !saved->network.has_region)
        return "it needs KEYS and REGION first";
    enum { LONGEST_WAIT_S = 120 };
    if (tk_airtime_ready_s(&saved->airtime, TK_RANK_FOLLOW_UP,
                           tk_airtime_ms(saved->network.spreading, TK_MESSAGE_MAX_BYTES)) >
        tk_state_now(&((tk_node *)self)->state) + LONGEST_WAIT_S)
        return "the rest of the airtime is kept for elephants; try later";
    tk_installer_start_link_test(self);
    return NULL;
}

static const char *selftest(void *self, char *const *arguments, const tk_reply *reply)
{
    uint32_t wait_s = TK_SELFTEST_USUAL_WAIT_S;
    if (arguments[0] && !tk_text_number(arguments[0], TK_SELFTEST_MOST_WAIT_S, &wait_s))
        return "it waits 0 to 60 seconds for the PIR";
    tk_selftest(self, wait_s, reply);
    return NULL;
}

static const char *help(void *self, char *const *arguments, const tk_reply *reply);

static const tk_shell_command commands[] = {
    {"KEYS", "DevEUI JoinEUI AppKey", "set the LoRaWAN identity", 3, 3, keys},
    {"REGION", "name [spreading factor]", "set the radio's region", 1, 2, region},
    {"SET", "THRESHOLD|FRAMES|HOLDOFF|STATUS|FAIRUSE|PICTURE|TIMER|SIREN value", "change a setting", 2, 2,
     set},
    {"BATTERY", "Li-ion|LiFePO4|Li-SOCl2 mAh [SOLAR]", "say that full cells have been fitted", 2, 3, battery},
    {"STATUS", "", "show settings, counts and faults", 0, 0, status},
    {"WALK", "", "for ten minutes, show what the PIR and the camera see", 0, 0, walk},
    {"LINK", "", "test whether the network hears the node", 0, 0, link},
    {"SELFTEST", "[seconds for the PIR]", "go through every wire and part", 0, 1, selftest},
    {"HELP", "", NULL, 0, 0, help},
    {0},
};

static const char *help(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)self, (void)arguments;
    tk_shell_help(commands, reply);
    tk_shell_help(tk_vision_commands, reply);
    tk_shell_help(tk_update_commands, reply);
    return NULL;
}

const char *tk_node_run_command(void *self, char *text, const tk_reply *reply)
{
    tk_node *node = self;
    if (tk_shell_find(tk_update_commands, text))
        return tk_shell_run(tk_update_commands, &node->update, text, reply);
    const tk_shell_command *passed_on = tk_shell_find(tk_vision_commands, text);
    if (!passed_on || !passed_on->help)
        return tk_shell_run(commands, self, text, reply);
    const char *reason = "the second chip does not start";
    if (tk_vision_link_open(&node->vision_link, false) == TK_VISION_LINK_OK)
        tk_vision_link_command(&node->vision_link, text, reply, &reason);
    tk_vision_link_close(&node->vision_link);
    return reason;
}
