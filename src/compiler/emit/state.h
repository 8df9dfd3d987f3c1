/* A model's state, as C. */
#pragma once

#include "compiler/emit/code.h"

/* The statements of a reset as its definitions, and the constants that they copy. They call the state STATE.
 */
tk_code tk_state_reset(tk_pool *pool, const tk_plan *plan);

/* Of RAM: the state, the flag that it has been reset, and what libm keeps if it is called. */
size_t tk_state_ram_bytes(const tk_plan *plan);
