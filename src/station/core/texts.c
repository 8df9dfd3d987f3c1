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
    [TK_TEXT_REPORT] = {"report", NODE " {reporter}",
                        "{reporter} reports an elephant at {place} at {time}. Neighbours are warned only if "
                        "it is confirmed. {link}"},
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
