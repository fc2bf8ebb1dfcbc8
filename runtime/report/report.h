// What the parts of tilec_report share.
//
// The kernel is compiled once more, with each operation's number in place of its source line. The PTX's line info, and
// the SASS's after it, then say which operation every instruction belongs to, and the operation knows its source. Line
// info changes no instruction, so the simulator's counts for the launched PTX hold for this one, statement by
// statement.
//
// listings.c makes the stages, sources.c the source lines, costs.c sums the counts, advice.c judges them, and text.c
// and data.c write it all out: for a terminal, and for the page in page/.
#ifndef TILEC_RUNTIME_REPORT_REPORT_H
#define TILEC_RUNTIME_REPORT_REPORT_H

#include "runtime/devices/assembling.h"
#include "runtime/devices/debug/line_counts.h"
#include "runtime/variant.h"
#include "support/json.h"

typedef struct Costs {
    SimCounts counts;
    uint64_t conversions; // of a tile to another layout, once a program
} Costs;

typedef struct SourceLine {
    int index; // in the report's list
    int file;  // counted in the order of first use
    const char *path, *text;
    int number;
    Costs costs;
} SourceLine;

// A line of a stage.
typedef struct Row {
    const char *text;
    const Place *place; // may be null
    const Op *op;       // in layout IR; may be null
    uint64_t executions;
} Row;

typedef LIST(Row) Listing;

typedef struct Advice {
    const Place *place;
    const char *text;
    double weight; // the share of its kind of cost that could be saved
} Advice;

typedef struct Occupancy {
    int programs, warps, most_warps; // on one multiprocessor
    const char *limit;
} Occupancy;

typedef struct Report {
    Job *job;
    tilec_report_entry entry;
    const Code *code;

    Function *function; // after the last pass
    const Op **ops;     // by id
    Listing tile_ir, layout_ir, ptx, sass;
    Assembled assembled; // its `assembler` is null if there is none, and its registers are then an estimate
    const char *why_no_sass;

    Table lines_by_place;
    LIST(SourceLine *) lines; // by file and number

    CountedLaunch launch;
    Costs *op_costs; // by id
    Costs total;
    Occupancy occupancy;
    LIST(Advice) advice; // the weightiest first
} Report;

// The lines of a text, without their ends.
typedef LIST(const char *) Lines;
Lines split_lines(Job *job, const char *text);

// listings.c. SASS takes a process, so it is made only for the page.
void report_list_stages(Report *report, bool wants_sass);
// Whether a line of PTX is neither a directive, a label nor a comment.
bool is_ptx_statement(const char *line);

// sources.c
// Lists the functions in which the listings' places lie.
void report_list_sources(Report *report);
// The line of the user's own code; null for no place.
SourceLine *report_line_at(const Report *report, const Place *place);

// costs.c
void report_count(Report *report);

static inline uint64_t sectors_of(const SimCounts *counts) {
    return counts->global_load_sectors + counts->global_store_sectors;
}

// advice.c
void report_advise(Report *report);

// text.c
void report_write_text(Text *out, const Report *report);
// What was counted, such as "the grid's 4 programs".
const char *report_describe_launch(const Report *report);

// data.c. Call it under json_in_arena.
json_t *report_data(const Report *report);
// The position of a place's line, or -1.
json_t *report_line_data(const Report *report, const Place *place);

// schedule.c. What each loop does in one trip, and who holds which shared memory when.
json_t *report_loops_data(const Report *report);
json_t *report_leases_data(const Report *report);

#endif
