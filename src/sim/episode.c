#include "sim/episode.h"

#include "base/numbers.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { BLINDS = 1, CUTS = 2, INSTANT = 4 };

typedef struct {
    tk_sim_fault fault;
    int variety;
    const char *text;
    int effects;
} variety_row;

static const variety_row varieties[] = {
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_SILENT, "the camera does not answer", BLINDS},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_ZEROS, "the camera sends only zeros", BLINDS},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_FROZEN, "the camera is frozen", BLINDS},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_BLANK, "the camera's frames are blank", BLINDS},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_NOISY, "the camera's packets are damaged"},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_OUT_OF_STEP, "the camera starts out of step"},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_CORRECTING, "the camera's shutter closes late"},
    {TK_SIM_FAULT_CAMERA, TK_CAMERA_FROSTY, "frost has locked the camera's shutter"},
    {TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, "the modem is dead", CUTS},
    {TK_SIM_FAULT_MODEM, TK_MODEM_NOISY, "the modem's replies are damaged"},
    {TK_SIM_FAULT_MODEM, TK_MODEM_FORGETFUL, "the modem loses events"},
    {TK_SIM_FAULT_MODEM, TK_MODEM_RESTARTING, "the modem keeps restarting"},
    {TK_SIM_FAULT_MODEM, TK_MODEM_REFUSING, "the modem refuses half of the uplinks"},
    {TK_SIM_FAULT_UART, TK_UART_NOISY, "a serial line is noisy"},
    {TK_SIM_FAULT_UART, TK_UART_CUT, "a serial line is cut"},
    {TK_SIM_FAULT_COVERAGE, TK_COVERAGE_LOSSY, "40% of the radio frames are lost"},
    {TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE, "the antenna is broken", CUTS},
    {TK_SIM_FAULT_COVERAGE, TK_COVERAGE_SESSION_FORGOTTEN, "the server forgets the node's session", INSTANT},
    {TK_SIM_FAULT_PIR, TK_PIR_STUCK, "the PIR is stuck high"},
    {TK_SIM_FAULT_PIR, TK_PIR_DEAD, "the PIR is dead"},
    {TK_SIM_FAULT_PIR, TK_PIR_WINDY, "wind keeps the PIR busy"},
    {TK_SIM_FAULT_POWER, TK_POWER_CUT, "the node loses power for a moment", INSTANT},
    {TK_SIM_FAULT_POWER, TK_POWER_CUT_IN_WRITE, "the node loses power while it writes its flash", INSTANT},
    {TK_SIM_FAULT_POWER, TK_POWER_OUT, "the node has no power", BLINDS | CUTS},
    {TK_SIM_FAULT_FLASH, 0, "the flash is worn out"},
    {TK_SIM_FAULT_VIEW, TK_VIEW_FIRE, "a fire is in view"},
    {TK_SIM_FAULT_VIEW, TK_VIEW_LAMP, "a lamp is in view"},
    {TK_SIM_FAULT_VIEW, TK_VIEW_DEAD_PIXEL, "a pixel is dead"},
    {TK_SIM_FAULT_VIEW, TK_VIEW_COLD_SKY, "cold sky is in view"},
    {TK_SIM_FAULT_GATEWAY, TK_GATEWAY_DEAD, "the gateway is dead", CUTS},
    {TK_SIM_FAULT_GATEWAY, TK_GATEWAY_WRONG_CLOCK, "the gateway's clock is wrong"},
    {TK_SIM_FAULT_SERVER, TK_SERVER_DOWN, "the network server is down", CUTS},
    {TK_SIM_FAULT_SERVER, TK_SERVER_OUT_OF_REACH, "the station cannot reach the network server", CUTS},
    {TK_SIM_FAULT_SERVER, TK_SERVER_FORGETS, "the network server forgets every session", INSTANT},
    {TK_SIM_FAULT_SERVER, TK_SERVER_WRONG_CLOCK, "the network server's clock is wrong"},
    {TK_SIM_FAULT_STATION, TK_STATION_DOWN, "the station is down", CUTS},
    {TK_SIM_FAULT_STATION, TK_STATION_RESTARTS, "the station restarts", CUTS},
    {TK_SIM_FAULT_CLOCK, TK_CLOCK_STEPPED, "the station's clock has jumped"},
    {TK_SIM_FAULT_CLOCK, TK_CLOCK_WRONG_AT_START, "the station has started with a wrong clock"},
    {TK_SIM_FAULT_SERVICE, TK_SERVICE_HANGS, "the alert service hangs", CUTS},
    {TK_SIM_FAULT_SERVICE, TK_SERVICE_THROTTLES, "the alert service throttles"},
    {TK_SIM_FAULT_SERVICE, TK_SERVICE_UNAVAILABLE, "the alert service is unavailable", CUTS},
    {TK_SIM_FAULT_SERVICE, TK_SERVICE_REFUSES, "the alert service refuses the account", CUTS},
};

