/* gammu-smsd leaves each part of a text in its inbox, as IN<date>_<time>_<serial>_<sender>_<part>.txt. */

#include "station/alerts/outbox.h"
#include "station/inbox/inbox.h"
#include "station/threads.h"

#include <glob.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PARTS = 10, PART_BYTES = 1024, SENDER_BYTES = 40 };
#define LOOK_EVERY (TK_SECOND / 2)
#define RECEIPT_SPAN (2 * TK_HOUR)

/* In UTF-16 by default, and otherwise in the daemon's locale, which is taken for UTF-8. */
static const char *read_part(tk_pool *pool, const char *path)
{
    char *in = TK_NEW(pool, char, PART_BYTES + 1), *text = TK_NEW(pool, char, 2 * PART_BYTES + 1),
         *out = text;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    size_t left = fread(in, 1, PART_BYTES, file), room = 2 * PART_BYTES;
    fclose(file);
    if (left < 2 || (unsigned char)*in < 0xfe)
        return in;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return NULL;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    return text;
}

/* A delivery report comes as a text, and does not say of which message. It counts if only one is unconfirmed.
 */
static bool take_receipt(tk_station *station, const tk_service *channel, const char *sender, const char *text)
{
    bool delivered = strcmp(text, "Delivered") == 0;
    if (!delivered && strcmp(text, "Failed") != 0)
        return strcmp(text, "Pending") == 0 || strcmp(text, "Unknown") == 0;
    tk_outbox_receipt(station,
                      tk_db_integer(station->db,
                                    "SELECT iif(count(*) = 1, id, 0) FROM (SELECT * FROM outbox"
                                    " ORDER BY id DESC LIMIT 2000) WHERE channel = ? AND address = ?"
                                    " AND state = 'sent' AND delivered IS NULL AND finished > ?",
                                    TK_TEXT(channel->name), TK_TEXT(sender), TK_INT(tk_now() - RECEIPT_SPAN)),
                      delivered);
    return true;
}

/* The files go only once the text is stored; its name makes it count once if they cannot. */
static void take_text(tk_station *station, const tk_service *channel, const char *first)
{
    tk_pool pool = {0};
    const char *name = strrchr(first, '/') + 1, *text = "", *paths[MOST_PARTS];
    char sender[SENDER_BYTES + 1] = "";
    sscanf(name, "IN%*[0-9]_%*[0-9]_%*[0-9]_%40[^_]", sender);
    int count = 0;
    for (const char *part; count < MOST_PARTS; count++) {
        paths[count] =
            tk_pool_printf(&pool, "%.*s%02d.txt", (int)(strlen(first) - strlen("00.txt")), first, count);
        if (!(part = read_part(&pool, paths[count])))
            break;
        text = tk_pool_printf(&pool, "%s%s", text, part);
    }
    tk_station_begin(station);
    if (!take_receipt(station, channel, sender, text))
        tk_inbox_text(station, channel->name, sender, text, name);
    if (tk_station_commit(station, NULL))
        while (count--)
            unlink(paths[count]);
    tk_pool_free(&pool);
}

/* A text is taken when it was also there at the look before, so that all its parts have been written. */
static void look(tk_station *station, const tk_service *channel, glob_t *before)
{
    tk_pool pool = {0};
    glob_t now = {0};
    glob(tk_pool_printf(&pool, "%s/inbox/IN*_00.txt", channel->spool), 0, NULL, &now);
    for (size_t i = 0, j = 0; i < now.gl_pathc && !station->stopping; i++) {
        while (j < before->gl_pathc && strcoll(before->gl_pathv[j], now.gl_pathv[i]) < 0)
            j++;
        if (j < before->gl_pathc && strcmp(before->gl_pathv[j], now.gl_pathv[i]) == 0 &&
            access(now.gl_pathv[i], R_OK) == 0)
            take_text(station, channel, now.gl_pathv[i]);
    }
    globfree(before);
    *before = now;
    tk_pool_free(&pool);
}

void *tk_modem_inbox_thread(void *context)
{
    tk_station *station = context;
    const tk_config *config = station->config;
    tk_pool pool = {0};
    glob_t *listings = TK_NEW(&pool, glob_t, config->channel_count);
    while (tk_station_sleep(station, LOOK_EVERY))
        for (int i = 0; i < config->channel_count; i++)
            if (config->channels[i].spool)
                look(station, &config->channels[i], &listings[i]);
    for (int i = 0; i < config->channel_count; i++)
        globfree(&listings[i]);
    tk_pool_free(&pool);
    return NULL;
}
