/* A modem, through the spool folders of gammu-smsd's files service. A message counts as sent only once the
 * daemon has taken it out of the outbox, and one that it does not take in time is withdrawn, so that it
 * cannot leave stale. */
#include "base/progress.h"
#include "station/channels/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_US = 100000 };

static const char *in_spool(tk_sending *s, const char *folder, const char *name)
{
    return tk_pool_printf(&s->pool, "%s/%s/%s", s->service->spool, folder, name);
}

/* As UTF-16 with a byte order mark, which the daemon reads alike in every locale. */
static bool write_text(tk_pool *pool, const char *path, const char *text)
{
    char *in = tk_pool_printf(pool, "\xef\xbb\xbf%s", text);
    size_t left = strlen(in), capacity = 2 * left, room = capacity;
    char *start = tk_pool_alloc(pool, capacity, 1), *out = start;
    iconv_t converter = iconv_open("UTF-16BE", "UTF-8");
    if ((intptr_t)converter == -1)
        return false;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0)
        return false;
    /* The daemon is another user; the folder keeps the rest out. */
    bool written =
        fchmod(file, 0644) == 0 && write(file, start, capacity - room) == (ssize_t)(capacity - room);
    return close(file) == 0 && written;
}

static tk_delivery send_by_modem(tk_sending *s, const tk_outgoing *m)
{
    char stamp[32];
    tk_time_format(m->about, "%Y%m%d_%H%M%S", stamp, sizeof stamp);
    const char *name = tk_pool_printf(&s->pool, "OUT%c%s_%lld_%s_tusker.txtd", m->urgent ? 'A' : 'C', stamp,
                                      (long long)m->id, m->address);
    const char *draft = in_spool(s, "outbox", tk_pool_printf(&s->pool, ".%s", name)),
               *queued = in_spool(s, "outbox", name);
    const char *failed = in_spool(s, "error", name);
    unlink(failed);
    if (!write_text(&s->pool, draft, m->text) || rename(draft, queued) != 0)
        return tk_delivery_problem(TK_RETRY, "cannot write to the outbox of gammu-smsd: %s", strerror(errno));
    for (double deadline = tk_seconds() + (double)s->service->timeout / TK_SECOND; access(queued, F_OK) == 0;
         usleep(POLL_US))
        if ((tk_seconds() > deadline || tk_now() > m->expires) && unlink(queued) == 0)
            return tk_delivery_problem(
                TK_RETRY, "gammu-smsd did not take it; is it running, and the modem plugged in?");
    if (unlink(failed) == 0 || errno != ENOENT)
        return tk_delivery_problem(TK_RETRY, "the modem could not send it; check its signal and credit");
    unlink(in_spool(s, "sent", name));
    return (tk_delivery){TK_SENT};
}

static bool has_unreadable_text(tk_sending *s)
{
    glob_t texts = {0};
    bool unreadable = glob(in_spool(s, "inbox", "IN*.txt"), 0, NULL, &texts) == 0 &&
                      access(texts.gl_pathv[0], R_OK) != 0 && errno == EACCES;
    globfree(&texts);
    return unreadable;
}

/* Also withdraws what a crash of the station left in the outbox. */
static tk_delivery probe_modem(tk_sending *s, const tk_outgoing *m)
{
    glob_t left;
    if (glob(in_spool(s, "outbox", "OUT*_tusker.txtd"), 0, NULL, &left) == 0) {
        struct stat file;
        for (size_t i = 0; i < left.gl_pathc; i++)
            if (stat(left.gl_pathv[i], &file) == 0 &&
                tk_now() - file.st_mtime * TK_SECOND > 2 * s->service->timeout)
                unlink(left.gl_pathv[i]);
        globfree(&left);
    }
    if (access(in_spool(s, "outbox", ""), W_OK) != 0)
        return tk_delivery_problem(TK_RETRY, "cannot write to the outbox of gammu-smsd: %s", strerror(errno));
    if (has_unreadable_text(s))
        return tk_delivery_problem(TK_RETRY,
                                   "the texts in the inbox of gammu-smsd cannot be read; check its umask");
    const char *const arguments[] = {"--loops", "1", "--delay", "0", NULL};
    tk_delivery delivery =
        s->service->program
            ? tk_program_run(s, m, s->service->arguments[0] ? s->service->arguments : arguments)
            : (tk_delivery){TK_SENT};
    return delivery.result == TK_SENT
               ? delivery
               : tk_delivery_problem(TK_RETRY, "gammu-smsd is not running: %.100s", delivery.problem);
}

/* With two at once the next is waiting when the daemon looks. A modem takes about six seconds for each. */
const tk_channel_type tk_channel_gammu = {"gammu",        send_by_modem,        NULL,
                                          TK_NEEDS_SPOOL, TK_PHONE_ADDRESSES,   2,
                                          .capacity = 20, .probe = probe_modem, .phone_numbers = true,
                                          .is_sms = true};
