/* The field node: it sleeps until the PIR fires, looks, and reports. */
#pragma once

#include "node/core/radio.h"
#include "node/core/vision_link.h"

/* For whoever watches a simulated node. */
typedef struct {
    bool triggered; /* by the PIR, as against a check of the camera */
    bool failed;
    tk_look look;
    uint16_t sequence; /* of the alert that carries an elephant */
    uint8_t sightings;
} tk_look_report;

typedef struct {
    const tk_board *board;
    const tk_modem_driver *modem;
    tk_vision *vision; /* NULL if a second chip has the camera */
    void (*observe)(void *board_context, const tk_look_report *report); /* may be NULL */
} tk_node_parts;

/* Allows a burst, and then one for each period. A zeroed one is full. */
typedef struct {
    uint32_t full_at_s;
} tk_ration;

typedef struct {
    tk_node_parts parts;
    tk_state state;
    tk_radio radio;
    tk_vision_link vision_link;
    tk_terminal console;
    uint32_t console_until_s, walk_until_s; /* 0: closed, and not walking */

    bool motion; /* not looked at yet */
    bool battery_flat;
    uint8_t failed_looks, checks_left;
    uint32_t rest_until_s, check_s, chores_s;
    tk_ration looks, stored_frames;
} tk_node;

void tk_node_start(tk_node *node, const tk_node_parts *parts);

/* Does what is due, and then sleeps until there may be more. Call it for ever. */
void tk_node_step(tk_node *node);

/* For ten minutes the LED follows the PIR and flashes for a person, and the console tells every look. */
void tk_node_start_walk_test(tk_node *node);
void tk_node_start_link_test(tk_node *node);

/* For the console's tk_terminal, with the tk_node as `self`. */
const char *tk_node_run_command(void *self, char *text, const tk_reply *reply);
