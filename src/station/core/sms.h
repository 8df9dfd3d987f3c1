/* What a text costs as an SMS (3GPP TS 23.038 and 23.040). */
#pragma once

#include <stdbool.h>

typedef struct {
    bool unicode; /* it has a letter outside the GSM alphabet */
    int units;    /* septets, or UTF-16 units */
    int parts;
} tk_sms_size;

tk_sms_size tk_sms_measure(const char *utf8);
