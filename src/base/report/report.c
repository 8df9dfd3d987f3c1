#include "base/report/report.h"

#include "base/embedded.h"
#include "base/numbers.h"
#include "base/png/encode.h"
#include "base/report/markup.h"

#include <math.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdlib.h>

extern const tk_embedded tk_report_files[];

static const char end_figures[] = "</section>\n", end_gallery[] = "</div>\n";
static const char end_table[] = "</tr></table></div>\n";

static void put_between(FILE *stream, const char *before, const char *text, const char *after)
{
    fputs(before, stream);
    tk_markup_text(stream, text);
    fputs(after, stream);
}

static void put_formatted(FILE *stream, const char *before, const char *format, va_list arguments,
                          const char *after)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return;
    put_between(stream, before, text, after);
    free(text);
}

/* In a function that takes a format and its arguments. */
#define PUT_ARGUMENTS(stream, before, format, after)             \
    do {                                                         \
        va_list arguments;                                       \
        va_start(arguments, format);                             \
        put_formatted(stream, before, format, arguments, after); \
        va_end(arguments);                                       \
    } while (0)

/* Ends the group under way, unless it is the one that `closing_tag` closes. */
static FILE *enter(tk_report *report, const char *opening_tag, const char *closing_tag)
{
    FILE *stream = report->output.stream;
    if (report->closing_tag != closing_tag) {
        fputs(report->closing_tag ? report->closing_tag : "", stream);
        fputs(opening_tag, stream);
        report->closing_tag = closing_tag;
    }
    return stream;
}

static FILE *top_level(tk_report *report)
{
    return enter(report, "", NULL);
}

void tk_report_start(tk_report *report, FILE *stream, const char *title)
{
    *report = (tk_report){.output.stream = stream};
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
          stream);
    tk_markup_text(stream, title);
    fprintf(stream, "</title>\n<style>\n%s</style></head><body>\n",
            tk_embedded_find(tk_report_files, "report.css")->data);
    put_between(stream, "<h1>", title, "</h1>\n");
}

void tk_report_finish(tk_report *report)
{
    fputs("</body></html>\n", top_level(report));
    tk_pool_free(&report->pool);
}

bool tk_report_open(tk_report *report, const char *path, const char *title, tk_error *error)
{
    tk_output output;
    if (!tk_output_open(&output, path, error))
        return false;
    tk_report_start(report, output.stream, title);
    report->output = output;
    return true;
}

bool tk_report_close(tk_report *report, tk_error *error)
{
    tk_report_finish(report);
    return tk_output_commit(&report->output, error);
}

void tk_report_heading(tk_report *report, const char *format, ...)
{
    PUT_ARGUMENTS(top_level(report), "<h2>", format, "</h2>\n");
}

void tk_report_text(tk_report *report, const char *format, ...)
{
    PUT_ARGUMENTS(top_level(report), "<p>", format, "</p>\n");
}

void tk_report_figure(tk_report *report, const char *name, const char *format, ...)
{
    FILE *stream = enter(report, "<section class=\"figures\">", end_figures);
    PUT_ARGUMENTS(stream, "<div><b>", format, "</b>");
    put_between(stream, "", name, "</div>\n");
}

void tk_report_table(tk_report *report, const char *const *headings, int columns)
{
    top_level(report);
    FILE *stream = enter(report, "<div class=\"table\"><table><tr>", end_table);
    for (int i = 0; i < columns; i++)
        put_between(stream, "<th>", headings[i], "</th>");
    report->columns = columns;
    report->cell = 0;
}

static FILE *start_cell(tk_report *report, double shade)
{
    FILE *stream = report->output.stream;
    if (report->cell++ % report->columns == 0)
        fputs("</tr>\n<tr>", stream);
    if (fabs(shade) > 0)
        fprintf(stream, "<td style=\"background:rgba(%s,%.2f)\">", shade > 0 ? "0,114,178" : "213,94,0",
                0.55 * TK_MIN(fabs(shade), 1));
    else
        fputs("<td>", stream);
    return stream;
}

void tk_report_cell(tk_report *report, const char *format, ...)
{
    PUT_ARGUMENTS(start_cell(report, 0), "", format, "</td>");
}

void tk_report_shaded_cell(tk_report *report, double shade, const char *format, ...)
{
    PUT_ARGUMENTS(start_cell(report, shade), "", format, "</td>");
}

void tk_report_picture(tk_report *report, const tk_frame *frame, const char *format, ...)
{
    tk_pool pool = {0};
    size_t size;
    const uint8_t *png = tk_image_encode(&pool, frame, &size);
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *text =
        sodium_bin2base64(TK_NEW(&pool, char, room), room, png, size, sodium_base64_VARIANT_ORIGINAL);
    FILE *stream = enter(report, "<div class=\"gallery\">", end_gallery);
    fprintf(stream, "<figure><img alt=\"\" src=\"data:image/png;base64,%s\">", text);
    PUT_ARGUMENTS(stream, "<figcaption>", format, "</figcaption></figure>\n");
    tk_pool_free(&pool);
}

void tk_report_chart(tk_report *report, const tk_chart *chart)
{
    tk_chart_write(chart, top_level(report));
}
