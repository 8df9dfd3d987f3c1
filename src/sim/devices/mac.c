#include "sim/devices/modem.h"

#include <string.h>

void tk_mac_model_join(tk_mac_model *mac, tk_air *air, uint64_t now_us, int spreading, bool audible)
{
    tk_transmission request = {now_us, .is_join = true, .spreading = spreading, .size = TK_JOIN_BYTES};
    mac->outcome = tk_air_transmit(air, audible ? &mac->identity : NULL, request);
    mac->busy = mac->joining = true;
    mac->joined = false;
}

bool tk_mac_model_send(tk_mac_model *mac, tk_air *air, uint64_t now_us, int port, const uint8_t *bytes,
                       size_t size)
{
    int spreading = mac->spreading ? mac->spreading : tk_regions[mac->identity.region].slowest_spreading;
    if (!tk_air_fits(air, spreading, (int)size))
        return false;
    tk_transmission uplink = {now_us + tk_air_wait_us(air, now_us, spreading, (int)size),
                              .confirmed = mac->confirmed, .spreading = spreading, .port = port,
                              .size = size};
    memcpy(uplink.bytes, bytes, size);
    mac->outcome = tk_air_transmit(air, &mac->identity, uplink);
    mac->busy = true;
    mac->joining = false;
    return true;
}
