#include "sim/devices/modem.h"

#include <string.h>

void tk_mac_model_join(tk_mac_model *mac, tk_air *air, uint64_t now_us, int spreading, bool audible)
{
    tk_transmission request = {now_us, .is_join = true, .spreading = spreading, .size = TK_JOIN_BYTES};
    mac->outcome = tk_air_transmit(air, audible ? &mac->identity : NULL, request);
    mac->busy = mac->joining = true;
    mac->joined = false;
    mac->downlinks = mac->answer_bytes = 0;
}

static int spreading_of(const tk_mac_model *mac)
{
    return mac->spreading ? mac->spreading : tk_regions[mac->identity.region].slowest_spreading;
}

size_t tk_mac_model_room(const tk_mac_model *mac)
{
    return (size_t)(tk_most_payload(mac->identity.region, spreading_of(mac)) - mac->answer_bytes);
}

bool tk_mac_model_send(tk_mac_model *mac, tk_air *air, uint64_t now_us, int port, const uint8_t *bytes,
                       size_t size)
{
    int spreading = spreading_of(mac);
    if (size > tk_mac_model_room(mac))
        return false;
    tk_transmission uplink = {now_us + tk_air_wait_us(air, now_us, spreading, (int)size),
                              .confirmed = mac->confirmed, .spreading = spreading, .port = port,
                              .size = size};
    memcpy(uplink.bytes, bytes, size);
    mac->outcome = tk_air_transmit(air, &mac->identity, uplink);
    bool heard = mac->outcome.answered || mac->outcome.downlink_size;
    mac->answer_bytes = heard && mac->downlinks++ % TK_MAC_COMMAND_PERIOD == 0 ? TK_MAC_ANSWER_BYTES : 0;
    mac->busy = true;
    mac->joining = false;
    return true;
}
