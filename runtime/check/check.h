// What the parts of tilec_check share. check.c runs the launch in each way, replica.c holds the copies of memory that
// this takes, verdict.c judges each buffer, parting.c traces a failure to its line, and report.c puts that into words.
#ifndef TILEC_RUNTIME_CHECK_CHECK_H
#define TILEC_RUNTIME_CHECK_CHECK_H

#include "runtime/devices/regions.h"
#include "runtime/reference/reference.h"
#include "runtime/variant.h"
#include "support/agreement.h"

// Memory that one or more of the launch's buffers cover, and what it holds after each run.
typedef struct Extent {
    Region place;           // on the device
    unsigned char *before;  // the launch
    unsigned char *result;  // on the device
    unsigned char *work;    // where the other runs take place
    unsigned char *written; // not zero for each byte that the reference interpreter wrote
    unsigned char *reference;
} Extent;

typedef struct Check {
    Job *job;
    tilec_variant *variant;
    Arguments given; // with a value for each parameter
    tilec_grid grid;
    tilec_check_options options;
    tilec_launch_options launch;
    Sources sources;
    const Region *regions; // on the device; one for each source
    LIST(Extent) extents;
    Function *function; // the tile IR
} Check;

enum { MAX_RANK_SHOWN = 64 };

// A buffer that is judged.
typedef struct Output {
    const Check *check;
    const Region *region;
    const tilec_arg *buffer;
    const Extent *extent;
    size_t offset; // in the extent
    int rank;
    const int64_t *shape;
    Comparison comparison;
    bool agrees;
    size_t untouched;                                  // mismatches that still hold what they did before the launch
    int64_t low[MAX_RANK_SHOWN], high[MAX_RANK_SHOWN]; // the box around the mismatches
    size_t unwritten, first_unwritten, nans;
    bool is_uninitialised, is_meant_to_be_written;
    bool is_excused;       // it does not agree, but the order decides it
    bool is_incomplete;    // it is an output, and keeps uninitialised elements
    const char *relies_on; // the uninitialised buffers whose content changes it, or null
    Comparison noise;      // the most that the reference differed from itself by
} Output;

// replica.c
void replica_take_before(Check *check);
void replica_take_results(Check *check);
// Gives the place of work the content from before the launch.
void replica_reset(const Check *check);
// Where a device's own memory is the place of work, gives it its results back.
void replica_finish(const Check *check);
const Extent *replica_extent_of(const Check *check, const Region *region);
// The same arguments and options, in the place of work.
tilec_arg *replica_arguments(const Check *check);
tilec_launch_options replica_options(const Check *check);

// check.c
// The regions that a launch with these arguments would have, and its parameters.
CpuLaunch check_describe(const Check *check, const tilec_arg *args, const tilec_launch_options *options,
                         Sources *sources);
// Runs the reference interpreter on what the place of work holds. Each variation above zero settles in another way
// what the language leaves open.
void check_run_reference(const Check *check, int variation, Probing probing);

// verdict.c. Reports on each buffer, and fails the job if any is wrong.
void check_judge(const Check *check);

// parting.c. Each adds a note at the line behind a failure, if there is one. `element` is its name in the message.
void trace_mismatch(Text *out, const Output *output, size_t index, const char *element);
void trace_unwritten(Text *out, const Output *output, const char *element);

// report.c
// Call it before the output's comparison is made.
void report_prepare(Output *output);
void report_verdicts(const Check *check, Output *const *outputs, int count);

#endif
