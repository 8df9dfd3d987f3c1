/* What the loader asks of a chip's port. */
#pragma once

#include "node/boot/slots.h"

const tk_slots *tk_port_slots(void);

/* Whatever must hold even if no firmware runs. */
void tk_port_prepare(void);

/* Sees to it that a firmware which hangs is reset. */
void tk_port_guard_trial(void);
