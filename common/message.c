#include "common/message.h"

#include "common/bytes.h"

#include <string.h>

enum {
    DOWNLINK_CODE = 8,
    OPTIONS_DOWNLINK_CODE = 9,
    CONDITION_CODE = 10,
    OPTIONS_RECEIPT_CODE = 11,
    HEARD_CODE = 12,
    HEARD_BYTES = 3,
    SETTINGS_AT = 3,
    OPTIONS_AT = 10,
    BATTERY_STEP_MV = 20,
    BOX_BYTES = 3,
    PICTURE_WIDTH = 80,
    PICTURE_HEIGHT = 60,
};

/* By the low half of byte 0. A picture packet has at least its bytes. */
static const struct {
    uint8_t kind, bytes;
} uplinks[16] = {
    [TK_UPLINK_ALERT] = {TK_UPLINK_ALERT, 11},
    [TK_UPLINK_STATUS] = {TK_UPLINK_STATUS, 11},
    [TK_UPLINK_RECEIPT] = {TK_UPLINK_RECEIPT, 10},
    [TK_UPLINK_LINK_TEST] = {TK_UPLINK_LINK_TEST, 2},
    [TK_UPLINK_DOUBT] = {TK_UPLINK_DOUBT, 11},
    [TK_UPLINK_VISIT_END] = {TK_UPLINK_VISIT_END, 11},
    [TK_UPLINK_PICTURE] = {TK_UPLINK_PICTURE, TK_PICTURE_HEADER_BYTES + 1},
    [CONDITION_CODE] = {TK_UPLINK_CONDITION, 9},
    [OPTIONS_RECEIPT_CODE] = {TK_UPLINK_RECEIPT, 11},
};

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

static uint8_t options_byte(const tk_settings *settings)
{
    return settings->timer_minutes / 2 << 4 | settings->picture_bytes / TK_PICTURE_PACKET_BYTES << 1 |
           settings->fair_use;
}

static void get_options(uint8_t byte, tk_settings *settings)
{
    settings->fair_use = byte & 1;
    settings->picture_bytes = (byte >> 1 & 7) * TK_PICTURE_PACKET_BYTES;
    settings->timer_minutes = (byte >> 4) * 2;
}

static void put_alert(uint8_t *bytes, const tk_alert *alert)
{
    tk_big_endian_put(bytes + 1, 2, alert->sequence);
    bytes[3] = alert->confidence;
    bytes[4] = alert->votes << 4 | alert->frames;
    tk_big_endian_put(bytes + 5, 3, at_most(alert->age_s, TK_MAX_AGE_S));
    bytes[8] = alert->sightings;
    bytes[9] = alert->alerts_lost;
    bytes[10] = at_most(alert->count, TK_MAX_COUNT) << 5 | alert->direction << 2 | alert->reports_end << 1 |
                (alert->age_is_minimum || alert->age_s > TK_MAX_AGE_S);
}

