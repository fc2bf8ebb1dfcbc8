#include "cli/tracking/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/session.h"

enum { SHORT_HASH = 12 };

// A record with the job that holds it.
typedef struct Held {
    Job *job;
    const Record *record;
    const Moment *moment;
    const char *path;
} Held;

typedef struct Historian {
    Job *job;
    History *history;
    Strings metrics;
    bool keeps_order;
} Historian;

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

// Commits that were rebased together have one date, and records of one commit differ only in their own.
static int compare_dates(const Moment *a, const Moment *b) {
    int order = strcmp(*a->commit_date ? a->commit_date : a->date, *b->commit_date ? b->commit_date : b->date);
    order = order ? order : compare_numbers(a->ancestors, b->ancestors);
    order = order ? order : strcmp(a->date, b->date);
    return order ? order : a->given - b->given;
}

static int by_date(const void *a, const void *b) {
    return compare_dates(*(Moment *const *)a, *(Moment *const *)b);
}

static int by_place(const void *a, const void *b) {
    return ((const Point *)a)->moment->place - ((const Point *)b)->moment->place;
}

static const char *copy_text(Job *job, const json_t *object, const char *key, const char *fallback) {
    const char *text = json_text_at(object, key, NULL);
    return text ? job_format(job, "%s", text) : fallback;
}

static const char *name_moment(Job *job, const Moment *moment, bool is_modified) {
    const char *commit = NULL;
    if (moment->commit)
        commit = job_format(job, "%.*s%s", SHORT_HASH, moment->commit, is_modified ? " with changes" : "");
    if (moment->label && commit)
        return job_format(job, "%s (%s)", moment->label, commit);
    return moment->label ? moment->label : commit ? commit : path_last_part(moment->path);
}

static uint64_t hash_members(const json_t *object, const char *const *keys) {
    uint64_t hash = 0;
    for (; *keys; keys++) {
        const json_t *member = json_object_get(object, *keys);
        const char *text = json_text_at(object, *keys, "");
        hash = hash * 0x9E3779B97F4A7C15 + hash_bytes(text, strlen(text)) +
               (uint64_t)fmin(fabs(json_number_value(member)), 1e18);
    }
    return hash;
}

static Moment *add_moment(const Historian *historian, const Held *held) {
    static const char *const build_keys[] = {"version", "build", "llvm", NULL};
    Job *job = historian->job;
    const json_t *root = held->record->root, *commit = json_object_get(root, "commit");
    Moment *moment = NEW(job, Moment);
    *moment = (Moment){.path = held->path,
                       .label = copy_text(job, root, "label", NULL),
                       .commit = copy_text(job, commit, "hash", NULL),
                       .commit_date = "",
                       .date = "",
                       .yardstick_ms = samples_median(held->job, &held->record->yardstick_ms),
                       .build = hash_members(json_object_get(root, "tilec"), build_keys),
                       .given = historian->history->moments.count};
    moment->name = name_moment(job, moment, json_is_true(json_object_get(commit, "is_modified")));
    if (!historian->keeps_order) {
        moment->commit_date = copy_text(job, commit, "date", "");
        moment->date = copy_text(job, root, "date", "");
        moment->ancestors = json_number_at(commit, "ancestors", 0);
    }
    PUSH(job, historian->history->moments, moment);
    return moment;
}

static const char *course_key(Job *job, const char *kernel, const char *metric) {
    return job_format(job, "%zu %s%s", strlen(metric), metric, kernel);
}

const Course *history_course(Job *job, const History *history, const char *kernel, const char *metric) {
    const char *key = course_key(job, kernel, metric);
    return table_get(&history->courses_by_name, key, strlen(key));
}

// Each as if its round had had the record's usual pace.
static Samples evenly_paced(Job *job, const Samples *ms, const Samples *yardstick_ms) {
    Samples paced = {0};
    double usual = samples_median(job, yardstick_ms);
    for (int i = 0; i < ms->count; i++)
        PUSH(job, paced, ms->items[i] * (yardstick_ms->count == ms->count ? usual / yardstick_ms->items[i] : 1));
    return paced;
}

// False if the kernel has no such figure.
static bool read_point(Job *job, const Record *record, const TrackedKernel *kernel, const char *metric, Point *point) {
    static const char *const input_keys[] = {"source_hash", "arguments",     "arch", "num_warps",
                                             "num_stages",  "configuration", NULL};
    static const char *const work_keys[] = {"ir_bytes", "ptx_bytes", "shared_bytes", NULL};
    point->inputs = hash_members(kernel->object, input_keys);
    point->work = hash_members(kernel->object, work_keys);
    point->ptx_bytes = json_number_at(kernel->object, "ptx_bytes", 0);
    TimeKind kind = time_kind_named(metric);
    if (kind == NO_TIME) {
        const json_t *count = record_member(job, kernel->object, metric);
        point->value = json_number_value(count);
        return json_is_number(count);
    }
    Samples ms = evenly_paced(job, &kernel->times[kind].ms, &record->yardstick_ms);
    point->value = samples_median(job, &ms);
    point->error = ms.count ? samples_standard_error(job, &ms) / point->value : 0;
    return ms.count > 0;
}

