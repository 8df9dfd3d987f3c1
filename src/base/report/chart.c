#include "base/numbers.h"
#include "base/report/markup.h"
#include "base/report/report.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 540, LEFT = 66, RIGHT = 520, TOP = 34, BOTTOM = 290, LEGEND = 346, LEGEND_ROW = 18 };

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#555"};

typedef struct {
    double low, high, step; /* as logarithms if `logarithmic` */
    double from, to;        /* on the page */
    bool logarithmic;
} scale;

static double coordinate(const tk_series *series, bool vertical, int i)
{
    return vertical ? series->y[i] : series->x ? series->x[i] : i + 1;
}

static double round_step(double rough)
{
    double power = pow(10, floor(log10(rough))), digit = rough / power;
    return power * (digit > 5 ? 10 : digit > 2 ? 5 : digit > 1 ? 2 : 1);
}

static double bar_spacing(const tk_series *series)
{
    double spacing = INFINITY;
    for (int i = 1; i < series->count; i++)
        spacing = fmin(spacing, fabs(coordinate(series, false, i) - coordinate(series, false, i - 1)));
    return isfinite(spacing) && spacing > 0 ? spacing : 1;
}

static void cover(scale *s, double value)
{
    value = s->logarithmic ? log10(value) : value;
    if (isfinite(value))
        s->low = fmin(s->low, value), s->high = fmax(s->high, value);
}

static void cover_series(scale *s, const tk_series *series, bool vertical)
{
    bool bars = series->style == TK_CHART_BARS;
    double margin = bars && !vertical ? bar_spacing(series) / 2 : 0;
    for (int i = 0; i < series->count; i++) {
        cover(s, coordinate(series, vertical, i) - margin);
        cover(s, coordinate(series, vertical, i) + margin);
    }
    if (bars && vertical)
        cover(s, 0);
}

static scale make_scale(const tk_chart *chart, bool vertical)
{
    const tk_chart_axis *axis = vertical ? &chart->y : &chart->x;
    scale s = {INFINITY, -INFINITY, 0, vertical ? BOTTOM : LEFT, vertical ? TOP : RIGHT, axis->logarithmic};
    bool fit = axis->low == axis->high, counted = fit && !vertical;
    for (int i = 0; fit && i < chart->series_count; i++) {
        cover_series(&s, &chart->series[i], vertical);
        counted &= !chart->series[i].x;
    }
    if (!fit)
        cover(&s, axis->low), cover(&s, axis->high);
    if (s.low > s.high)
        s.low = 0, s.high = 1;
    if (s.high - s.low <= 1e-9 * fabs(s.high)) {
        double margin = s.high != 0 ? fabs(s.high) / 10 : 1;
        s.low -= margin, s.high += margin;
    }
    s.step = round_step((s.high - s.low) / 7);
    if (s.logarithmic || counted)
        s.step = fmax(s.step, 1);
    if (fit && !counted)
        s.low = floor(s.low / s.step) * s.step, s.high = ceil(s.high / s.step) * s.step;
    return s;
}

static double place(const scale *s, double value)
{
    double share = ((s->logarithmic ? log10(value) : value) - s->low) / (s->high - s->low);
    return isfinite(share) ? s->from + TK_CLAMP(share, 0, 1) * (s->to - s->from) : NAN;
}

