/* What the station says, in English unless the configuration gives other words. */
#pragma once

#include <stdbool.h>

/* The kinds of message come first; the outbox stores their names. */
typedef enum {
    /* Of an elephant, for everyone. */
    TK_TEXT_ASK,
    TK_TEXT_WARNING,
    TK_TEXT_UPDATE,
    /* Of an elephant, for rangers. */
    TK_TEXT_POSSIBLE,
    TK_TEXT_STRANGER,
    TK_TEXT_DOUBT,
    TK_TEXT_REPORT,
    TK_TEXT_TIP,
    TK_TEXT_UNANSWERED,
    /* Other news. */
    TK_TEXT_FALSE_ALARM,
    TK_TEXT_CLEAR,
    TK_TEXT_DRILL,
    TK_TEXT_PICTURE,
    TK_TEXT_TEST,
    TK_TEXT_SIMULATED,
    TK_TEXT_NOTICE,
    TK_TEXT_DUSK,
    TK_TEXT_DUSK_TROUBLE,
    /* Answers to texts. */
    TK_TEXT_THANKS,
    TK_TEXT_CONFIRM_REPORT,
    TK_TEXT_CONFIRM_TELL,
    TK_TEXT_WHERE,
    TK_TEXT_DONE,
    TK_TEXT_NOT_DONE,
    TK_TEXT_JOINING,
    TK_TEXT_WELCOME,
    TK_TEXT_STOPPED,
    TK_TEXT_LAST,
    TK_TEXT_NO_LAST,
    TK_TEXT_HELP,
    TK_TEXT_HELP_RANGER,
    TK_TEXT_HELP_STRANGER,
    /* Problems, for staff. */
    TK_TEXT_SILENT,
    TK_TEXT_BATTERY,
    TK_TEXT_BATTERY_DUE,
    TK_TEXT_CAMERA,
    TK_TEXT_FAULT,
    TK_TEXT_LINK,
    TK_TEXT_GATEWAY,
    TK_TEXT_CHANNEL,
    TK_TEXT_CLOCK,
    TK_TEXT_UNREACHED,
    TK_TEXT_DISK,
    /* Parts of messages. */
    TK_TEXT_LATE,
    TK_TEXT_REPLY,
    TK_TEXT_REPLY_TO_CONFIRM,
    TK_TEXT_PLACE,
    TK_TEXT_SOMEONES_HOME,
    TK_TEXT_DIRECTIONS,
    TK_TEXT_TIME_FORMAT,
    TK_TEXT_DATE_FORMAT,
    /* The first word of a text, as lists with commas. Those from OK to CLEAR take a code. */
    TK_TEXT_WORDS_ELEPHANT,
    TK_TEXT_WORDS_JOIN,
    TK_TEXT_WORDS_STOP,
    TK_TEXT_WORDS_LAST,
    TK_TEXT_WORDS_OK,
    TK_TEXT_WORDS_YES,
    TK_TEXT_WORDS_FALSE,
    TK_TEXT_WORDS_CLEAR,
    TK_TEXT_WORDS_TELL,
    TK_TEXT_COUNT,
} tk_text_kind;

typedef struct {
    const char *name, *fields, *english;
} tk_text_rule;

extern const tk_text_rule tk_text_rules[TK_TEXT_COUNT];

static inline bool tk_text_is_sighting(tk_text_kind kind)
{
    return kind <= TK_TEXT_UNANSWERED;
}

static inline bool tk_text_is_problem(tk_text_kind kind)
{
    return kind >= TK_TEXT_SILENT && kind <= TK_TEXT_DISK;
}

typedef struct {
    const char *code;
    const char *texts[TK_TEXT_COUNT];          /* NULL where it has none of its own */
    const char *template_ids[2][TK_TEXT_LATE]; /* as registered under India's DLT rules: on time, and late */
} tk_language;
