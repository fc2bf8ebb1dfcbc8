// Draws lines with a band over one numeric sweep, and otherwise bars with whiskers. Both span the 20th to the 80th
// percentile.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/benchmark/report.h"
#include "cli/svg.h"

enum { WIDTH = 960, HEIGHT = 480, LEFT = 72, RIGHT = 770, TOP = 64, BOTTOM = 390, MAX_LABELS = 16, NAME_BYTES = 22 };

typedef struct Mark {
    bool is_present;
    double low, middle, high;
} Mark;

typedef struct Plot {
    Text out;
    const json_t *results;
    Rate rate;
    size_t rows, providers;
    double *places; // of each row, from 0 to 1
    bool has_lines;
    double top;
} Plot;

static const char *label_of(const Plot *plot, size_t row) {
    return json_text_at(json_array_get(json_object_get(plot->results, "rows"), row), "label", "");
}

static Mark mark_of(const Plot *plot, size_t row, size_t provider) {
    const json_t *run = results_provider(plot->results, row, provider);
    double fast = json_number_at(run, "p20_us", 0), median = json_number_at(run, "median_us", 0);
    double slow = json_number_at(run, "p80_us", 0);
    if (!plot->rate.key || fast <= 0)
        return (Mark){fast > 0, fast, median, slow};
    double rate = json_number_at(run, plot->rate.key, 0);
    return (Mark){true, rate * median / slow, rate, rate * median / fast};
}

static double x_of(const Plot *plot, size_t row) {
    return LEFT + (RIGHT - LEFT) * plot->places[row];
}

static double y_of(const Plot *plot, double value) {
    return BOTTOM - (BOTTOM - TOP) * value / plot->top;
}

// Values that grow by one factor are spaced evenly, like those that are no numbers.
static void place_rows(Plot *plot) {
    double *values = plot->places = NEW_ARRAY(plot->out.job, double, plot->rows);
    bool is_geometric = true;
    plot->has_lines = plot->rows > 1;
    for (size_t row = 0; row < plot->rows; row++) {
        char *end = NULL;
        values[row] = strtod(label_of(plot, row), &end);
        plot->has_lines &= !*end && isfinite(values[row]) && (row == 0 || values[row] > values[row - 1]);
        is_geometric &= row < 2 || values[row] * values[row - 2] == values[row - 1] * values[row - 1];
    }
    double first = values[0], span = values[plot->rows - 1] - first, count = (double)plot->rows;
    for (size_t row = 0; row < plot->rows; row++)
        values[row] = !plot->has_lines ? ((double)row + 0.5) / count
                      : is_geometric   ? (double)row / (count - 1)
                                       : (values[row] - first) / span;
}

static void draw_axes(Plot *plot) {
    Job *job = plot->out.job;
    double step = pow(10, floor(log10(plot->top / 2)));
    step *= plot->top / step > 10 ? 2 : plot->top / step < 4 ? 0.5 : 1;
    for (int tick = 0; tick * step <= plot->top; tick++) {
        double y = y_of(plot, tick * step);
        text_printf(&plot->out, "<path d=\"M%d %.1fH%d\" stroke=\"%s\"/>\n", LEFT, y, RIGHT, tick ? "#e4e4e4" : "#444");
        svg_text(&plot->out, LEFT - 8, y + 4, "\" text-anchor=\"end\"", job_format(job, "%g", tick * step), SIZE_MAX);
    }
    size_t skip = 1 + (plot->rows - 1) / MAX_LABELS, longest = 0;
    for (size_t row = 0; row < plot->rows; row++)
        longest = strlen(label_of(plot, row)) > longest ? strlen(label_of(plot, row)) : longest;
    bool is_crowded = 8 * longest * plot->rows / skip > RIGHT - LEFT;
    for (size_t row = 0; row < plot->rows; row += skip)
        svg_text(&plot->out, x_of(plot, row), BOTTOM + 18, is_crowded ? " rotate(25)\"" : "\" text-anchor=\"middle\"",
                 label_of(plot, row), NAME_BYTES);
    svg_text(&plot->out, (LEFT + RIGHT) / 2.0, is_crowded ? HEIGHT - 12 : BOTTOM + 44, "\" text-anchor=\"middle\"",
             json_text_at(plot->results, "sweep", ""), SIZE_MAX);
    svg_text(&plot->out, 20, (TOP + BOTTOM) / 2.0, " rotate(-90)\" text-anchor=\"middle\"",
             plot->rate.unit ? plot->rate.unit : "microseconds", SIZE_MAX);
}

