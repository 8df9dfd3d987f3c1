/* A LoRaWAN modem, which does the joining, the encryption and the receive windows itself. */
#pragma once

#include "common/lorawan.h"
#include "common/text.h"
#include "node/board.h"

/* Stored in flash as it is. */
typedef struct {
    uint8_t dev_eui[8], join_eui[8], app_key[16];
    uint8_t has_keys, has_region;
    uint8_t region;    /* a tk_region */
    uint8_t spreading; /* fixed, so that the node knows its airtime */
} tk_lorawan_settings;

typedef enum {
    TK_MODEM_NOTHING,
    TK_MODEM_BROKEN,   /* start it again */
    TK_MODEM_UNJOINED, /* the join failed, or the session is gone */
    TK_MODEM_JOINED,
    TK_MODEM_HELD,    /* nothing was sent; try later */
    TK_MODEM_FLUSHED, /* pending MAC answers left no room, so they went alone; send again at once */
    TK_MODEM_SENT,    /* but not acknowledged */
    TK_MODEM_ACKNOWLEDGED,
    TK_MODEM_DOWNLINK,
} tk_modem_news;

enum { TK_MODEM_MOST_BYTES = 92 }; /* of an uplink: what one AT command holds */

typedef struct {
    uint8_t port, size; /* a longer downlink is cut, and so never has a valid size */
    uint8_t bytes[TK_MESSAGE_MAX_BYTES + 1];
} tk_modem_downlink;

typedef struct {
    const tk_board *board;
    const tk_lorawan_settings *network;
    tk_line_reader reader; /* for a modem that speaks text */
    bool flushing;         /* the frame on the air is an empty one */

    /* Left by identify() and start(): */
    char firmware[32];
    const char *lorawan; /* the version to register it with */
    const char *problem; /* or NULL */
    tk_pins suspects;    /* the wires that could cause it */
} tk_modem;

typedef struct {
    bool chooses_join_rate; /* so a join may take as long as the region's slowest frame */
    /* Resets it and asks what it is, which needs no keys. It may work in spite of a `problem`. */
    bool (*identify)(tk_modem *modem);
    /* The same, and configures it. */
    bool (*start)(tk_modem *modem);
    /* These begin the job and give TK_MODEM_NOTHING, or say at once how it ended. A join is one request. */
    tk_modem_news (*join)(tk_modem *modem);
    tk_modem_news (*send)(tk_modem *modem, const uint8_t *bytes, size_t size, bool confirmed);
    /* The most that send() can take now. */
    size_t (*room)(tk_modem *modem);
    /* Call this until it gives TK_MODEM_NOTHING. */
    tk_modem_news (*poll)(tk_modem *modem, tk_modem_downlink *downlink);
    /* Nothing more is expected until the next start, join or send. */
    void (*rest)(tk_modem *modem);
    uint16_t node_asleep_microamps; /* of a node that is built with it, for the count of charge */
} tk_modem_driver;

extern const tk_modem_driver tk_modem_e; /* an LR1110 with Semtech's Modem-E firmware, on SPI */
extern const tk_modem_driver tk_rak3172; /* with RUI3, on a serial port */

/* For the drivers: */

static inline bool tk_modem_blame(tk_modem *modem, const char *problem, tk_pins suspects)
{
    modem->problem = problem;
    modem->suspects = suspects;
    return false;
}

static inline size_t tk_modem_regional_room(tk_modem *modem)
{
    int bytes = tk_most_payload(modem->network->region, modem->network->spreading);
    return bytes < TK_MODEM_MOST_BYTES ? (size_t)bytes : TK_MODEM_MOST_BYTES;
}

static inline void tk_modem_pulse_reset(tk_modem *modem)
{
    *modem = (tk_modem){modem->board, modem->network};
    tk_board_set(modem->board, TK_PIN_MODEM_RESET, false);
    tk_board_wait(modem->board, TK_MS(2));
    tk_board_set(modem->board, TK_PIN_MODEM_RESET, true);
}