static tk_alert get_alert(const uint8_t *bytes)
{
    int direction = bytes[10] >> 2 & 7;
    return (tk_alert){.sequence = tk_big_endian_get(bytes + 1, 2),
                      .confidence = bytes[3],
                      .votes = bytes[4] >> 4,
                      .frames = bytes[4] & 15,
                      .age_s = tk_big_endian_get(bytes + 5, 3),
                      .sightings = bytes[8],
                      .alerts_lost = bytes[9],
                      .age_is_minimum = bytes[10] & 1,
                      .reports_end = bytes[10] >> 1 & 1,
                      .count = bytes[10] >> 5,
                      .direction = direction < TK_DIRECTION_COUNT ? direction : TK_DIRECTION_UNKNOWN};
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

static void put_visit_end(uint8_t *bytes, const tk_visit_end *end)
{
    tk_big_endian_put(bytes + 1, 2, end->sequence);
    bytes[3] = end->empty_looks;
    tk_big_endian_put(bytes + 4, 3, at_most(end->sighting_age_s, TK_MAX_AGE_S));
    tk_big_endian_put(bytes + 7, 3, at_most(end->look_age_s, TK_MAX_AGE_S));
    bytes[10] = end->age_is_minimum || end->sighting_age_s > TK_MAX_AGE_S;
}

static tk_visit_end get_visit_end(const uint8_t *bytes)
{
    return (tk_visit_end){.sequence = tk_big_endian_get(bytes + 1, 2),
                          .empty_looks = bytes[3],
                          .sighting_age_s = tk_big_endian_get(bytes + 4, 3),
                          .look_age_s = tk_big_endian_get(bytes + 7, 3),
                          .age_is_minimum = bytes[10] & 1};
}

static void put_condition(uint8_t *bytes, const tk_condition *condition)
{
    bytes[1] = condition->faults >> 8;
    bytes[2] = condition->chemistry;
    bytes[3] = condition->charge_percent;
    tk_big_endian_put(bytes + 4, 2, condition->days_left);
    tk_big_endian_put(bytes + 6, 2, condition->settings.status_minutes);
    bytes[8] = options_byte(&condition->settings);
}

static tk_condition get_condition(const uint8_t *bytes)
{
    tk_condition condition = {.faults = bytes[1] << 8,
                              .chemistry = at_most(bytes[2], TK_CHEMISTRY_OTHER),
                              .charge_percent = bytes[3] <= 100 ? bytes[3] : TK_CHARGE_UNKNOWN,
                              .days_left = tk_big_endian_get(bytes + 4, 2),
                              .settings.status_minutes = tk_big_endian_get(bytes + 6, 2)};
    get_options(bytes[8], &condition.settings);
    return condition;
}

size_t tk_picture_boxes_encode(const tk_picture_boxes *boxes, uint8_t *stream)
{
    stream[0] = boxes->count;
    for (int i = 0; i < boxes->count; i++)
        tk_big_endian_put(stream + 1 + i * BOX_BYTES, BOX_BYTES,
                          boxes->at[i].x0 / 2 << 18 | boxes->at[i].y0 << 12 | (boxes->at[i].x1 + 1) / 2 << 6 |
                              boxes->at[i].y1);
    return 1 + (size_t)boxes->count * BOX_BYTES;
}

size_t tk_picture_boxes_decode(const uint8_t *stream, size_t size, tk_picture_boxes *boxes)
{
    if (size == 0 || stream[0] > TK_PICTURE_MAX_BOXES || size < 1 + (size_t)stream[0] * BOX_BYTES)
        return 0;
    *boxes = (tk_picture_boxes){stream[0]};
    for (int i = 0; i < boxes->count; i++) {
        uint32_t bits = tk_big_endian_get(stream + 1 + i * BOX_BYTES, BOX_BYTES);
        boxes->at[i].x0 = (bits >> 18) * 2;
        boxes->at[i].y0 = bits >> 12 & 63;
        boxes->at[i].x1 = (bits >> 6 & 63) * 2;
        boxes->at[i].y1 = bits & 63;
        if (boxes->at[i].x0 > boxes->at[i].x1 || boxes->at[i].x1 > PICTURE_WIDTH ||
            boxes->at[i].y0 > boxes->at[i].y1 || boxes->at[i].y1 > PICTURE_HEIGHT)
            return 0;
    }
    return 1 + (size_t)boxes->count * BOX_BYTES;
}

size_t tk_uplink_encode(const tk_uplink *uplink, uint8_t *bytes)
{
    int code = uplink->kind;
    switch (uplink->kind) {
    case TK_UPLINK_ALERT: put_alert(bytes, &uplink->alert); break;
    case TK_UPLINK_STATUS: put_status(bytes, &uplink->status); break;
    case TK_UPLINK_RECEIPT:
        bytes[1] = uplink->receipt.request;
        bytes[2] = uplink->receipt.accepted;
        put_settings(bytes + SETTINGS_AT, &uplink->receipt.settings);
        if (uplink->receipt.has_options) {
            code = OPTIONS_RECEIPT_CODE;
            bytes[OPTIONS_AT] = options_byte(&uplink->receipt.settings);
        }
        break;
    case TK_UPLINK_LINK_TEST: bytes[1] = uplink->link_test; break;
    case TK_UPLINK_DOUBT:
        put_alert(bytes, &uplink->alert);
        bytes[9] = uplink->alert.doubt;
        break;
    case TK_UPLINK_VISIT_END: put_visit_end(bytes, &uplink->visit_end); break;
    case TK_UPLINK_PICTURE:
        bytes[1] = uplink->picture.visit;
        bytes[2] = uplink->picture.offset / 2;
        memcpy(bytes + TK_PICTURE_HEADER_BYTES, uplink->picture.bytes, uplink->picture.size);
        break;
    case TK_UPLINK_CONDITION:
        code = CONDITION_CODE;
        put_condition(bytes, &uplink->condition);
        break;
    }
    bytes[0] = TK_MESSAGE_VERSION << 4 | code;
    return code == TK_UPLINK_PICTURE ? TK_PICTURE_HEADER_BYTES + uplink->picture.size : uplinks[code].bytes;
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
    int code = bytes[0] & 15;
    if (!uplinks[code].kind)
        return TK_MESSAGE_BAD_KIND;
    if (size < uplinks[code].bytes ||
        size > (code == TK_UPLINK_PICTURE ? TK_UPLINK_MAX_BYTES : uplinks[code].bytes))
        return TK_MESSAGE_BAD_LENGTH;

    *uplink = (tk_uplink){.kind = uplinks[code].kind};
    bool valid = true;
    switch (uplink->kind) {
    case TK_UPLINK_ALERT:
    case TK_UPLINK_DOUBT:
        uplink->alert = get_alert(bytes);
        if (uplink->kind == TK_UPLINK_DOUBT) {
            uplink->alert.alerts_lost = 0;
            uplink->alert.doubt = bytes[9] && bytes[9] < TK_DOUBT_COUNT ? bytes[9] : TK_DOUBT_UNSURE;
        }
        valid = uplink->alert.votes <= uplink->alert.frames && uplink->alert.sightings > 0;
        break;
    case TK_UPLINK_STATUS: uplink->status = get_status(bytes); break;
    case TK_UPLINK_RECEIPT:
        uplink->receipt = (tk_receipt){bytes[1], bytes[2] == 1, get_settings(bytes + SETTINGS_AT),
                                       code == OPTIONS_RECEIPT_CODE};
        if (uplink->receipt.has_options)
            get_options(bytes[OPTIONS_AT], &uplink->receipt.settings);
        valid = bytes[2] <= 1;
        break;
    case TK_UPLINK_LINK_TEST: uplink->link_test = bytes[1]; break;
    case TK_UPLINK_VISIT_END:
        uplink->visit_end = get_visit_end(bytes);
        valid =
            uplink->visit_end.empty_looks && uplink->visit_end.look_age_s <= uplink->visit_end.sighting_age_s;
        break;
    case TK_UPLINK_PICTURE:
        uplink->picture = (tk_picture_packet){bytes[1], bytes[2] * 2, size - TK_PICTURE_HEADER_BYTES};
        memcpy(uplink->picture.bytes, bytes + TK_PICTURE_HEADER_BYTES, uplink->picture.size);
        valid = uplink->picture.offset + uplink->picture.size <= TK_PICTURE_MAX_BYTES;
        break;
    case TK_UPLINK_CONDITION: uplink->condition = get_condition(bytes); break;
    }
    return valid ? TK_MESSAGE_OK : TK_MESSAGE_BAD_VALUE;
}

size_t tk_downlink_encode(const tk_downlink *downlink, uint8_t *bytes)
{
    bool has_options = downlink->changes & TK_SET_OPTIONS;
    bytes[0] = TK_MESSAGE_VERSION << 4 | (has_options ? OPTIONS_DOWNLINK_CODE : DOWNLINK_CODE);
    bytes[1] = downlink->request;
    bytes[2] = downlink->changes;
    put_settings(bytes + SETTINGS_AT, &downlink->settings);
    if (has_options)
        bytes[OPTIONS_AT] = options_byte(&downlink->settings);
    return OPTIONS_AT + has_options;
}

tk_message_result tk_downlink_decode(const uint8_t *bytes, size_t size, tk_downlink *downlink)
{
    tk_message_result result = check_version(bytes, size);
    if (result != TK_MESSAGE_OK)
        return result;
    bool has_options = (bytes[0] & 15) == OPTIONS_DOWNLINK_CODE;
    if (!has_options && (bytes[0] & 15) != DOWNLINK_CODE)
        return TK_MESSAGE_BAD_KIND;
    if (size != (size_t)OPTIONS_AT + has_options)
        return TK_MESSAGE_BAD_LENGTH;
    *downlink = (tk_downlink){bytes[1], bytes[2], get_settings(bytes + SETTINGS_AT)};
    if (has_options)
        get_options(bytes[OPTIONS_AT], &downlink->settings);
    else if (downlink->changes & TK_SET_OPTIONS)
        downlink->changes = TK_SET_UNKNOWN;
    return TK_MESSAGE_OK;
}

size_t tk_heard_encode(uint16_t visit, uint8_t *bytes)
{
    bytes[0] = TK_MESSAGE_VERSION << 4 | HEARD_CODE;
    tk_big_endian_put(bytes + 1, 2, visit);
    return HEARD_BYTES;
}

bool tk_heard_decode(const uint8_t *bytes, size_t size, uint16_t *visit)
{
    if (size != HEARD_BYTES || bytes[0] != (TK_MESSAGE_VERSION << 4 | HEARD_CODE))
        return false;
    *visit = tk_big_endian_get(bytes + 1, 2);
    return true;
}

static bool settings_valid(const tk_settings *settings)
{
    return settings->threshold_permille <= TK_MAX_THRESHOLD && settings->frames >= 1 &&
           settings->frames <= TK_MAX_FRAMES && settings->holdoff_s >= TK_MIN_HOLDOFF_S &&
           settings->holdoff_s <= TK_MAX_HOLDOFF_S && settings->status_minutes >= TK_MIN_STATUS_MINUTES &&
           settings->status_minutes <= TK_MAX_STATUS_MINUTES &&
           settings->picture_bytes <= TK_PICTURE_MAX_BYTES &&
           settings->picture_bytes % TK_PICTURE_PACKET_BYTES == 0 &&
           settings->timer_minutes <= TK_MAX_TIMER_MINUTES && settings->timer_minutes % 2 == 0;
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
    if (downlink->changes & TK_SET_FAIR_USE)
        changed.fair_use = downlink->settings.fair_use;
    if (downlink->changes & TK_SET_PICTURE)
        changed.picture_bytes = downlink->settings.picture_bytes;
    if (downlink->changes & TK_SET_TIMER)
        changed.timer_minutes = downlink->settings.timer_minutes;
    if (downlink->changes & TK_SET_UNKNOWN || !settings_valid(&changed))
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

const char *tk_uplink_kind_name(tk_uplink_kind kind)
{
    static const char *const names[] = {"alert", "status",    "receipt", "link_test",
                                        "doubt", "visit_end", "picture", "condition"};
    return names[kind - TK_UPLINK_ALERT];
}

const char *tk_direction_name(tk_direction direction)
{
    static const char *const names[TK_DIRECTION_COUNT] = {"unknown", "left", "right", "nearer", "away"};
    return names[direction];
}

const char *tk_chemistry_name(tk_chemistry chemistry)
{
    static const char *const names[] = {"Li-ion", "LiFePO4", "Li-SOCl2", "other"};
    return names[chemistry];
}

const char *tk_fault_name(int bit)
{
    static const char *const names[TK_FAULT_COUNT] = {"camera",  "modem",   "processor", "storage",
                                                      "pir",     "battery", "airtime",   "coverage",
                                                      "covered", "moved",   "shutter",   "update"};
    return names[bit];
}

const char *tk_reset_reason_name(tk_reset_reason reason)
{
    static const char *const names[] = {"power", "pin", "watchdog", "requested", "crash", "other"};
    return names[reason];
}
