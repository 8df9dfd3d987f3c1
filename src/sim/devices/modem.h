/* The two modems. Each keeps nothing across a reset, which is the worst that the real ones might do. */
#pragma once

#include "common/text.h"
#include "sim/devices/air.h"
#include "sim/devices/wire.h"

typedef enum {
    TK_MODEM_HEALTHY,
    TK_MODEM_DEAD,
    TK_MODEM_NOISY,      /* damaged commands and replies */
    TK_MODEM_FORGETFUL,  /* half of its uplinks end without an event */
    TK_MODEM_RESTARTING, /* half of its uplinks end in a reset */
    TK_MODEM_REFUSING,   /* it is busy, or out of duty cycle, half of the time */
} tk_modem_fault;

/* The LoRaWAN side of either. */
typedef struct {
    tk_air_identity identity;
    int spreading; /* 0: the network's choice */
    bool joined;
    bool busy, joining; /* with `outcome` to come */
    tk_air_outcome outcome;
    bool confirmed;
    int downlinks, answer_bytes; /* since the join; and of MAC answers that must ride on the next uplink */
} tk_mac_model;

/* The network puts MAC commands into a session's first downlink, and then into one in this many. */
enum { TK_MAC_COMMAND_PERIOD = 3, TK_MAC_ANSWER_BYTES = 5 };

static inline bool tk_modem_strikes(tk_air *air, tk_modem_fault fault, tk_modem_fault kind)
{
    return fault == kind && tk_random_chance(&air->bench->random, 0.5f);
}

void tk_mac_model_join(tk_mac_model *mac, tk_air *air, uint64_t now_us, int spreading, bool audible);
/* The most bytes that the next uplink can carry. */
size_t tk_mac_model_room(const tk_mac_model *mac);
/* False if the frame is too long for that. */
bool tk_mac_model_send(tk_mac_model *mac, tk_air *air, uint64_t now_us, int port, const uint8_t *bytes,
                       size_t size);

enum { TK_MODEM_E_FRAME_BYTES = 300, TK_MODEM_E_EVENTS = 8 };

typedef struct {
    tk_air *air;
    tk_modem_fault fault;
    enum { TK_LR1110_MODEM_E, TK_LR1110_OLD_MODEM_E, TK_LR1110_TRANSCEIVER } firmware;
    bool hides_answers; /* GetNextTxMaxPayload leaves pending MAC answers out, as one of Semtech's texts says
                         */
    bool in_reset, selected;
    struct {
        enum {
            TK_MODEM_E_BOOTING,
            TK_MODEM_E_ASLEEP,
            TK_MODEM_E_WAKING,
            TK_MODEM_E_LISTENING,
            TK_MODEM_E_WORKING,
            TK_MODEM_E_REPLYING,
            TK_MODEM_E_SETTLING
        } phase;
        uint64_t phase_end_us, rejoin_us;
        bool frame_is_valid;
        size_t frame_size, frame_at;
        uint8_t frame[TK_MODEM_E_FRAME_BYTES];
        unsigned board_settings; /* of those without which the radio is mute */
        bool own_uplinks_off;
        int event_count;
        struct {
            uint8_t size, bytes[6 + TK_AIR_MOST_BYTES];
        } events[TK_MODEM_E_EVENTS];
        tk_mac_model mac;
    } live;
} tk_modem_e_model;

void tk_modem_e_model_reset(tk_modem_e_model *modem, uint64_t now_us, bool held);
void tk_modem_e_model_select(tk_modem_e_model *modem, uint64_t now_us, bool selected);
uint8_t tk_modem_e_model_exchange(tk_modem_e_model *modem, uint8_t byte);
bool tk_modem_e_model_busy(tk_modem_e_model *modem, uint64_t now_us);
bool tk_modem_e_model_event(tk_modem_e_model *modem, uint64_t now_us);
/* When EVENT may next rise. */
uint64_t tk_modem_e_model_next(const tk_modem_e_model *modem);

/* Between the transport and the commands. Gives the reply's size: its code and its data. */
size_t tk_modem_e_model_run(tk_modem_e_model *modem, uint64_t now_us, const uint8_t *command, size_t size,
                            uint8_t *reply);
void tk_modem_e_model_raise(tk_modem_e_model *modem, uint8_t type, const uint8_t *data, size_t size);
void tk_modem_e_model_work(tk_modem_e_model *modem, uint64_t now_us);

typedef struct {
    tk_air *air;
    tk_wire *out;
    tk_modem_fault fault;
    const char *version; /* NULL: a recent RUI3 */
    bool before_rui3;    /* it speaks 9600 baud */
    bool in_reset, in_lorawan_mode;
    int starts;
    struct {
        uint64_t boot_us; /* TK_NEVER once it has booted */
        tk_line_reader reader;
        uint64_t heard_us; /* its last byte */
        bool otaa, fixed_rate, sleeps;
        uint32_t rate, retries;
        tk_mac_model mac;
    } live;
} tk_rak3172_model;

void tk_rak3172_model_reset(tk_rak3172_model *modem, uint64_t now_us, bool held);
void tk_rak3172_model_receive(tk_rak3172_model *modem, uint64_t now_us, int byte);
/* Says what is due by now, and gives the time of the next thing. */
uint64_t tk_rak3172_model_work(tk_rak3172_model *modem, uint64_t now_us);
