#pragma once

#include "node/core/shell.h"

/* The self-test of the camera and the model: a shell command of the tk_vision, whose camera has just been
 * switched on. See findings.h for its lines. */
const char *tk_selftest_vision(void *self, char *const *arguments, const tk_reply *reply);
