/* What a thermal camera does to a scene. Each works on a grey canvas and needs `spare`, as large again. */
#pragma once

#include "data/canvas.h"

/* Mixes each pixel with its neighbours: 0.33 is a 3x3 mean, and a negative amount sharpens. */
void tk_sensor_blur(const tk_canvas *canvas, float amount, float *spare);

/* Noise of that standard deviation, and weaker stripes along the columns and rows. */
void tk_sensor_noise(const tk_canvas *canvas, float strength, tk_random *random, float *spare);

/* All that differs between cameras, at random: focus, noise, shading, gain control and sharpening; and
 * now and then a fire, a dead pixel or cold sky.
 * Takes and leaves the range 0..1. */
void tk_sensor_vary(const tk_canvas *canvas, tk_random *random, float *spare);