// Rows from `first` up to `end`, none of which is missing.
static void draw_stretch(Plot *plot, size_t provider, const char *colour, size_t first, size_t end) {
    text_printf(&plot->out, "<path fill=\"%s\" fill-opacity=\"0.2\" d=\"", colour);
    for (size_t row = first; row < end; row++)
        text_printf(&plot->out, "%c%.1f %.1f", row == first ? 'M' : 'L', x_of(plot, row),
                    y_of(plot, mark_of(plot, row, provider).high));
    for (size_t row = end; row-- > first;)
        text_printf(&plot->out, "L%.1f %.1f", x_of(plot, row), y_of(plot, mark_of(plot, row, provider).low));
    text_printf(&plot->out,
                "Z\"/>\n<path fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-linecap=\"round\" d=\"", colour,
                provider ? 1.5 : 2.5);
    for (size_t row = first; row < end; row++)
        text_printf(&plot->out, "%c%.1f %.1fh0", row == first ? 'M' : 'L', x_of(plot, row),
                    y_of(plot, mark_of(plot, row, provider).middle));
    text_add(&plot->out, "\"/>\n");
}

static void draw_line(Plot *plot, size_t provider, const char *colour) {
    for (size_t first = 0, end = 0; first < plot->rows; first = ++end) {
        while (end < plot->rows && mark_of(plot, end, provider).is_present)
            end++;
        if (end > first)
            draw_stretch(plot, provider, colour, first, end);
    }
}

static void draw_bars(Plot *plot, size_t provider, const char *colour) {
    double width = fmin(60, 0.8 * (RIGHT - LEFT) / (double)(plot->rows * plot->providers));
    for (size_t row = 0; row < plot->rows; row++) {
        Mark mark = mark_of(plot, row, provider);
        double x = x_of(plot, row) + width * ((double)provider - (double)plot->providers / 2);
        if (mark.is_present)
            text_printf(
                &plot->out,
                "<path fill=\"%s\" d=\"M%.1f %dV%.1fh%.1fV%dZ\"/><path stroke=\"#222\" d=\"M%.1f %.1fV%.1f\"/>\n",
                colour, x, BOTTOM, y_of(plot, mark.middle), 0.9 * width, BOTTOM, x + 0.45 * width, y_of(plot, mark.low),
                y_of(plot, mark.high));
    }
}

static void draw_provider(Plot *plot, size_t provider) {
    const char *colour = SVG_COLOURS[provider % SVG_COLOUR_COUNT];
    (plot->has_lines ? draw_line : draw_bars)(plot, provider, colour);
    bool is_present = false;
    for (size_t row = 0; row < plot->rows; row++)
        is_present |= mark_of(plot, row, provider).is_present;
    double y = TOP + 20 * (double)provider;
    text_printf(&plot->out, "<path d=\"M%d %.0fh16v8h-16Z\" fill=\"%s\"/>\n", RIGHT + 16, y,
                is_present ? colour : "#ddd");
    svg_text(&plot->out, RIGHT + 38, y + 8, is_present ? "\"" : "\" fill=\"#999\" text-decoration=\"line-through\"",
             json_text_at(results_provider(plot->results, 0, provider), "name", ""), NAME_BYTES);
}

const char *plot_results(Job *job, const json_t *results) {
    Plot plot = {.out = {.job = job},
                 .results = results,
                 .rate = results_rate(results),
                 .rows = json_array_size(json_object_get(results, "rows")),
                 .providers = json_array_size(json_object_get(results, "providers"))};
    for (size_t row = 0; row < plot.rows; row++)
        for (size_t provider = 0; provider < plot.providers; provider++)
            plot.top = fmax(plot.top, 1.05 * mark_of(&plot, row, provider).high);
    if (!isnormal(plot.top))
        return NULL;
    place_rows(&plot);
    svg_start(&plot.out, WIDTH, HEIGHT);
    svg_text(&plot.out, LEFT, 26, "\" font-size=\"15\"",
             job_format(job, "%s on %s", json_text_at(results, "kernel", ""), json_text_at(results, "device", "")),
             SIZE_MAX);
    svg_text(&plot.out, LEFT, 45, "\" fill=\"#555\"",
             job_format(job, "Median and 20th to 80th percentile; %s is better. Timer: %s.",
                        plot.rate.key ? "higher" : "lower", json_text_at(results, "timer", "")),
             SIZE_MAX);
    draw_axes(&plot);
    for (size_t provider = plot.providers; provider-- > 0;)
        draw_provider(&plot, provider);
    text_add(&plot.out, "</svg>\n");
    return text_string(&plot.out);
}
