#include "station/manage/remedy.h"

#include "common/message.h"
#include "station/core/clock.h"

/* Fewer false alarms than this show no pattern. */
enum { FEWEST_FALSE_ALARMS = 3 };
/* A higher threshold can hide an elephant, so it takes this many that were all this much clearer (of 255). */
enum { FEWEST_ELEPHANTS = 10, CONFIDENCE_MARGIN = 25 };

#define ADAPT "Then export the verdicts and adapt the model to this site."

tk_false_alarms tk_false_alarms_count(tk_db *db, const char *eui)
{
    tk_db_row *row =
        tk_db_first(db,
                    "SELECT count(*), sum(wrong), sum(verdict IS 'elephant'), sum(verdict IS 'cattle'), "
                    "sum(verdict IS 'person'),"
                    " sum(verdict IS 'nothing'), sum(wrong AND strftime('%H', first_seen / 1000, "
                    "'unixepoch', 'localtime') BETWEEN"
                    " '10' AND '16'), max(iif(wrong, ifnull(confidence, 255), NULL)), min(iif(wrong OR kind "
                    "!= 'seen', NULL,"
                    " ifnull(confidence, 0))), (SELECT frames FROM nodes WHERE eui = ?1) FROM (SELECT *, "
                    "outcome IS 'false' AS wrong"
                    " FROM visits WHERE eui = ?1 AND first_seen > ?2) LEFT JOIN verdicts ON visit = id",
                    TK_TEXT(eui), TK_INT(tk_now() - TK_FALSE_ALARM_DAYS * TK_DAY));
    int n[10] = {0};
    for (int i = 0; row && i < 10; i++)
        n[i] = (int)tk_row_int(row, i);
    return (tk_false_alarms){n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9]};
}

static json_t *remedy(const char *text, json_t *settings)
{
    return json_pack("{ss so?}", "text", text, "settings", settings);
}

json_t *tk_remedy_propose(const tk_false_alarms *c)
{
    if (c->false_alarms < FEWEST_FALSE_ALARMS)
        return NULL;
    if (c->elephant >= FEWEST_ELEPHANTS && c->lowest_elephant - c->highest_false >= CONFIDENCE_MARGIN)
        return remedy(
            "The node was less sure of every false alarm than of any elephant. A threshold just above the"
            " false alarms would have stopped them, but may miss an elephant that is far away.",
            json_pack("{si}", "threshold_permille", (c->highest_false + 1) * 1000 / 255));
    if (2 * c->cattle >= c->false_alarms)
        return remedy("Most are cattle. If you can, turn the node away from where they graze or rest. " ADAPT,
                      NULL);
    if (2 * c->person >= c->false_alarms)
        return remedy(
            "Most are people. If a footpath passes close to the node, move it a few metres back. " ADAPT,
            NULL);
    if (2 * c->nothing < c->false_alarms)
        return remedy("They have no one cause yet. Go on giving verdicts. " ADAPT, NULL);
    if (2 * c->by_day >= c->false_alarms)
        return remedy(
            "Most show nothing and come in the heat of the day. Look for a rock, wall or roof that the sun"
            " warms, and turn the node away from it.",
            NULL);
    if (c->frames && c->frames < TK_MAX_FRAMES)
        return remedy("Most show nothing. Voting over more frames passes over single bad ones, for a little "
                      "more battery.",
                      json_pack("{si}", "frames", TK_MAX_FRAMES));
    return remedy("Most show nothing. Clean the lens, and cut back branches that move in front of it. " ADAPT,
                  NULL);
}
