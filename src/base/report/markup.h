#pragma once

#include <stdio.h>

/* Writes text so that it stays text in HTML and SVG, in elements and in quoted attributes. */
void tk_markup_text(FILE *stream, const char *text);
