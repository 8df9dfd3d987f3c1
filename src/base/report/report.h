/* One self-contained HTML page, written from top to bottom. All text is escaped here. */
#pragma once

#include "base/file.h"
#include "common/prepare.h"

typedef struct {
    tk_output output;
    tk_pool pool;            /* for the page's texts and charts, until it is finished */
    const char *closing_tag; /* of the table, figures or gallery under way */
    int columns, cell;
} tk_report;

bool tk_report_open(tk_report *report, const char *path, const char *title, tk_error *error);
/* The page replaces an older one only if all of it was written. */
bool tk_report_close(tk_report *report, tk_error *error);
/* The same two for a stream that stays the caller's. */
void tk_report_start(tk_report *report, FILE *stream, const char *title);
void tk_report_finish(tk_report *report);

TK_PRINTF(2) void tk_report_heading(tk_report *report, const char *format, ...);
TK_PRINTF(2) void tk_report_text(tk_report *report, const char *format, ...);

/* A headline number. Those that follow each other form a row. */
TK_PRINTF(3) void tk_report_figure(tk_report *report, const char *name, const char *format, ...);

/* Starts a table. Cells then fill it row by row, until anything else is written. */
void tk_report_table(tk_report *report, const char *const *headings, int columns);
TK_PRINTF(2) void tk_report_cell(tk_report *report, const char *format, ...);
/* A cell tinted by `shade`, from -1 (bad) through 0 to 1 (good). */
TK_PRINTF(3) void tk_report_shaded_cell(tk_report *report, double shade, const char *format, ...);

/* A picture with a caption. Those that follow each other form a gallery. */
TK_PRINTF(3) void tk_report_picture(tk_report *report, const tk_frame *frame, const char *format, ...);

typedef enum { TK_CHART_LINE, TK_CHART_POINTS, TK_CHART_BARS } tk_chart_style;

typedef struct {
    const char *name;
    tk_chart_style style;
    int count;
    const double *x, *y;     /* x NULL: 1, 2, 3...; points that are not finite are left out */
    const char *const *tips; /* shown on hovering over a point or bar; may be NULL */
} tk_series;

typedef struct {
    const char *title;
    double low, high; /* equal: fit the data */
    bool logarithmic;
} tk_chart_axis;

typedef struct {
    const char *title;
    tk_chart_axis x, y;
    const tk_series *series;
    int series_count;
} tk_chart;

void tk_report_chart(tk_report *report, const tk_chart *chart);

/* The chart alone, as an SVG document. */
void tk_chart_write(const tk_chart *chart, FILE *stream);
