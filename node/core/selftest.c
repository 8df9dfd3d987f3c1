#include "node/core/selftest.h"

#include "node/core/findings.h"

enum { LEAST_WIRED_MV = 2500, MOST_CELL_MV = 4400, SIREN_MS = 300 };

static bool floats(const tk_board *board, tk_pin pin)
{
    return board->floats && board->floats(board->context, pin);
}

static void test_board(tk_node *node, const tk_reply *reply)
{
    const tk_board *board = node->parts.board;
    tk_board_blink(board, 3);
    tk_say(reply, "NOTE board: LED 1 has flashed three times; %d C; last reset: %s",
           board->temperature_c(board->context), tk_reset_reason_name(board->reset_reason));
    if (tk_board_get(board, TK_PIN_BUTTON))
        tk_report_failure(board, reply, "button", "it is held down", TK_PINS(BUTTON));
    if (tk_state_save(&node->state))
        tk_say(reply, "PASS storage: a record was written and read back");
    else
        tk_say(reply, "FAIL storage: the flash does not keep what is written");
}

static void test_battery(const tk_board *board, const tk_reply *reply)
{
    int millivolts = board->battery_mv(board->context);
    if (millivolts >= LEAST_WIRED_MV && millivolts <= MOST_CELL_MV) {
        tk_say(reply, "PASS battery: %d mV; a meter should agree", millivolts);
        return;
    }
    tk_line problem = {0};
    tk_line_add(&problem, "it reads %d mV, which cells in parallel cannot give", millivolts);
    tk_report_failure(board, reply, "battery", problem.text, TK_PINS(BATTERY));
}

static void test_vision(tk_vision_link *vision_link, const tk_reply *reply)
{
    const tk_board *board = vision_link->board;
    const char *reason = "it does not start";
    bool answers = tk_vision_link_open(vision_link, true) == TK_VISION_LINK_OK &&
                   tk_vision_link_command(vision_link, "SELFTEST", reply, &reason) == TK_VISION_LINK_OK;
    if (!answers) {
        board->serial_open(board->context, TK_SERIAL_LINK, false);
        tk_report_failure(board, reply, "processor", reason,
                          TK_PINS(CAMERA_POWER) | TK_PINS(PROCESSOR_RESET) | TK_PINS(LINK_RX) |
                              TK_PINS(LINK_TX));
    } else if (!vision_link->local) {
        tk_say(reply, "PASS processor: the second chip starts and answers");
    }
    tk_vision_link_close(vision_link);
}

static void test_modem(tk_radio *radio, const tk_reply *reply)
{
    tk_modem *modem = &radio->modem;
    tk_radio_restart(radio);
    radio->driver->identify(modem);
    radio->driver->rest(modem);
    if (modem->problem)
        tk_report_failure(modem->board, reply, "modem", modem->problem, modem->suspects);
    else
        tk_say(reply, "PASS modem: %s, LoRaWAN %s", modem->firmware, modem->lorawan);
}

static void test_siren(const tk_board *board, bool turned_on, const tk_reply *reply)
{
    bool is_loose = floats(board, TK_PIN_SIREN);
    if (!turned_on) {
        tk_say(reply, "NOTE siren: it is turned off, and %s",
               is_loose ? "none is connected" : "was not tried");
    } else if (is_loose) {
        tk_report_failure(board, reply, "siren", "it is turned on, but nothing is connected", TK_PINS(SIREN));
    } else {
        tk_board_set(board, TK_PIN_SIREN, true);
        tk_board_wait(board, TK_MS(SIREN_MS));
        tk_board_set(board, TK_PIN_SIREN, false);
        tk_say(reply, "PASS siren: it was driven for %d ms", SIREN_MS);
    }
}

/* A pulse shows that the wire is whole only if the pin does not float. */
static void test_pir(const tk_board *board, uint32_t wait_s, const tk_reply *reply)
{
    if (floats(board, TK_PIN_PIR)) {
        tk_report_failure(board, reply, "pir", "nothing is connected", TK_PINS(PIR));
        return;
    }
    if (!wait_s) {
        tk_say(reply, "NOTE pir: it is connected, and was not tried");
        return;
    }
    board->take_pulse(board->context, TK_PIN_PIR);
    tk_say(reply, "NOTE pir: keep still for a moment, then wave a hand in front of it; you have %u s",
           (unsigned)wait_s);
    uint64_t deadline_us = tk_board_now(board) + TK_SECONDS(wait_s);
    while (tk_board_now(board) < deadline_us) {
        if (board->take_pulse(board->context, TK_PIN_PIR)) {
            tk_say(reply, "PASS pir: it fired");
            return;
        }
        tk_board_wait(board, TK_MS(50));
    }
    tk_report_failure(board, reply, "pir",
                      tk_board_get(board, TK_PIN_PIR)
                          ? "it stays high; it may need 210 s to settle after power-up"
                          : "it did not fire",
                      TK_PINS(PIR));
}

void tk_selftest(tk_node *node, uint32_t pir_wait_s, const tk_reply *reply)
{
    const tk_board *board = node->parts.board;
    test_board(node, reply);
    test_battery(board, reply);
    test_vision(&node->vision_link, reply);
    board->feed_watchdog(board->context);
    test_modem(&node->radio, reply);
    test_siren(board, node->state.saved.siren_s, reply);
    test_pir(board, pir_wait_s, reply);
    board->feed_watchdog(board->context);
}
