/* The part of a node that has the camera and the model: the second chip's whole program, or a part of the
 * only chip's. Either way it is driven by shell commands. */
#pragma once

#include "node/core/look.h"
#include "node/core/scenery.h"
#include "node/core/shell.h"
#include "node/drivers/lepton.h"

enum { TK_NODE_MOST_CLASSES = 255 };

typedef struct {
    void *context;
    /* Prepares the frame, runs the model and gives one probability for each class. */
    void (*score)(void *context, const tk_frame *frame, float *probabilities);
    int class_count;
    const char *const *labels; /* may be NULL; the class "human" or "person" is counted in the status */
    int alert_class;
    float threshold; /* 0: the alert class must be the most likely */
    uint32_t identity;
    /* For the self-test, if not NULL: the model alone, and what the cycle model expects of that. */
    void (*run)(void *context);
    uint32_t modelled_cycles;
    const tk_boxes *boxes; /* where score() leaves a detector's subjects; NULL for a classifier */
} tk_node_model;

enum { TK_PICTURE_WIDTH = 80, TK_PICTURE_HEIGHT = 60 };

/* A frame as it is kept in flash: like the pictures that models are trained on. */
typedef struct {
    uint32_t clock_s;
    uint16_t coldest, hottest;
    uint8_t seen, label, confidence, votes, frames; /* as in a tk_look */
    uint8_t has_visit;                              /* 0 in the first release */
    uint16_t visit; /* the tk_alert_visit() by which a ranger's verdict finds it */
    uint8_t pixels[TK_PICTURE_HEIGHT][TK_PICTURE_WIDTH];
} tk_picture;

typedef struct {
    const tk_board *board;
    const tk_node_model *model;
    int64_t camera_powered_us;
    bool camera_started;
    bool has_look;
    bool picture_waits; /* the frame in `lepton` is the look's best, and is not yet in `picture` */
    tk_look look;
    tk_picture_boxes boxes; /* of the elephants in that frame */
    tk_picture picture;
    tk_scenery scenery;
    tk_lepton lepton;
} tk_vision;

/* Takes the camera to have been switched on at this moment. */
void tk_vision_init(tk_vision *vision, const tk_board *board, const tk_node_model *model);
void tk_vision_camera_powered(tk_vision *vision, int64_t when_us);

/* Starts the camera if need be. */
tk_lepton_result tk_vision_capture(tk_vision *vision);

typedef struct {
    int frames;       /* the most in a vote */
    float threshold;  /* 0: the model's own */
    uint32_t clock_s; /* 0: the surroundings are neither consulted nor learnt */
    tk_shutter_use shutter;
} tk_look_request;

/* Leaves the result in vision->look. */
tk_lepton_result tk_vision_look(tk_vision *vision, const tk_look_request *request);

/* The one person in the last frame, or NULL. */
const tk_box *tk_vision_lone_person(const tk_vision *vision);

/* The frame that was last captured or, after a look, the one most like an elephant. */
const tk_picture *tk_vision_picture(tk_vision *vision);

extern const tk_shell_command tk_vision_commands[];
/* For a tk_terminal, with the tk_vision as `self`. */
const char *tk_vision_run(void *self, char *text, const tk_reply *reply);
