#include "common/message.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_downlink downlink;
    if (tk_downlink_decode(data, size, &downlink) != TK_MESSAGE_OK)
        return 0;
    uint8_t again[TK_MESSAGE_MAX_BYTES];
    size_t length = tk_downlink_encode(&downlink, again);
    assert(memcmp(data + 3, again + 3, length - 3) == 0);
    tk_settings settings = TK_DEFAULT_SETTINGS;
    tk_downlink_apply(&downlink, &settings);
    assert(settings.frames >= 1 && settings.frames <= TK_MAX_FRAMES &&
           settings.threshold_permille <= TK_MAX_THRESHOLD);
    assert(settings.holdoff_s >= TK_MIN_HOLDOFF_S && settings.status_minutes >= TK_MIN_STATUS_MINUTES);
    return 0;
}