static void add_point(const Historian *historian, const Held *held, const TrackedKernel *kernel, const char *metric) {
    Job *job = historian->job;
    History *history = historian->history;
    Point point = {.moment = held->moment};
    if (!read_point(held->job, held->record, kernel, metric, &point))
        return;
    const char *key = course_key(held->job, kernel->name, metric);
    void **slot = table_slot(job, &history->courses_by_name, key, strlen(key));
    if (!*slot) {
        Course *course = *slot = NEW(job, Course);
        *course = (Course){.kernel = job_format(job, "%s", kernel->name), .metric = metric};
        PUSH(job, history->courses, course);
    }
    Course *course = *slot;
    PUSH(job, course->points, point);
}

typedef struct Addition {
    const Historian *historian;
    Held *held;
} Addition;

static void add_record(Job *job, void *data) {
    const Addition *addition = data;
    const Historian *historian = addition->historian;
    Held *held = addition->held;
    held->record = record_read(job, held->path);
    held->moment = add_moment(historian, held);
    for (int k = 0; k < held->record->kernels.count; k++)
        for (int m = 0; m < historian->metrics.count; m++)
            add_point(historian, held, held->record->kernels.items[k], historian->metrics.items[m]);
}

// Moves the first of three into its place among the other two, which are in order.
static void keep_latest(Held held[3]) {
    for (int i = 0; i < 2 && (!held[i + 1].moment || compare_dates(held[i].moment, held[i + 1].moment) > 0); i++) {
        Held later = held[i];
        held[i] = held[i + 1];
        held[i + 1] = later;
    }
}

static double usual_yardstick_ms(Job *job, const History *history) {
    Samples all = {0};
    for (int i = 0; i < history->moments.count; i++)
        if (history->moments.items[i]->yardstick_ms > 0)
            PUSH(job, all, history->moments.items[i]->yardstick_ms);
    return samples_median(job, &all);
}

static bool share_commit(const Moment *a, const Moment *b) {
    return a->commit && b->commit && strcmp(a->commit, b->commit) == 0;
}

// Only their files tell apart the records of one commit.
static void name_repeated_commits(Job *job, const History *history) {
    Moment *const *moments = history->moments.items;
    for (int i = 0, count = history->moments.count; i < count; i++) {
        bool is_repeated = (i > 0 && share_commit(moments[i - 1], moments[i])) ||
                           (i + 1 < count && share_commit(moments[i], moments[i + 1]));
        if (is_repeated && !moments[i]->label)
            moments[i]->name = job_format(job, "%s in %s", moments[i]->name, path_last_part(moments[i]->path));
    }
}

static void put_in_order(Job *job, History *history) {
    qsort(history->moments.items, (size_t)history->moments.count, sizeof(Moment *), by_date);
    for (int i = 0; i < history->moments.count; i++)
        history->moments.items[i]->place = i;
    double usual_ms = usual_yardstick_ms(job, history);
    for (int c = 0; c < history->courses.count; c++) {
        Course *course = history->courses.items[c];
        qsort(course->points.items, (size_t)course->points.count, sizeof(Point), by_place);
        for (int i = 0; time_kind_named(course->metric) != NO_TIME && i < course->points.count; i++) {
            Point *point = &course->points.items[i];
            point->value *= point->moment->yardstick_ms > 0 ? usual_ms / point->moment->yardstick_ms : 1;
        }
    }
}

History *history_read(Job *job, Strings paths, Strings metrics) {
    Historian historian = {job, NEW(job, History), .keeps_order = paths.count == 2};
    for (int i = 0; i < metrics.count; i++)
        if (!strings_have(historian.metrics, metrics.items[i]))
            PUSH(job, historian.metrics, metrics.items[i]);
    for (TimeKind kind = 0; !metrics.count && kind < TIME_KIND_COUNT; kind++)
        PUSH(job, historian.metrics, TIME_METRICS[kind]);
    Held held[3];
    for (int i = 0; i < COUNT_OF(held); i++)
        held[i] = (Held){.job = job_create_child(job)};
    for (int i = 0; i < paths.count; i++) {
        job_release(held[0].job);
        held[0].path = paths.items[i];
        if (job_run(held[0].job, add_record, &(Addition){&historian, &held[0]}) != STATUS_OK)
            job_fail(job, held[0].job->status, "%s", held[0].job->message);
        keep_latest(held);
    }
    put_in_order(job, historian.history);
    name_repeated_commits(job, historian.history);
    historian.history->last[0] = held[1].record;
    historian.history->last[1] = held[2].record;
    return historian.history;
}
