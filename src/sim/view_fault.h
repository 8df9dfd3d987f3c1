/* Things in a frame that are far hotter or colder than any animal. */
#pragma once

#include "sim/sim.h"

/* The episode's variety is a tk_view_fault, which keeps its place in the frame while the episode lasts. */
void tk_view_fault_paint(const tk_episode *episode, int width, int height, uint16_t *centikelvin);
