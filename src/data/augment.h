/* How training pictures are drawn and varied. A zeroed tk_augment changes nothing. */
#pragma once

#include "base/pool.h"

typedef struct {
    float balance;   /* 0 draws classes as often as they occur, 1 all equally often */
    float variety;   /* 0 draws frames equally often, 1 recordings */
    float shift;     /* the most, as a share of the side */
    float flip;      /* the chance of a left-right mirror */
    float zoom;      /* the scale lies between 1 / (1 + zoom) and 1 + zoom */
    float rotate;    /* the most, in degrees */
    float intensity; /* the strength of brightness, contrast and gamma changes, 0 to 1 */
    float colour;    /* the strength of saturation and tint changes, 0 to 1 */
    float sensor;    /* the chance of a thermal camera's blur, noise, stripes and gain control */
    float cutout;    /* the side of a grey square, as a share of the shorter side */
    float mixup;     /* the chance of blending in a second picture */
    float scenes;    /* the share of pictures that are rendered scenes; needs grey pictures */
} tk_augment;

#define TK_AUGMENT_HELP                                                                         \
    "none, photo, thermal or field, then changes such as shift=0.1,flip=0.5; the settings are " \
    "balance, variety, shift, flip, zoom, rotate, intensity, colour, sensor, cutout, mixup and scenes"

/* Applies a list such as "photo,cutout=0.25,mixup=0" to *augment, from left to right. A preset sets
 * everything: "none" (but classes are balanced), "photo" for colour pictures, "thermal" for grey ones, and
 * "field", which adds rendered scenes for a model that must work in other places. */
bool tk_augment_parse(const char *text, tk_augment *augment, tk_error *error);
