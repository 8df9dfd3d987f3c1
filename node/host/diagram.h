/* On a workstation: draws the tables that the ports take their pins from. */
#pragma once

#include "base/error.h"
#include "node/boards/wiring.h"

/* As SVG. */
bool tk_diagram_write(tk_build build, const char *title, const char *path, tk_error *error);
