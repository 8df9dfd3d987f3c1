/* From a notice to the words that one person reads. */
#pragma once

#include "station/alerts/outbox.h"

const char *tk_word(tk_pool *pool, const tk_station *station, const tk_notice *notice,
                    const tk_recipient *to);

/* `text` as it must read when it goes out late. */
const char *tk_word_late(tk_pool *pool, const tk_station *station, const char *language, const char *text,
                         tk_time about);
