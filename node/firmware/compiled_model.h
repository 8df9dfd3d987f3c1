#pragma once

#include "node/core/vision.h"

/* The model that `tusker compile --name model` made for this image. */
extern const tk_node_model tk_compiled_model;
