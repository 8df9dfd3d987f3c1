/* What the station says, in English unless the configuration gives other words. */
#pragma once

/* The kinds of message come first, most urgent first; the outbox stores their names. */
typedef enum {
    TK_TEXT_ASK,
    TK_TEXT_WARNING,
    TK_TEXT_UPDATE,
    TK_TEXT_FALSE_ALARM,
    TK_TEXT_CLEAR,
    TK_TEXT_TEST,
    TK_TEXT_SILENT,
    TK_TEXT_BATTERY,
    TK_TEXT_CAMERA,
    TK_TEXT_FAULT,
    TK_TEXT_LINK,
    TK_TEXT_DISK,
    TK_TEXT_LATE,
    TK_TEXT_PLACE,
    TK_TEXT_DIRECTIONS,
    TK_TEXT_TIME_FORMAT,
    TK_TEXT_DATE_FORMAT,
    TK_TEXT_COUNT,
} tk_text_kind;

typedef struct {
    const char *name, *fields, *english;
} tk_text_rule;

extern const tk_text_rule tk_text_rules[TK_TEXT_COUNT];

typedef struct {
    const char *code;
    const char *texts[TK_TEXT_COUNT]; /* NULL where it has none of its own */
} tk_language;
