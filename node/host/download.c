#include "node/host/download.h"

#include "base/file.h"
#include "base/progress.h"
#include "data/image.h"
#include "node/core/vision.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum { TRIES = 4, SILENCE_MS = 4000, REPLY_LIMIT_S = 60, MOST_FRAMES = 10000 };

typedef struct {
    tk_pool *pool;
    int descriptor;
    bool heard;
    tk_download *download;
    uint64_t rows_read;
    uint8_t pixels[TK_PICTURE_HEIGHT][TK_PICTURE_WIDTH];
} session;

static bool open_port(session *s, const char *port, tk_error *error)
{
    struct termios mode;
    s->descriptor = open(port, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (s->descriptor < 0)
        return tk_fail(error, "cannot open it: %s%s", strerror(errno),
                       errno == EACCES ? "; join the dialout group" : "");
    if (tcgetattr(s->descriptor, &mode) != 0)
        return tk_fail(error, "it is not a serial port");
    cfmakeraw(&mode);
    mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)(CSTOPB | CRTSCTS);
    return (cfsetspeed(&mode, B115200) == 0 && tcsetattr(s->descriptor, TCSANOW, &mode) == 0) ||
           tk_fail(error, "cannot set it to 115200 baud: %s", strerror(errno));
}

static bool read_line(session *s, tk_line_reader *reader, double deadline)
{
    uint8_t byte;
    while (tk_seconds() < deadline && poll(&(struct pollfd){s->descriptor, POLLIN}, 1, SILENCE_MS) > 0 &&
           read(s->descriptor, &byte, 1) == 1) {
        s->heard = true;
        if (tk_line_read(reader, byte))
            return true;
    }
    return false;
}

/* True if the node said OK and no sealed line was damaged. Its echo and its notices are passed over. */
static bool exchange(session *s, const char *command, bool (*take)(session *s, char *text))
{
    tk_line line = {0};
    tk_line_add(&line, "%s", command);
    tk_line_add_seal(&line);
    tk_line_add(&line, "\r");
    tcflush(s->descriptor, TCIFLUSH);
    if (write(s->descriptor, line.text, line.length) != (ssize_t)line.length)
        return false;
    tk_line_reader reader = {0};
    bool clean = true;
    for (double deadline = tk_seconds() + REPLY_LIMIT_S; read_line(s, &reader, deadline);) {
        bool is_echo = tk_text_after(reader.line.text, "FRAME");
        tk_line_seal seal = tk_line_remove_seal(&reader.line);
        if (strcmp(reader.line.text, "OK") == 0 || tk_text_after(reader.line.text, "NOT OK"))
            return clean && seal == TK_LINE_SEALED && reader.line.length == 2;
        if (!is_echo && seal != TK_LINE_PLAIN)
            clean &= seal == TK_LINE_SEALED && take(s, reader.line.text);
        else if (!is_echo)
            clean &= !reader.spoiled && !strstr(reader.line.text, " clock "); /* it lost its star */
    }
    return false;
}

/* "frame latest 7 clock 5310 coldest 29000 hottest 30530 " and a look. */
static bool take_entry(session *s, char *text)
{
    enum { WORDS = 9 };
    char *rest = text, *words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = strsep(&rest, " ");
    tk_stored_frame frame = {0};
    if (!rest || s->download->count == MOST_FRAMES || !tk_text_number(words[2], UINT32_MAX, &frame.number) ||
        !tk_text_number(words[4], UINT32_MAX, &frame.clock_s) ||
        !tk_text_number(words[6], UINT16_MAX, &frame.coldest) ||
        !tk_text_number(words[8], UINT16_MAX, &frame.hottest) || !tk_look_parse(rest, &frame.look))
        return false;
    frame.shelf =
        strcmp(words[1], "alerting") == 0 ? "alerting" : "latest"; /* never the node's text in a path */
    *TK_APPEND(s->pool, s->download->frames, s->download->count) = frame;
    return true;
}

static bool take_row(session *s, char *text)
{
    char *words[3];
    uint32_t row;
    if (tk_text_split(text, words, 3) != 3 || !tk_text_number(words[1], TK_PICTURE_HEIGHT - 1, &row) ||
        tk_text_hex(words[2], s->pixels[row], TK_PICTURE_WIDTH) != TK_PICTURE_WIDTH)
        return false;
    s->rows_read |= 1ull << row;
    return true;
}

static bool list(session *s, tk_error *error)
{
    for (int tries = 0; tries < TRIES && (tries == 0 || s->heard); tries++) {
        *s->download = (tk_download){0};
        if (exchange(s, "FRAMES", take_entry))
            return true;
    }
    return tk_fail(error, s->heard ? "the node's answers arrive damaged"
                                   : "nothing answers; press the node's button to wake its console");
}

/* Rows are sealed one by one, so several damaged tries can add up to a whole frame. */
static bool fetch(session *s, const tk_stored_frame *frame, tk_error *error)
{
    const char *command = tk_pool_printf(s->pool, "FRAME %s %u", frame->shelf, frame->number);
    s->rows_read = 0;
    for (int tries = 0; tries < TRIES; tries++) {
        exchange(s, command, take_row);
        if (s->rows_read == (1ull << TK_PICTURE_HEIGHT) - 1)
            return tk_image_write(frame->path,
                                  &(tk_frame){s->pixels, TK_PICTURE_WIDTH, TK_PICTURE_HEIGHT, 1, UINT8_MAX},
                                  error);
    }
    return tk_fail(error, "%s frame %u does not arrive whole; run the command again to go on", frame->shelf,
                   frame->number);
}

static bool fetch_all(session *s, const char *folder, tk_error *error)
{
    tk_progress progress = tk_progress_start("reading frames", 0, s->download->count);
    bool done = true;
    for (int i = 0; done && i < s->download->count; i++) {
        tk_stored_frame *frame = &s->download->frames[i];
        const char *shelf = tk_pool_printf(s->pool, "%s/%s", folder, frame->shelf);
        frame->path = tk_pool_printf(s->pool, "%s/%06u-%u-%s.png", shelf, frame->number, frame->clock_s,
                                     tk_seen_name(frame->look.seen));
        frame->is_new = access(frame->path, F_OK) != 0;
        done = !frame->is_new || (tk_folder_make(shelf, error) && fetch(s, frame, error));
        tk_progress_update(&progress, i + 1, "");
    }
    tk_progress_clear(&progress);
    return done;
}

bool tk_download_frames(tk_pool *pool, const char *port, const char *folder, tk_download *download,
                        tk_error *error)
{
    session s = {pool, .download = download};
    bool done = open_port(&s, port, error) && list(&s, error) && fetch_all(&s, folder, error);
    if (s.descriptor >= 0)
        close(s.descriptor);
    return done || tk_fail_within(error, "%s", port);
}
