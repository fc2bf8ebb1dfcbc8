// The source that a report shows: each function that has code in the kernel, whole, and nothing else of its file.
#include <stdlib.h>
#include <string.h>

#include "runtime/report/report.h"

typedef struct Gathering {
    Report *report;
    Table texts; // the Lines of each SourceFile. Under Python, each function has a SourceFile of its own
    Table files; // the first SourceLine of each path
    int file_count;
} Gathering;

static const char *key_of(Job *job, const char *path, int number) {
    return job_format(job, "%d %s", number, path);
}

static SourceLine *find_line(const Report *report, const char *path, int number) {
    const char *key = key_of(report->job, path, number);
    return table_get(&report->lines_by_place, key, strlen(key));
}

SourceLine *report_line_at(const Report *report, const Place *place) {
    place = place_in_user_code(place);
    return place ? find_line(report, place->file->path, place->line) : NULL;
}

static void add_line(Gathering *gathering, const char *path, int number, const char *text) {
    Report *report = gathering->report;
    Job *job = report->job;
    const char *key = key_of(job, path, number);
    void **slot = table_slot(job, &report->lines_by_place, key, strlen(key));
    if (*slot)
        return;
    void **first = table_slot(job, &gathering->files, path, strlen(path) + 1);
    SourceLine *line = *slot = NEW(job, SourceLine);
    *line = (SourceLine){.path = path, .text = text, .number = number};
    line->file = *first ? ((const SourceLine *)*first)->file : gathering->file_count++;
    *first = *first ? *first : line;
    PUSH(job, report->lines, line);
}

static const Lines *lines_of(Gathering *gathering, const SourceFile *file) {
    Job *job = gathering->report->job;
    void **slot = table_slot(job, &gathering->texts, (const void *)&file, sizeof file);
    if (!*slot) {
        Lines lines = split_lines(job, file->text);
        *slot = job_copy(job, &lines, sizeof lines);
    }
    return *slot;
}

static size_t indent_of(const char *line) {
    return strspn(line, " \t");
}

static bool is_definition(const char *line) {
    return strncmp(line + indent_of(line), "def ", strlen("def ")) == 0;
}

// Comments, blank lines and the bracket that closes the parameters say nothing of where a body ends.
static bool has_code(const char *line) {
    return !strchr("#)", line[indent_of(line)]);
}

// Positions count from zero. Printed IR has no `def`, and is shown whole.
static void add_function(Gathering *gathering, const Place *place) {
    const Lines *lines = lines_of(gathering, place->file);
    int at = place->line - 1, first = at, last = at;
    if (at < 0 || at >= lines->count) {
        add_line(gathering, place->file->path, place->line, "");
        return;
    }
    while (first && !is_definition(lines->items[first]))
        first--;
    bool is_found = is_definition(lines->items[first]);
    for (int next = at + 1; next < lines->count; next++) {
        if (!has_code(lines->items[next]))
            continue;
        if (is_found && indent_of(lines->items[next]) <= indent_of(lines->items[first]))
            break;
        last = next;
    }
    for (int i = first; i <= last; i++)
        add_line(gathering, place->file->path, i + 1, lines->items[i]);
}

static void add_calls(Gathering *gathering, const Place *place) {
    for (place = place_in_user_code(place); place; place = place_in_user_code(place->caller))
        if (!report_line_at(gathering->report, place))
            add_function(gathering, place);
}

static int by_file_and_number(const void *a, const void *b) {
    const SourceLine *first = *(SourceLine *const *)a, *second = *(SourceLine *const *)b;
    return first->file != second->file ? first->file - second->file : first->number - second->number;
}

void report_list_sources(Report *report) {
    Gathering gathering = {.report = report};
    add_calls(&gathering, report->function->place);
    const Listing *listings[] = {&report->tile_ir, &report->layout_ir};
    for (int i = 0; i < COUNT_OF(listings); i++)
        for (int row = 0; row < listings[i]->count; row++)
            add_calls(&gathering, listings[i]->items[row].place);
    if (report->lines.count)
        qsort((void *)report->lines.items, (size_t)report->lines.count, sizeof(SourceLine *), by_file_and_number);
    for (int i = 0; i < report->lines.count; i++)
        report->lines.items[i]->index = i;
}
