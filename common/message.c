#include "common/message.h"

#include "common/bytes.h"

enum { DOWNLINK_KIND = 8, DOWNLINK_BYTES = 10, SETTINGS_AT = 3, BATTERY_STEP_MV = 20 };

static const uint8_t uplink_bytes[] = {
    [TK_UPLINK_ALERT] = 11, [TK_UPLINK_STATUS] = 11, [TK_UPLINK_RECEIPT] = 10, [TK_UPLINK_LINK_TEST] = 2};

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

static void put_settings(uint8_t *bytes, const tk_settings *settings)
{
    tk_big_endian_put(bytes, 2, settings->threshold_permille);
    bytes[2] = settings->frames;
    tk_big_endian_put(bytes + 3, 2, settings->holdoff_s);
    tk_big_endian_put(bytes + 5, 2, settings->status_minutes);
}

static tk_settings get_settings(const uint8_t *bytes)
{
    return (tk_settings){.threshold_permille = tk_big_endian_get(bytes, 2),
                         .frames = bytes[2],
                         .holdoff_s = tk_big_endian_get(bytes + 3, 2),
                         .status_minutes = tk_big_endian_get(bytes + 5, 2)};
}

static void put_alert(uint8_t *bytes, const tk_alert *alert)
{
    tk_big_endian_put(bytes + 1, 2, alert->sequence);
    bytes[3] = alert->confidence;
    bytes[4] = alert->votes << 4 | alert->frames;
    tk_big_endian_put(bytes + 5, 3, at_most(alert->age_s, TK_MAX_AGE_S));
    bytes[8] = alert->sightings;
    bytes[9] = alert->alerts_lost;
    bytes[10] = alert->age_is_minimum || alert->age_s > TK_MAX_AGE_S;
}

static tk_alert get_alert(const uint8_t *bytes)
{
    return (tk_alert){.sequence = tk_big_endian_get(bytes + 1, 2),
                      .confidence = bytes[3],
                      .votes = bytes[4] >> 4,
                      .frames = bytes[4] & 15,
                      .age_s = tk_big_endian_get(bytes + 5, 3),
                      .sightings = bytes[8],
                      .alerts_lost = bytes[9],
                      .age_is_minimum = bytes[10] & 1};
}

static void put_status(uint8_t *bytes, const tk_status *status)
{
    bytes[1] = at_most((status->battery_mv + BATTERY_STEP_MV / 2) / BATTERY_STEP_MV, UINT8_MAX);
    bytes[2] = (uint8_t)status->temperature_c;
    bytes[3] = status->faults;
    tk_big_endian_put(bytes + 4, 2, status->reset_reason << 12 | at_most(status->triggers, TK_MAX_TRIGGERS));
    bytes[6] = status->elephants;
    bytes[7] = status->people;
    bytes[8] = status->alerts_lost;
    tk_big_endian_put(bytes + 9, 2, status->model);
}

static tk_status get_status(const uint8_t *bytes)
{
    return (tk_status){.battery_mv = bytes[1] * BATTERY_STEP_MV,
                       .temperature_c = (int8_t)bytes[2],
                       .faults = bytes[3],
                       .reset_reason = at_most(bytes[4] >> 4, TK_RESET_OTHER),
                       .triggers = tk_big_endian_get(bytes + 4, 2) & TK_MAX_TRIGGERS,
                       .elephants = bytes[6],
                       .people = bytes[7],
                       .alerts_lost = bytes[8],
                       .model = tk_big_endian_get(bytes + 9, 2)};
}

size_t tk_uplink_encode(const tk_uplink *uplink, uint8_t *bytes)
{
    bytes[0] = TK_MESSAGE_VERSION << 4 | uplink->kind;
    switch (uplink->kind) {
    case TK_UPLINK_ALERT: put_alert(bytes, &uplink->alert); break;
    case TK_UPLINK_STATUS: put_status(bytes, &uplink->status); break;
    case TK_UPLINK_RECEIPT:
        bytes[1] = uplink->receipt.request;
        bytes[2] = uplink->receipt.accepted;
        put_settings(bytes + SETTINGS_AT, &uplink->receipt.settings);
        break;
    case TK_UPLINK_LINK_TEST: bytes[1] = uplink->link_test; break;
    }
    return uplink_bytes[uplink->kind];
}

