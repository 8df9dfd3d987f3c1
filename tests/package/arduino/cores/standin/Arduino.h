/* As much of Arduino's core as the example sketch uses. */
#pragma once

static struct {
    void (*begin)(long baud);
    void (*print)(unsigned long number);
    void (*println)(const char *text);
} Serial;

static unsigned long (*micros)(void);
static void (*delay)(unsigned long milliseconds);
