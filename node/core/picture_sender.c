#include "node/core/picture_sender.h"

#include <string.h>

enum {
    LIFETIME_S = 20 * 60,
    REPEAT_S = 10,
    MOST_TRIES = 4, /* then it has most likely arrived, and only the acknowledgements have not */
    MOST_UNANSWERED = 3 * MOST_TRIES,
};

bool tk_picture_sender_is_busy(const tk_picture_sender *sender, uint32_t now_s)
{
    return sender->sent < sender->size && sender->unanswered < MOST_UNANSWERED &&
           now_s - sender->taken_s < LIFETIME_S;
}

void tk_picture_sender_offer(const tk_picture_sender *sender, size_t room, tk_choice *choice)
{
    size_t size = room < TK_MESSAGE_MAX_BYTES ? TK_MESSAGE_MAX_BYTES : room; /* the modem then makes room */
    size = size < TK_UPLINK_MAX_BYTES ? (size - TK_PICTURE_HEADER_BYTES) / 2 * 2 : TK_PICTURE_PACKET_BYTES;
    size_t left = (size_t)(sender->size - sender->sent);
    /* With fair use the downlinks are kept for alerts. */
    tk_uplink_job job = {
        {TK_UPLINK_PICTURE, .picture = {(uint8_t)sender->visit, sender->sent, size < left ? size : left}},
        TK_RANK_PICTURE,
        !choice->saved->airtime.fair_use};
    memcpy(job.uplink.picture.bytes, sender->stream + sender->sent, job.uplink.picture.size);
    tk_choice_offer(choice, &job, sender->due_s);
}

void tk_picture_sender_sent(tk_picture_sender *sender, const tk_state *state, const tk_uplink_job *job,
                            bool acknowledged)
{
    const tk_picture_packet *packet = &job->uplink.picture;
    if (packet->visit != (uint8_t)sender->visit || packet->offset != sender->sent) /* a new visit has begun */
        return;
    bool missed = job->confirmed && !acknowledged;
    sender->unanswered = missed ? sender->unanswered + 1 : 0;
    sender->due_s = missed ? tk_state_retry_s(state, REPEAT_S, 0, REPEAT_S) : 0;
    if (!missed || ++sender->tries == MOST_TRIES) {
        sender->sent += packet->size;
        sender->tries = 0;
        if (4 * (sender->size - sender->sent) < packet->size) /* not worth a frame's overhead */
            sender->size = sender->sent;
    }
}
