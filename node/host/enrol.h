/* On a workstation: gives a node its keys, and enters it in a site's folder.
 *
 *     nodes.csv          for the station
 *     things-stack.csv   for The Things Stack's import; only its owner can read it, as it holds the keys
 *     chirpstack.csv     the same for ChirpStack
 *
 * Rows are only ever added, and the files are written before the node is told, so no key exists only in a
 * node. */
#pragma once

#include "common/lorawan.h"
#include "node/host/console.h"

typedef struct {
    const char *site, *name;
    double latitude, longitude; /* NAN if not known */
    tk_region region;
    int spreading;
    const char *dev_eui, *join_eui; /* NULL: a random one, and zeros */
    bool replace;                   /* the keys of a node that has others */
} tk_enrolment;

typedef struct {
    const char *dev_eui, *lorawan;
    bool was_listed; /* under that name, so it has got the keys from before */
} tk_enrolled;

bool tk_enrol(tk_console *console, const tk_enrolment *wanted, tk_enrolled *enrolled, tk_error *error);
