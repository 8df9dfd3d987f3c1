/* The field node: it sleeps until the PIR fires or a look is due, looks, and reports.
 *
 *     node.c, node_commands.c  ->  watch.c  ->  installer.c  ->  radio.c, vision_link.c, battery.c, state.c
 */
#pragma once

#include "node/core/radio.h"
#include "node/core/update.h"
#include "node/core/vision_link.h"

/* For whoever watches a simulated node. */
typedef struct {
    bool triggered; /* by the PIR, as against a look of the node's own */
    bool failed;
    tk_look look;
    /* Of the alert or doubt that tells of it; `sightings` is 0 if none does. */
    uint16_t sequence, visit;
    uint8_t sightings;
} tk_look_report;

typedef struct {
    const tk_board *board;
    const tk_modem_driver *modem;
    tk_vision *vision; /* NULL if a second chip has the camera */
    void (*observe)(void *board_context, const tk_look_report *report); /* may be NULL */
} tk_node_parts;

/* watch.c's own. */
typedef struct {
    bool motion;     /* not looked at yet */
    bool recognised; /* the last look showed the installed view */
    uint8_t pattern; /* as last measured; see tk_look */
    uint8_t failed_looks, flat_checks, learning_checks;
    uint32_t rest_until_s;
    uint32_t checked_s;     /* when the camera and its view were last checked; 0: not since the start */
    uint32_t recheck_s;     /* an early check; 0: none */
    uint32_t siren_until_s; /* 0: it is off */
    tk_bucket triggers, busy_looks, stored_frames, pictures, shutters, sirens;
} tk_watch;

typedef struct {
    tk_node_parts parts;
    tk_state state;
    tk_battery battery;
    tk_radio radio;
    tk_vision_link vision_link;
    tk_watch watch;
    tk_update update;
    tk_terminal console;
    uint32_t console_until_s, walk_until_s; /* 0: closed, and not walking */
    bool walk_has_begun;                    /* as far as the vision part knows */
    bool aim_is_new;                        /* a walk test has ended, and the vision part has not been told */
    uint32_t chores_s;
} tk_node;

void tk_node_start(tk_node *node, const tk_node_parts *parts);

/* Does what is due, and then sleeps until there may be more. Call it for ever. */
void tk_node_step(tk_node *node);

/* For the console's tk_terminal, with the tk_node as `self`. */
const char *tk_node_run_command(void *self, char *text, const tk_reply *reply);
