/* The firmware slots of a simulated chip. They hold real images, but the code that runs is always this one.
 */
#pragma once

#include "node/boot/slots.h"
#include "sim/sim.h"

/* Gives the chip two slots of whole pages, with `firmware` in the first as a debug probe leaves it. Its
 * address is that of the first slot. It takes effect at the next start. */
void tk_sim_flash_firmware(tk_sim_chip *chip, const void *firmware, uint32_t slot_bytes);

/* The loader's work, if the chip has slots. */
void tk_sim_boot(tk_sim_chip *chip);
