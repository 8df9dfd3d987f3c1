/* Rendered thermal scenes, as a radiometric camera would give them. For the simulator and the demo. */
#pragma once

#include "common/ground.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { TK_SUBJECT_ELEPHANT, TK_SUBJECT_HUMAN, TK_SUBJECT_LIVESTOCK, TK_SUBJECT_NONE } tk_subject;

enum { TK_SUBJECT_COUNT = 4, TK_SCENE_MAX_WIDTH = 160, TK_SCENE_MAX_HEIGHT = 120 };

typedef struct {
    uint64_t place; /* the same number gives the same background, warm rocks and all */
    uint64_t visit; /* chooses who comes, how far away, and which way they walk */
    tk_subject subject;
    float seconds; /* since the visit began: subjects walk on, and the sensor's noise changes */
    bool unseen;   /* species, and builds of elephant, that training never renders */
    bool still;    /* subjects stand where they are */
} tk_scene;

/* "elephant", "human", "livestock" or "empty". */
const char *tk_subject_name(tk_subject subject);
bool tk_subject_parse(const char *name, tk_subject *subject);

/* The camera at a place. Its subjects have their true sizes, and stand on the ground that this gives. */
tk_mount tk_scene_mount(uint64_t place);

/* Fills width x height pixels with hundredths of a kelvin. Returns the number of elephants in view, less
 * those that others mostly hide. */
int tk_scene_render(const tk_scene *scene, int width, int height, uint16_t *centikelvin);