static const char *const fault_names[TK_SIM_FAULT_COUNT] = {
    "camera", "modem",   "uart",   "coverage", "pir",   "power",  "flash",
    "view",   "gateway", "server", "station",  "clock", "service"};

static bool mask_of(const char *name, unsigned possible, unsigned *mask)
{
    *mask = 0;
    if (tk_text_same(name, "all"))
        *mask = possible & ~(1u << TK_SIM_FAULT_FLASH);
    if (tk_text_same(name, "radio"))
        *mask = 1u << TK_SIM_FAULT_MODEM | 1u << TK_SIM_FAULT_UART | 1u << TK_SIM_FAULT_COVERAGE;
    for (int fault = 0; fault < TK_SIM_FAULT_COUNT; fault++)
        if (tk_text_same(name, fault_names[fault]))
            *mask = 1u << fault;
    return *mask || tk_text_same(name, "none");
}

bool tk_sim_faults_parse(const char *list, unsigned possible, unsigned *faults, tk_error *error)
{
    *faults = 0;
    while (*(list += strspn(list, ", "))) {
        char name[32];
        int length = (int)strcspn(list, ", ");
        unsigned mask;
        snprintf(name, sizeof name, "%.*s", length, list);
        if (!mask_of(name, possible, &mask)) {
            tk_line names = {0};
            for (int fault = 0; fault < TK_SIM_FAULT_COUNT; fault++)
                tk_line_add(&names, "%s, ", fault_names[fault]);
            return tk_fail(error, "there is no fault \"%s\"; there are %sradio, all and none", name,
                           names.text);
        }
        if (mask & ~possible)
            return tk_fail(error, "the fault \"%s\" needs --site", name);
        *faults |= mask;
        list += length;
    }
    return true;
}

int tk_sim_fault_draw(tk_sim_fault fault, tk_random *random)
{
    int first = 0, count = 0;
    for (int i = 0; i < TK_COUNT(varieties); i++) {
        first += varieties[i].fault < fault;
        count += varieties[i].fault == fault;
    }
    return varieties[first + tk_random_below(random, count)].variety;
}

static const variety_row *row_of(const tk_episode *episode)
{
    const variety_row *row = varieties;
    while (!tk_episode_is(episode, row->fault, row->variety)) {
        row++;
        assert(row < varieties + TK_COUNT(varieties));
    }
    return row;
}

const char *tk_episode_text(const tk_episode *episode)
{
    return row_of(episode)->text;
}

bool tk_episode_is_instant(const tk_episode *episode)
{
    return row_of(episode)->effects & INSTANT;
}

bool tk_episode_blinds(const tk_episode *episode, const tk_sim_setup *hardware)
{
    if (tk_episode_is(episode, TK_SIM_FAULT_UART, TK_UART_CUT))
        return hardware->two_chip;
    return row_of(episode)->effects & BLINDS;
}

bool tk_episode_cuts(const tk_episode *episode, const tk_sim_setup *hardware)
{
    if (tk_episode_is(episode, TK_SIM_FAULT_UART, TK_UART_CUT))
        return hardware->rak3172;
    return row_of(episode)->effects & CUTS;
}
