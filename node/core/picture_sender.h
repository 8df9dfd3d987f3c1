/* Sends the latest visit's picture, packet by packet and in order, when nothing else wants the radio. What
 * has not gone after twenty minutes is dropped, which costs only detail. A reset drops it too. */
#pragma once

#include "node/core/choice.h"

/* A zeroed one has nothing to send. */
typedef struct {
    uint16_t visit;
    uint32_t taken_s;
    uint16_t size, sent;
    uint8_t tries, unanswered; /* of this packet, and of all in a row */
    uint32_t due_s;
    uint8_t stream[TK_PICTURE_MAX_BYTES];
} tk_picture_sender;

bool tk_picture_sender_is_busy(const tk_picture_sender *sender, uint32_t now_s);
/* `room` is the largest uplink that the modem takes now. */
void tk_picture_sender_offer(const tk_picture_sender *sender, size_t room, tk_choice *choice);
/* The packet has been on the air. */
void tk_picture_sender_sent(tk_picture_sender *sender, const tk_state *state, const tk_uplink_job *job,
                            bool acknowledged);