static void put_label(FILE *stream, double x, double y, const char *attributes, const char *text)
{
    fprintf(stream, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    tk_markup_text(stream, text ? text : "");
    fputs("</text>\n", stream);
}

static void put_ticks(FILE *stream, const scale *s, bool vertical)
{
    double first = ceil(s->low / s->step - 1e-6);
    for (int i = 0; (first + i) * s->step <= s->high + s->step * 1e-6; i++) {
        double value = s->logarithmic ? pow(10, (first + i) * s->step) : (first + i) * s->step;
        double at = place(s, value), size = fabs(value);
        char text[32];
        snprintf(text, sizeof text, "%g%s",
                 value / (size >= 1e6   ? 1e6
                          : size >= 1e4 ? 1e3
                                        : 1),
                 size >= 1e6   ? "M"
                 : size >= 1e4 ? "k"
                               : "");
        if (vertical) {
            fprintf(stream, "<path d=\"M%d %.1fH%d\" stroke=\"#e4e8eb\"/>", LEFT, at, RIGHT);
            put_label(stream, LEFT - 6, at + 4, "text-anchor=\"end\"", text);
        } else {
            fprintf(stream, "<path d=\"M%.1f %dV%d\" stroke=\"#e4e8eb\"/>", at, TOP, BOTTOM);
            put_label(stream, at, BOTTOM + 16, "text-anchor=\"middle\"", text);
        }
    }
}

static void put_line(FILE *stream, const tk_series *series, const scale *x, const scale *y,
                     const char *colour)
{
    fprintf(stream,
            "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"2\" stroke-linejoin=\"round\" points=\"",
            colour);
    for (int i = 0; i < series->count; i++) {
        double across = place(x, coordinate(series, false, i)), down = place(y, series->y[i]);
        if (isfinite(across + down))
            fprintf(stream, "%.1f,%.1f ", across, down);
    }
    fputs("\"/>\n", stream);
}

static void put_marks(FILE *stream, const tk_series *series, const scale *x, const scale *y,
                      const char *colour)
{
    double width = 0.8 * bar_spacing(series) / (x->high - x->low) * (x->to - x->from);
    double ground = y->logarithmic ? BOTTOM : place(y, 0);
    for (int i = 0; i < series->count; i++) {
        double across = place(x, coordinate(series, false, i)), down = place(y, series->y[i]);
        if (!isfinite(across + down))
            continue;
        fprintf(stream, "<g fill=\"%s\" fill-opacity=\"0.8\">", colour);
        if (series->tips) {
            fputs("<title>", stream);
            tk_markup_text(stream, series->tips[i]);
            fputs("</title>", stream);
        }
        if (series->style == TK_CHART_BARS)
            fprintf(stream, "<path d=\"M%.1f %.1fh%.1fV%.1fh%.1fz\"/></g>\n", across - width / 2, down, width,
                    ground, -width);
        else
            fprintf(stream, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4.5\"/></g>\n", across, down);
    }
}

/* Returns the height that the chart needs. With no stream it only measures. */
static int put_legend(FILE *stream, const tk_chart *chart)
{
    int x = LEFT, y = LEGEND;
    if (chart->series_count < 2)
        return LEGEND - 10;
    for (int i = 0; i < chart->series_count; i++) {
        const char *name = chart->series[i].name;
        if (!name)
            continue;
        int width = 32 + 7 * (int)strlen(name);
        if (x > LEFT && x + width > WIDTH)
            x = LEFT, y += LEGEND_ROW;
        if (stream) {
            fprintf(stream, "<circle cx=\"%d\" cy=\"%d\" r=\"5\" fill=\"%s\"/>", x + 5, y - 4,
                    colours[i % TK_COUNT(colours)]);
            put_label(stream, x + 15, y, "", name);
        }
        x += width;
    }
    return y + 10;
}

void tk_chart_write(const tk_chart *chart, FILE *stream)
{
    scale x = make_scale(chart, false), y = make_scale(chart, true);
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"12\" fill=\"#1d2428\">\n",
            WIDTH, put_legend(NULL, chart));
    put_label(stream, LEFT, 18, "font-size=\"14\" font-weight=\"bold\"", chart->title);
    put_label(stream, (LEFT + RIGHT) / 2.0, BOTTOM + 36, "text-anchor=\"middle\"", chart->x.title);
    put_label(stream, -(TOP + BOTTOM) / 2.0, 14, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
              chart->y.title);
    put_ticks(stream, &x, false);
    put_ticks(stream, &y, true);
    fprintf(stream, "<path d=\"M%d %dV%dH%d\" fill=\"none\" stroke=\"#8a959c\"/>\n", LEFT, TOP, BOTTOM,
            RIGHT);
    for (int i = 0; i < chart->series_count; i++) {
        const tk_series *series = &chart->series[i];
        bool line = series->style == TK_CHART_LINE && series->count > 1;
        (line ? put_line : put_marks)(stream, series, &x, &y, colours[i % TK_COUNT(colours)]);
    }
    put_legend(stream, chart);
    fputs("</svg>\n", stream);
}