static tk_message_result check_version(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return TK_MESSAGE_BAD_LENGTH;
    return bytes[0] >> 4 == TK_MESSAGE_VERSION ? TK_MESSAGE_OK : TK_MESSAGE_BAD_VERSION;
}

tk_message_result tk_uplink_decode(const uint8_t *bytes, size_t size, tk_uplink *uplink)
{
    tk_message_result result = check_version(bytes, size);
    if (result != TK_MESSAGE_OK)
        return result;
    int kind = bytes[0] & 15;
    if (kind < TK_UPLINK_ALERT || kind > TK_UPLINK_LINK_TEST)
        return TK_MESSAGE_BAD_KIND;
    if (size != uplink_bytes[kind])
        return TK_MESSAGE_BAD_LENGTH;

    *uplink = (tk_uplink){.kind = kind};
    bool valid = true;
    switch (uplink->kind) {
    case TK_UPLINK_ALERT:
        uplink->alert = get_alert(bytes);
        valid = uplink->alert.votes <= uplink->alert.frames && uplink->alert.sightings > 0;
        break;
    case TK_UPLINK_STATUS: uplink->status = get_status(bytes); break;
    case TK_UPLINK_RECEIPT:
        uplink->receipt = (tk_receipt){bytes[1], bytes[2] == 1, get_settings(bytes + SETTINGS_AT)};
        valid = bytes[2] <= 1;
        break;
    case TK_UPLINK_LINK_TEST: uplink->link_test = bytes[1]; break;
    }
    return valid ? TK_MESSAGE_OK : TK_MESSAGE_BAD_VALUE;
}

size_t tk_downlink_encode(const tk_downlink *downlink, uint8_t *bytes)
{
    bytes[0] = TK_MESSAGE_VERSION << 4 | DOWNLINK_KIND;
    bytes[1] = downlink->request;
    bytes[2] = downlink->changes;
    put_settings(bytes + SETTINGS_AT, &downlink->settings);
    return DOWNLINK_BYTES;
}

tk_message_result tk_downlink_decode(const uint8_t *bytes, size_t size, tk_downlink *downlink)
{
    tk_message_result result = check_version(bytes, size);
    if (result != TK_MESSAGE_OK)
        return result;
    if ((bytes[0] & 15) != DOWNLINK_KIND)
        return TK_MESSAGE_BAD_KIND;
    if (size != DOWNLINK_BYTES)
        return TK_MESSAGE_BAD_LENGTH;
    *downlink = (tk_downlink){bytes[1], bytes[2], get_settings(bytes + SETTINGS_AT)};
    return TK_MESSAGE_OK;
}

static bool settings_valid(const tk_settings *settings)
{
    return settings->threshold_permille <= 1000 && settings->frames >= 1 &&
           settings->frames <= TK_MAX_FRAMES && settings->holdoff_s >= TK_MIN_HOLDOFF_S &&
           settings->holdoff_s <= TK_MAX_HOLDOFF_S && settings->status_minutes >= TK_MIN_STATUS_MINUTES &&
           settings->status_minutes <= TK_MAX_STATUS_MINUTES;
}

bool tk_downlink_apply(const tk_downlink *downlink, tk_settings *settings)
{
    tk_settings changed = *settings;
    if (downlink->changes & TK_SET_THRESHOLD)
        changed.threshold_permille = downlink->settings.threshold_permille;
    if (downlink->changes & TK_SET_FRAMES)
        changed.frames = downlink->settings.frames;
    if (downlink->changes & TK_SET_HOLDOFF)
        changed.holdoff_s = downlink->settings.holdoff_s;
    if (downlink->changes & TK_SET_STATUS_INTERVAL)
        changed.status_minutes = downlink->settings.status_minutes;
    if (downlink->changes >= 2 * TK_SET_STATUS_INTERVAL || !settings_valid(&changed))
        return false;
    *settings = changed;
    return true;
}

const char *tk_message_result_text(tk_message_result result)
{
    static const char *const texts[] = {"ok", "wrong length", "unknown format version",
                                        "unknown kind of message", "impossible value"};
    return texts[result];
}

const char *tk_fault_name(int bit)
{
    static const char *const names[TK_FAULT_COUNT] = {"camera", "modem",   "processor", "storage",
                                                      "pir",    "battery", "airtime",   "coverage"};
    return names[bit];
}

const char *tk_reset_reason_name(tk_reset_reason reason)
{
    static const char *const names[] = {"power", "pin", "watchdog", "requested", "crash", "other"};
    return names[reason];
}
