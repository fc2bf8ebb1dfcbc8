// A kernel's times over a history are taken to be levels, with noise around them. Each record starts as a level of its
// own. Neighbours that differ by little are merged, the least different first, until every border that is left exceeds
// the threshold by more than the noise of its two means. With a threshold of 5% and noise of 2%,
//
//     1.00 1.02 0.99 | 1.16 1.14 1.15 1.17
//
// leaves one border. The noise comes from the differences between neighbouring records, of which a step is only one.
//
// A real step in time nearly always comes with other code or another tilec. So the borders that have neither are merged
// first, and need more clearance to stay.
//
// A count has no noise, so each change past the threshold is a step.
#include "cli/tracking/steps.h"

#include <math.h>
#include <stdlib.h>

// How many standard errors beyond the threshold two levels must lie.
static const double CLEARANCE = 2, CLEARANCE_FOR_SAME_WORK = 5;
// For normal noise, the median distance between two readings, in standard deviations.
static const double MEDIAN_DISTANCE = 0.954;

typedef struct Level {
    int first, count; // of the course's points
    double sum;       // of their logarithms
} Level;

typedef struct Search {
    Job *job;
    const Course *course;
    double margin, noise; // of logarithms
    Comparison *comparison;
} Search;

static bool has_same_work(const Point *a, const Point *b) {
    return a->work == b->work && a->moment->build == b->moment->build;
}

static double noise_of(Job *job, const Course *course) {
    const Point *points = course->points.items;
    Samples distances = {0}, errors = {0};
    for (int i = 0; i < course->points.count; i++) {
        PUSH(job, errors, points[i].error);
        if (i > 0)
            PUSH(job, distances, fabs(log(points[i].value / points[i - 1].value)));
    }
    if (distances.count % 2 == 0) // of two distances, one may be the step
        PUSH(job, distances, 0);
    return fmax(samples_median(job, &distances) / MEDIAN_DISTANCE, samples_median(job, &errors));
}

// A record that stands out from two neighbours with its very work was disturbed, so it gives way to their median.
static double steady_value(const Course *course, int index) {
    const Point *point = &course->points.items[index];
    if (index == 0 || index == course->points.count - 1 || !has_same_work(point - 1, point) ||
        !has_same_work(point, point + 1))
        return point->value;
    double low = fmin(point[-1].value, point[1].value), high = fmax(point[-1].value, point[1].value);
    return fmin(fmax(point->value, low), high);
}

static double mean_of(Level level) {
    return level.sum / level.count;
}

static bool starts_other_work(const Search *search, Level level) {
    const Point *first = &search->course->points.items[level.first];
    return !has_same_work(first - 1, first);
}

// Whether the size of the code, which no load moves, steps the same way by more than the threshold.
static bool is_borne_out(const Search *search, Level a, Level b) {
    const Point *first = &search->course->points.items[b.first];
    if (first[-1].ptx_bytes <= 0 || first->ptx_bytes <= 0)
        return false;
    double growth = log(first->ptx_bytes / first[-1].ptx_bytes);
    return (mean_of(b) > mean_of(a) ? growth : -growth) > search->margin;
}

static double least_step(const Search *search, Level a, Level b) {
    if (is_borne_out(search, a, b))
        return search->margin;
    double clearance = starts_other_work(search, b) ? CLEARANCE : CLEARANCE_FOR_SAME_WORK;
    return search->margin + clearance * search->noise * sqrt(1.0 / a.count + 1.0 / b.count);
}

// Merges neighbours that differ by at most this share of the least step, and gives the number of levels left.
static int merge_levels(const Search *search, Level *levels, int count, double share, bool crosses_work) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        levels[kept++] = levels[i];
        while (kept > 1) {
            Level *a = &levels[kept - 2], b = levels[kept - 1];
            bool is_kept = !crosses_work && starts_other_work(search, b);
            if (is_kept || fabs(mean_of(*a) - mean_of(b)) > share * least_step(search, *a, b))
                break;
            *a = (Level){a->first, a->count + b.count, a->sum + b.sum};
            kept--;
        }
    }
    return kept;
}

static void add_step(const Search *search, int index, double before, double after) {
    const Course *course = search->course;
    const Point *old = &course->points.items[index - 1], *new = old + 1;
    const char *kernel = old->inputs != new->inputs ? "the kernel" : NULL;
    const char *cause = cause_in_words(search->job, kernel, old->moment->build != new->moment->build);
    Step step = {course->kernel, course->metric, new->moment, before, after, cause, search->comparison->steps.count};
    PUSH(search->job, search->comparison->steps, step);
}

static void find_steps_in_time(const Search *search) {
    enum { PASSES = 20 };
    int count = search->course->points.count;
    Level *levels = NEW_ARRAY(search->job, Level, count);
    for (int i = 0; i < count; i++)
        levels[i] = (Level){i, 1, log(steady_value(search->course, i))};
    for (int crosses_work = 0; crosses_work < 2; crosses_work++)
        for (int pass = 1; pass <= PASSES; pass++)
            count = merge_levels(search, levels, count, (double)pass / PASSES, crosses_work);
    for (int i = 1; i < count; i++)
        add_step(search, levels[i].first, exp(mean_of(levels[i - 1])), exp(mean_of(levels[i])));
}

// Each count is held against the level's first, so that many small changes add up to a step.
static void find_steps_in_count(const Search *search, double percent) {
    const Point *points = search->course->points.items;
    for (int first = 0, i = 1; i < search->course->points.count; i++) {
        if (verdict_on_counts(points[first].value, points[i].value, percent) == VERDICT_SAME)
            continue;
        add_step(search, i, points[first].value, points[i].value);
        first = i;
    }
}

// A few records can happen to agree, so no kernel is taken to be quieter than most are.
static double usual_noise(Job *job, const History *history) {
    Samples noises = {0};
    for (int i = 0; i < history->courses.count; i++)
        if (time_kind_named(history->courses.items[i]->metric) != NO_TIME)
            PUSH(job, noises, noise_of(job, history->courses.items[i]));
    return samples_median(job, &noises);
}

static int by_moment(const void *a, const void *b) {
    const Step *left = a, *right = b;
    int order = left->moment->place - right->moment->place;
    return order ? order : left->order - right->order;
}

void find_steps(Job *job, const History *history, Criteria criteria, Comparison *comparison) {
    double usual = usual_noise(job, history);
    for (int i = 0; i < history->courses.count; i++) {
        const Course *course = history->courses.items[i];
        double percent = criteria_threshold(criteria, course->metric);
        Search search = {job, course, .margin = log1p(percent / 100), .comparison = comparison};
        if (time_kind_named(course->metric) == NO_TIME) {
            find_steps_in_count(&search, percent);
        } else {
            search.noise = fmax(noise_of(job, course), usual);
            find_steps_in_time(&search);
        }
    }
    if (comparison->steps.count)
        qsort(comparison->steps.items, (size_t)comparison->steps.count, sizeof(Step), by_moment);
    comparison->history = history;
}
