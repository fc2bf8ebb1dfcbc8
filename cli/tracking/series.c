#include "cli/tracking/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/svg.h"
#include "support/bits.h"
#include "support/files.h"

enum { WIDTH = 1000, HEIGHT = 480, LEFT = 64, RIGHT = 680, TOP = 44, BOTTOM = 380, MAX_LABELS = 24, NAME_BYTES = 36 };

struct Series {
    const Record *newest;
    const char *const *labels;
    int count;
    const char *metric;
    double **values; // for each kernel of the newest record, and each place; 0 where there is none
};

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

static void draw_axes(Chart *chart, const char *const *labels) {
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
        svg_text(&chart->out, x_of(chart, i), BOTTOM + 16, " rotate(35)\"", path_last_part(labels[i]), NAME_BYTES / 2);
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

Series *series_create(Job *job, const Record *newest, const char *const *labels, int count, const char *metric) {
    Series *series = NEW(job, Series);
    *series = (Series){newest, labels, count, metric, NEW_ARRAY(job, double *, newest->kernels.count)};
    for (int k = 0; k < newest->kernels.count; k++)
        series->values[k] = NEW_ARRAY(job, double, count);
    return series;
}

void series_add(Job *job, Series *series, int place, const Record *record) {
    bool is_time = strcmp(series->metric, TIME_METRIC) == 0;
    for (int k = 0; k < series->newest->kernels.count; k++) {
        const TrackedKernel *kernel = record_find(record, series->newest->kernels.items[k]->name);
        if (kernel)
            series->values[k][place] = is_time ? samples_median(job, &kernel->ms)
                                               : json_number_value(record_member(job, kernel->object, series->metric));
    }
}

static Line trace_kernel(Job *job, const Series *series, int kernel) {
    Line line = {.name = series->newest->kernels.items[kernel]->name, .order = kernel};
    line.ratios = NEW_ARRAY(job, double, series->count);
    for (int i = 0; i < series->count; i++) {
        double value = series->values[kernel][i];
        line.first = line.first > 0 ? line.first : value;
        if (value > 0 && isnormal(value / line.first))
            line.last = line.ratios[i] = value / line.first;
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

const char *series_draw(Job *job, const Series *series) {
    int count = series->count;
    const char *metric = series->metric;
    Chart chart = {.out = {.job = job}, .records = count, .low = 0.95, .high = 1.05};
    LIST(Line) lines = {0};
    const Record *newest = series->newest;
    for (int k = 0; k < newest->kernels.count; k++) {
        Line line = trace_kernel(job, series, k);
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
    draw_axes(&chart, series->labels);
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
