/* What a node does for the person beside it: the console, the button, and the walk and link tests. */
#pragma once

#include "node/core/node.h"

void tk_installer_open_console(tk_node *node);
/* Prints a line if the console is open. For a tk_reply, with the tk_node as its context. */
void tk_installer_notify(void *context, tk_line *line);

/* For ten minutes the LED follows the PIR and flashes for a person, and the console tells every look. */
void tk_installer_start_walk_test(tk_node *node);
void tk_installer_start_link_test(tk_node *node);
/* After a look, with the vision part still on: the ground is learnt from where the walker stands. */
void tk_installer_add_to_walk(tk_node *node);
void tk_installer_show_look(tk_node *node, const tk_look *look);

/* True if there may be more to read. */
bool tk_installer_serve(tk_node *node);
