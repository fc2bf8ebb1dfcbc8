#include "cli/tracking/series.h"

#include <math.h>
#include <stdlib.h>

#include "cli/svg.h"
#include "support/bits.h"

enum { WIDTH = 1000, HEIGHT = 480, LEFT = 64, RIGHT = 680, TOP = 44, BOTTOM = 380, MAX_LABELS = 24, NAME_BYTES = 36 };

typedef struct Line {
    const char *name;
    double *ratios; // for each record, to the first that has the kernel; 0 where there is none
    double first, last;
    int order;
} Line;

typedef struct Chart {
    Text out;
    int records;
    double low, high;
} Chart;

static double x_of(const Chart *chart, int record) {
    return LEFT + (double)(RIGHT - LEFT) * record / max_int(chart->records - 1, 1);
}

static double y_of(const Chart *chart, double ratio) {
    return BOTTOM - (BOTTOM - TOP) * (ratio - chart->low) / (chart->high - chart->low);
}

static void draw_axes(Chart *chart, const History *history) {
    Job *job = chart->out.job;
    double step = pow(10, floor(log10((chart->high - chart->low) / 2)));
    if ((chart->high - chart->low) / step > 10)
        step *= 2;
    for (int tick = (int)ceil(chart->low / step); tick * step <= chart->high; tick++) {
        double y = y_of(chart, tick * step);
        text_printf(&chart->out, "<path d=\"M%d %.1fH%d\" stroke=\"#e4e4e4\"/>\n", LEFT, y, RIGHT);
        svg_text(&chart->out, LEFT - 8, y + 4, "\" text-anchor=\"end\"", job_format(job, "%.3g", tick * step),
                 SIZE_MAX);
    }
    for (int i = 0; i < chart->records; i += (chart->records + MAX_LABELS - 1) / MAX_LABELS)
        svg_text(&chart->out, x_of(chart, i), BOTTOM + 16, " rotate(35)\"", history->moments.items[i]->name,
                 NAME_BYTES / 2);
}

static void draw_line(Chart *chart, const Line *line, const char *colour, double width) {
    text_printf(&chart->out, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-linecap=\"round\" d=\"",
                colour, width);
    for (int i = 0; i < chart->records; i++)
        if (line->ratios[i] > 0)
            text_printf(&chart->out, "%c%.1f %.1fh0", i && line->ratios[i - 1] > 0 ? 'L' : 'M', x_of(chart, i),
                        y_of(chart, line->ratios[i]));
    text_add(&chart->out, "\"/>\n");
}

static void draw_named_line(Chart *chart, const Line *line, const char *colour, double width, int place) {
    Job *job = chart->out.job;
    draw_line(chart, line, colour, width);
    const char *label = job_format(job, "%s %+.0f%%", line->name, 100 * (line->last - 1));
    svg_text(&chart->out, RIGHT + 20, TOP + 8 + 20 * place, job_format(job, "\" fill=\"%s\"", colour), label,
             NAME_BYTES);
}

static int by_movement(const void *a, const void *b) {
    const Line *left = a, *right = b;
    double difference = fabs(log(right->last)) - fabs(log(left->last));
    return difference != 0 ? (difference > 0) - (difference < 0) : left->order - right->order;
}

static Line trace_kernel(Job *job, const History *history, int kernel, const char *metric) {
    Line line = {.name = history->last[1]->kernels.items[kernel]->name, .order = kernel};
    line.ratios = NEW_ARRAY(job, double, history->moments.count);
    const Course *course = history_course(job, history, line.name, metric);
    for (int i = 0; course && i < course->points.count; i++) {
        const Point *point = &course->points.items[i];
        line.first = line.first > 0 ? line.first : point->value;
        if (point->value > 0 && isnormal(point->value / line.first))
            line.last = line.ratios[point->moment->place] = point->value / line.first;
    }
    return line;
}

static Line mean_line(Job *job, const Line *lines, int line_count, int count) {
    Line mean = {.name = "geometric mean", .ratios = NEW_ARRAY(job, double, count)};
    for (int i = 0; i < count; i++) {
        double sum = 0, present = 0;
        for (const Line *line = lines; line < lines + line_count; line++) {
            sum += line->ratios[i] > 0 ? log(line->ratios[i]) : 0;
            present += line->ratios[i] > 0;
        }
        if (present > 0)
            mean.last = mean.ratios[i] = exp(sum / present);
    }
    return mean;
}

const char *series_draw(Job *job, const History *history, const char *metric) {
    int count = history->moments.count;
    Chart chart = {.out = {.job = job}, .records = count, .low = 0.95, .high = 1.05};
    LIST(Line) lines = {0};
    const Record *newest = history->last[1];
    for (int k = 0; k < newest->kernels.count; k++) {
        Line line = trace_kernel(job, history, k, metric);
        for (int i = 0; i < count; i++) {
            chart.low = line.ratios[i] > 0 ? fmin(chart.low, 0.97 * line.ratios[i]) : chart.low;
            chart.high = fmax(chart.high, 1.03 * line.ratios[i]);
        }
        if (line.last > 0)
            PUSH(job, lines, line);
    }
    if (!lines.count)
        job_fail(job, STATUS_USAGE, "no kernel of %s has a number '%s' to draw", newest->label, metric);
    qsort(lines.items, (size_t)lines.count, sizeof *lines.items, by_movement);

    svg_start(&chart.out, WIDTH, HEIGHT);
    svg_text(&chart.out, LEFT, 24, "\" font-size=\"15\"", job_format(job, "%s, relative to the first record", metric),
             SIZE_MAX);
    draw_axes(&chart, history);
    // The kernels that moved most get a colour and a name; the others are grey.
    for (int k = lines.count - 1; k >= 0; k--) {
        if (k < SVG_COLOUR_COUNT)
            draw_named_line(&chart, &lines.items[k], SVG_COLOURS[k], 1.5, k + 1);
        else
            draw_line(&chart, &lines.items[k], "#bbbbbb", 1);
    }
    Line mean = mean_line(job, lines.items, lines.count, count);
    draw_named_line(&chart, &mean, "black", 3, 0);
    text_add(&chart.out, "</svg>\n");
    return text_string(&chart.out);
}
