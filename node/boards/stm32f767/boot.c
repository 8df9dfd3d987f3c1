/* The loader's part of the port. */
#include "node/boot/port.h"

void tk_port_prepare(void)
{
}

/* The first chip cuts the power after every look, and that ends a trial. */
void tk_port_guard_trial(void)
{
}
