#include "station/core/texts.h"

#define ANY "{name} {time} {date} {link}"
#define NODE ANY " {node} {place} {latitude} {longitude}"

const tk_text_rule tk_text_rules[TK_TEXT_COUNT] = {
    [TK_TEXT_ASK] =
        {"ask", NODE " {minutes}",
         "Elephant reported at {place} at {time}. Villagers are warned in {minutes} min unless you "
         "mark it false. {link}"},
    [TK_TEXT_WARNING] = {"warning", NODE, "ELEPHANT seen at {place} at {time}. Keep away and stay indoors."},
    [TK_TEXT_UPDATE] = {"update", NODE, "Update: elephant now seen at {place} at {time}."},
    [TK_TEXT_POSSIBLE] =
        {"possible", NODE,
         "Possible elephant at {place} at {time}. Villagers are warned only if you confirm it. {link}"},
    [TK_TEXT_STRANGER] = {"stranger", NODE,
                          "Node {node}, which is not on this site's list, saw an elephant at {time}. "
                          "Villagers are warned only if you confirm it. {link}"},
    [TK_TEXT_DOUBT] = {"doubt", NODE,
                       "Something like an elephant stands still at {place} at {time}. No all-clear is sent "
                       "until it goes or you end it. {link}"},
    [TK_TEXT_REPORT] = {"report", NODE " {reporter} {words}",
                        "{reporter} reports an elephant at {place} at {time}: \"{words}\". Neighbours are "
                        "warned only if it is confirmed. {link}"},
    [TK_TEXT_TIP] = {"tip", ANY " {reporter} {words}",
                     "{reporter} reports an elephant at {time}, at no known place: \"{words}\". Nobody has "
                     "been warned. {link}"},
    [TK_TEXT_UNANSWERED] = {"unanswered", NODE,
                            "No ranger has answered the elephant alert for {place} at {time}. {link}"},
    [TK_TEXT_FALSE_ALARM] = {"false_alarm", NODE,
                             "The elephant warning for {node} at {time} was a false alarm."},
    [TK_TEXT_CLEAR] = {"clear", NODE,
                       "No sighting since {time} at {node}. Elephants may still be near; take care."},
    [TK_TEXT_DRILL] =
        {"drill", NODE,
         "DRILL, there is no elephant. A real warning would name {place} and the time, {time}."},
    [TK_TEXT_SIMULATED] =
        {"simulated", NODE,
         "This is only a test: a simulated sighting for {node} arrived at {time}. No villager was told."},
    [TK_TEXT_PICTURE] = {"picture", NODE, "What {node} saw at {time}. {link}"},
    [TK_TEXT_TEST] = {"test", ANY, "This is only a test of Tusker's messages, sent at {time}."},
    [TK_TEXT_NOTICE] = {"notice", ANY " {text}", "{text}"},
    [TK_TEXT_DUSK] = {"dusk", ANY " {ready} {nodes}",
                      "Dusk check: {ready} of {nodes} nodes are ready for the night, and no fault is known."},
    [TK_TEXT_DUSK_TROUBLE] =
        {"dusk_trouble", ANY " {ready} {nodes} {trouble}",
         "Dusk check: {ready} of {nodes} nodes are ready. Needs attention: {trouble}. {link}"},
    [TK_TEXT_THANKS] =
        {"thanks", ANY,
         "Thank you. Your report is being passed to the rangers. Keep away from the elephant."},
    [TK_TEXT_CONFIRM_REPORT] = {"confirm_report", ANY " {node} {code}",
                                "To warn people of the elephant near {node}, reply YES {code}"},
    [TK_TEXT_CONFIRM_TELL] = {"confirm_tell", ANY " {node} {code}",
                              "To send your message to {node}, reply YES {code}"},
    [TK_TEXT_WHERE] = {"where", ANY,
                       "Nothing was sent: the place is not known. Send ELEPHANT and a node, a village or "
                       "degrees, or TELL, a village and your message."},
    [TK_TEXT_DONE] = {"done", ANY, "Done. Thank you."},
    [TK_TEXT_NOT_DONE] =
        {"not_done", ANY,
         "Nothing was changed. The code is missing, wrong or too old, or that has been dealt with."},
    [TK_TEXT_JOINING] = {"joining", ANY,
                         "A ranger will look at your request. You get no warnings until you are welcomed."},
    [TK_TEXT_WELCOME] = {"welcome", ANY,
                         "You will be warned of elephants near you. Send ELEPHANT to report one, LAST for "
                         "the last sighting, or STOP to leave."},
    [TK_TEXT_STOPPED] = {"stopped", ANY,
                         "You will get no more elephant warnings. To get them again, send JOIN."},
    [TK_TEXT_LAST] = {"last", NODE,
                      "The last sighting near you was at {place} on {date} at {time}. Elephants may be "
                      "anywhere; take care."},
    [TK_TEXT_NO_LAST] =
        {"no_last", ANY,
         "No sighting near you is known from the last 7 days. Elephants may still be near; take care."},
    [TK_TEXT_HELP] = {"help", ANY,
                      "Send ELEPHANT to report one, LAST for the last sighting near you, or STOP to leave."},
    [TK_TEXT_HELP_RANGER] = {"help_ranger", ANY,
                             "Send ELEPHANT and a place, TELL with a village and a message, LAST, or OK, "
                             "YES, FALSE or CLEAR with an alert's code."},
    [TK_TEXT_HELP_STRANGER] =
        {"help_stranger", ANY,
         "To ask for elephant warnings, send JOIN with your name, a comma and your village."},
    [TK_TEXT_REPLY] = {"reply", "{text} {code}", "{text} Reply OK {code}"},
    [TK_TEXT_REPLY_TO_CONFIRM] = {"reply_to_confirm", "{text} {code}",
                                  "{text} Reply YES {code} or FALSE {code}"},
    [TK_TEXT_SOMEONES_HOME] = {"someones_home", "", "a neighbour's home"},
    [TK_TEXT_WORDS_ELEPHANT] = {"words_elephant", "", "elephant, elephants"},
    [TK_TEXT_WORDS_JOIN] = {"words_join", "", "join, start"},
    [TK_TEXT_WORDS_STOP] = {"words_stop", "", "stop, unsubscribe"},
    [TK_TEXT_WORDS_LAST] = {"words_last", "", "last"},
    [TK_TEXT_WORDS_OK] = {"words_ok", "", "ok"},
    [TK_TEXT_WORDS_YES] = {"words_yes", "", "yes"},
    [TK_TEXT_WORDS_FALSE] = {"words_false", "", "false"},
    [TK_TEXT_WORDS_CLEAR] = {"words_clear", "", "clear"},
    [TK_TEXT_WORDS_TELL] = {"words_tell", "", "tell"},
    [TK_TEXT_SILENT] = {"silent", NODE, "Node {node} has been silent since {date} {time}."},
    [TK_TEXT_BATTERY] = {"battery", NODE " {volts}", "Node {node} has a low battery: {volts} V."},
    [TK_TEXT_BATTERY_DUE] = {"battery_due", NODE " {days}",
                             "Change the battery of node {node} within {days} days."},
    [TK_TEXT_CAMERA] = {"camera", NODE, "Node {node} has a camera fault and may not see elephants."},
    [TK_TEXT_FAULT] = {"fault", NODE " {fault}", "Node {node} reports a fault: {fault}."},
    [TK_TEXT_LINK] = {"link", ANY, "The station has not reached the network server since {date} {time}."},
    [TK_TEXT_GATEWAY] =
        {"gateway", ANY " {gateway}",
         "Gateway {gateway} has been silent since {date} {time}. Its nodes may not be able to warn."},
    [TK_TEXT_CHANNEL] = {"channel", ANY " {channel} {cause}",
                         "Messages by {channel} have been failing since {date} {time}: {cause}."},
    [TK_TEXT_CLOCK] = {"clock", ANY " {minutes}",
                       "The clocks of the station and the network server differ by {minutes} min. Warnings "
                       "still go out, but their times may be wrong."},
    [TK_TEXT_UNREACHED] =
        {"unreached", NODE " {cause}",
         "The sighting at {node} on {date} at {time} has not warned its neighbours: {cause}."},
    [TK_TEXT_DISK] = {"disk", ANY, "The station's disk is full. Free some space, or warnings will stop."},
    [TK_TEXT_LATE] = {"late", "{text} {time} {date}", "LATE, from {date} {time}: {text}"},
    [TK_TEXT_PLACE] = {"place", "{node} {distance} {direction}", "{node} ({distance} km {direction} of you)"},
    [TK_TEXT_DIRECTIONS] = {"directions", "",
                            "north, north-east, east, south-east, south, south-west, west, north-west"},
    [TK_TEXT_TIME_FORMAT] = {"time_format", "", "%H:%M"},
    [TK_TEXT_DATE_FORMAT] = {"date_format", "", "%Y-%m-%d"},
};
