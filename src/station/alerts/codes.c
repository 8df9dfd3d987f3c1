#include "station/alerts/codes.h"

#include <sodium.h>
#include <stdio.h>

enum { LEAST = 100000, MOST = 999999 };
#define ANSWER_TIME (15 * TK_MINUTE)

tk_reply_code tk_code_issue(tk_station *station, const char *address, const tk_grant *grant)
{
    tk_reply_code code;
    tk_time now = tk_now();
    snprintf(code.text, sizeof code.text, "%u", (LEAST + randombytes_uniform(MOST - LEAST + 1)) % (MOST + 1));
    tk_db_run(station->db, "DELETE FROM codes WHERE expires <= ?", TK_INT(now));
    tk_db_run(station->db, "REPLACE INTO codes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", TK_TEXT(address),
              TK_TEXT(code.text), TK_INT(now + (grant->right == TK_CODE_VISIT ? TK_DAY : ANSWER_TIME)),
              TK_INT(grant->right), TK_INT(grant->visit), TK_TEXT(grant->name), TK_TEXT(grant->text),
              TK_PLACE(grant->place));
    return code;
}

bool tk_code_redeem(tk_station *station, tk_pool *pool, const char *address, const char *code,
                    tk_grant *grant)
{
    tk_db_row *row = tk_db_first(station->db,
                                 "SELECT grants, visit, name, text, latitude, longitude FROM codes"
                                 " WHERE address = ? AND code = ? AND expires > ?",
                                 TK_TEXT(address), TK_TEXT(code), TK_INT(tk_now()));
    if (!row)
        return false;
    *grant = (tk_grant){(tk_code_right)tk_row_int(row, 0), tk_row_int(row, 1), tk_row_copy(pool, row, 2),
                        tk_row_copy(pool, row, 3), tk_row_place(row, 4)};
    if (grant->right != TK_CODE_VISIT)
        tk_db_run(station->db, "DELETE FROM codes WHERE address = ? AND code = ?", TK_TEXT(address),
                  TK_TEXT(code));
    return true;
}
