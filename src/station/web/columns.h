/* Pieces of SQL that several calls share. Each call reads a bounded part of an index, so none slows down as
 * the years pile up. */
#pragma once

#include "station/alerts/gateways.h"
#include "station/alerts/health.h"

_Static_assert((TK_FAULT_CAMERA | TK_FAULT_MODEM | TK_FAULT_PROCESSOR | TK_FAULT_PIR | TK_FAULT_COVERED |
                TK_FAULT_MOVED) == 791,
               "the faults in TK_WATCHING");

/* Whether there is evidence that node `n` would warn villagers of an elephant. ?1 is now. */
#define TK_WATCHING                                                                                       \
    "(n.heard NOT NULL AND NOT silent AND NOT faults & 791 AND muted_until <= ?1 AND " TK_NODE_IS_TRUSTED \
    " AND NOT " TK_NODE_IS_CUT_OFF ")"

#define TK_EVENT_COLUMNS                                                                              \
    "e.id, time, e.eui, name AS node, kind, port, e.counter, e.rssi, e.snr, hex(payload) AS payload," \
    " payload_json(iif(kind = 'other' OR raw IS NOT NULL, NULL, payload)) AS 'data:json', problem,"   \
    " printable(substr(raw, 1, 2000)) AS raw"
