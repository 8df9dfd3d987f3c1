#include "node/host/diagram.h"

#include "base/file.h"
#include "base/file_kind.h"
#include "base/report/markup.h"
#include "node/boards/nrf52840/wiring.h"
#include "node/boards/stm32f767/wiring.h"

#include <string.h>

/* The board stands on the left and its parts on the right, so no wire crosses another. */
enum {
    WIDTH = 760,
    MARGIN = 16,
    BOARD_RIGHT = 236,
    PART_LEFT = 500,
    PITCH = 30,
    PAD = 10,
    GAP = 14,
    TOP = 56
};

typedef struct {
    FILE *stream;
    int y;
} sheet;

static void put_text(const sheet *s, int x, int y, const char *style, const char *text)
{
    fprintf(s->stream, "<text x=\"%d\" y=\"%d\" %s>", x, y, style);
    tk_markup_text(s->stream, text);
    fputs("</text>\n", s->stream);
}

static void put_box(const sheet *s, int left, int right, int top, int bottom)
{
    fprintf(s->stream,
            "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"5\" fill=\"none\" stroke=\"#222\" "
            "stroke-width=\"1.5\"/>\n",
            left, top, right - left, bottom - top);
}

/* It hangs from the wire, at the part's end. */
static void put_pull_down(const sheet *s, int y, int kohm)
{
    enum { X = PART_LEFT - 22 };
    fprintf(s->stream,
            "<circle cx=\"%d\" cy=\"%d\" r=\"3\"/><path d=\"M%d %dv11h-12m0 -4h-26v8h26zm-26 4h-12v4m-7 "
            "0h14m-11 3h8m-5 3h2\" fill=\"none\" stroke=\"#222\"/>\n",
            X, y, X, y);
    tk_line value = {0};
    tk_line_add(&value, kohm % 1000 ? "%d kΩ" : "%d MΩ", kohm % 1000 ? kohm : kohm / 1000);
    put_text(s, X - 62, y + 17, "text-anchor=\"end\" font-size=\"11\"", value.text);
}

static void put_wire(const sheet *s, const tk_wiring_row *row, tk_pin_namer name_pin, int y)
{
    tk_line pin = {0};
    name_pin(row, &pin);
    put_text(s, BOARD_RIGHT - PAD, y + 4, "text-anchor=\"end\"", pin.text);
    put_text(s, PART_LEFT + PAD, y + 4, "", row->terminal);
    fprintf(s->stream, "<path d=\"M%d %dH%d\" stroke=\"#1a5fb4\" stroke-width=\"2\"/>\n", BOARD_RIGHT, y,
            PART_LEFT);
    if (row->pull_down_kohm)
        put_pull_down(s, y, row->pull_down_kohm);
}

static void put_board(sheet *s, const char *name, const tk_wiring_row *rows, tk_build build,
                      tk_pin_namer name_pin)
{
    int board_top = s->y, part_top = s->y;
    const char *part = NULL;
    for (const tk_wiring_row *row = rows;; row++) {
        if (row->builds && (!(row->builds & build) || !row->part))
            continue;
        if (part && (!row->builds || strcmp(part, row->part) != 0)) {
            put_box(s, PART_LEFT, WIDTH - MARGIN, part_top, s->y + PAD);
            put_text(s, WIDTH - MARGIN - PAD, part_top + PITCH / 2 + 8,
                     "text-anchor=\"end\" font-weight=\"bold\"", part);
            part_top = s->y += PAD + GAP;
        }
        if (!row->builds)
            break;
        part = row->part;
        put_wire(s, row, name_pin, s->y + PITCH / 2 + 4);
        s->y += PITCH;
    }
    put_box(s, MARGIN, BOARD_RIGHT, board_top, s->y - GAP);
    put_text(s, MARGIN + PAD, board_top + PITCH / 2 + 8, "font-weight=\"bold\"", name);
    s->y += GAP;
}

static void put_sheet(sheet *s, tk_build build, const char *title)
{
    s->y = TOP;
    put_text(s, MARGIN, TOP - 22, "font-size=\"18\" font-weight=\"bold\"", title);
    put_board(s, "nRF52840 DK", tk_nrf52840_wiring, build, tk_nrf52840_name_pin);
    if (build == TK_BUILD_TWO_CHIP)
        put_board(s, "Nucleo-F767ZI", tk_stm32f767_wiring, build, tk_stm32f767_name_pin);
    put_text(s, MARGIN, s->y, "",
             "Every part also needs ground and its supply. Fit each resistor at the part's end of its wire.");
    s->y += MARGIN;
}

bool tk_diagram_write(tk_build build, const char *title, const char *path, tk_error *error)
{
    tk_output output;
    sheet trial = {fopen("/dev/null", "we")}; /* for the height */
    if (!trial.stream)
        return tk_fail(error, "cannot open /dev/null");
    put_sheet(&trial, build, title);
    fclose(trial.stream);
    if (!tk_output_open(&output, path, error))
        return false;
    fprintf(output.stream,
            "<!-- " TK_GENERATED_MARK ": tusker node wiring -->\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" "
            "font-size=\"13\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, trial.y);
    put_sheet(&(sheet){output.stream}, build, title);
    fputs("</svg>\n", output.stream);
    return tk_output_commit(&output, error);
}
