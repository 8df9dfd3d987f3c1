#include "station/core/fields.h"

#include <math.h>

tk_numbers tk_payload_numbers(const void *payload, size_t size)
{
    tk_uplink u;
    if (tk_uplink_decode(payload, size, &u) != TK_MESSAGE_OK)
        return (tk_numbers){0};
    switch (u.kind) {
    case TK_UPLINK_ALERT:
    case TK_UPLINK_DOUBT:
        return (tk_numbers){{{"sequence", u.alert.sequence},
                             {"confidence", round(u.alert.confidence * 1000.0 / 255) / 1000},
                             {"votes", u.alert.votes},
                             {"frames", u.alert.frames},
                             {"age_s", u.alert.age_s},
                             {"age_is_minimum", u.alert.age_is_minimum},
                             {"sightings", u.alert.sightings},
                             {"alerts_lost", u.alert.alerts_lost},
                             {"count", u.alert.count},
                             {"direction", u.alert.direction},
                             {"doubt", u.alert.doubt}}};
    case TK_UPLINK_STATUS:
        return (tk_numbers){{{"battery_mv", u.status.battery_mv},
                             {"temperature_c", u.status.temperature_c},
                             {"faults", u.status.faults},
                             {"reset_reason", u.status.reset_reason},
                             {"triggers", u.status.triggers},
                             {"elephants", u.status.elephants},
                             {"people", u.status.people},
                             {"alerts_lost", u.status.alerts_lost},
                             {"model", u.status.model}}};
    case TK_UPLINK_RECEIPT:
        return (tk_numbers){{{"request", u.receipt.request},
                             {"accepted", u.receipt.accepted},
                             {"threshold_permille", u.receipt.settings.threshold_permille},
                             {"frames", u.receipt.settings.frames},
                             {"holdoff_s", u.receipt.settings.holdoff_s},
                             {"status_minutes", u.receipt.settings.status_minutes}}};
    case TK_UPLINK_LINK_TEST: return (tk_numbers){{{"number", u.link_test}}};
    case TK_UPLINK_VISIT_END:
        return (tk_numbers){{{"sequence", u.visit_end.sequence},
                             {"empty_looks", u.visit_end.empty_looks},
                             {"sighting_age_s", u.visit_end.sighting_age_s},
                             {"look_age_s", u.visit_end.look_age_s}}};
    case TK_UPLINK_PICTURE:
        return (tk_numbers){
            {{"visit", u.picture.visit}, {"offset", u.picture.offset}, {"bytes", u.picture.size}}};
    case TK_UPLINK_CONDITION:
        return (tk_numbers){{{"faults", u.condition.faults},
                             {"chemistry", u.condition.chemistry},
                             {"charge_percent", u.condition.charge_percent},
                             {"days_left", u.condition.days_left},
                             {"status_minutes", u.condition.settings.status_minutes}}};
    }
    return (tk_numbers){0};
}
