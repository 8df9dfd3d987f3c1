/* Pictures as a model's input. */
#pragma once

#include "graph/notes.h"

/* Sets the width, height and channels, or returns false if the port is not one grey or RGB image. */
bool tk_port_picture_shape(const tk_port *port, tk_preparation *shape);
