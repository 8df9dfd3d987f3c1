#include "common/message.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_picture_boxes boxes;
    assert(tk_picture_boxes_decode(data, size, &boxes) <= size);
    tk_uplink uplink;
    tk_message_result result = tk_uplink_decode(data, size, &uplink);
    assert(*tk_message_result_text(result));
    if (result != TK_MESSAGE_OK)
        return 0;
    assert(uplink.kind != TK_UPLINK_STATUS || *tk_reset_reason_name(uplink.status.reset_reason));
    uint8_t once[TK_UPLINK_MAX_BYTES], twice[TK_UPLINK_MAX_BYTES];
    size_t length = tk_uplink_encode(&uplink, once);
    result = tk_uplink_decode(once, length, &uplink);
    tk_uplink_encode(&uplink, twice);
    assert(length == size && result == TK_MESSAGE_OK && memcmp(once, twice, size) == 0);
    return 0;
}
