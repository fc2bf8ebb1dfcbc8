// A provider is one way to compute a benchmark's results: steps that this process queues, or an outside program.
#ifndef TILEC_CLI_BENCHMARK_PROVIDER_H
#define TILEC_CLI_BENCHMARK_PROVIDER_H

#include "cli/benchmark/recipe.h"
#include "cli/benchmark/timing.h"
#include "cli/execution.h"

typedef struct Touch {
    const Buffer *buffer;
    unsigned accesses; // TILEC_MAY_ bits
    double leeway;     // of what is written there, as from tilec_variant_leeway
} Touch;

typedef struct Step {
    tilec_work *queue; // null where an outside program is to run it
    void *data;
    Launch *launch;   // of a kernel, else null
    const char *path; // of the kernel's file
    LIST(Touch) touches;
    const char *note; // how it is configured, or null
    bool is_opaque;   // its code is unknown
} Step;

typedef enum Standing { STANDING_READY, STANDING_SKIPPED, STANDING_WRONG } Standing;

typedef struct Provider {
    Recipe *recipe;
    LIST(Step) steps;
    Standing standing;
    const char *reason; // why it is not ready
    bool has_failed;    // it is skipped for a fault of its own, not because the machine lacks something
    const char *note;
    json_t *trials;       // of its kernels' tuning
    Samples ms, round_ms; // every sample, and each round's median
} Provider;

// What a buffer is to the providers together.
typedef struct Role {
    const DeviceBuffer *placed;
    bool is_written;
    bool is_read_first; // some provider depends on its first content
    bool is_result;     // each rival must give it
    bool is_input;      // the subject only reads it, so no rival may change it
    const unsigned char *expected;
} Role;

// All providers at one point of a sweep. The first is the subject, whose first kernel's arguments they share.
typedef struct Contest {
    Job *job;
    Session *session;
    Execution *subject; // holds every provider's buffers
    LIST(Provider) providers;
    LIST(Role) roles;
    bool is_timed;
} Contest;

// Each of these makes a step of `provider`. Where the machine lacks something, it fails with STATUS_UNAVAILABLE.
Step subject_step(Contest *contest, Provider *provider, Launch *launch);
Step kernel_step(Contest *contest, Provider *provider, StepText *text);
Step cublas_step(Contest *contest, const StepText *text);
Step precompiled_step(Contest *contest, const StepText *text);

bool names_cublas(const StepText *text);
bool names_precompiled(const StepText *text);

// A step's values are written in the subject's names.
Value step_value(Contest *contest, const StepText *step, Setting setting);
int64_t step_integer(Contest *contest, const StepText *step, Setting setting, int64_t least, int64_t most);

// What the provider's first and last step that touch the buffer do to it, and what any does.
typedef struct Accesses {
    unsigned first, last, any;
    bool is_taken; // as an argument, touched or not
} Accesses;
Accesses provider_accesses(const Provider *provider, const Buffer *buffer);

// What the roundings in its known steps allow for a buffer; with a null one, for any.
double provider_leeway(const Provider *provider, const Buffer *buffer);

// Null for a buffer that is not on the device.
const Role *contest_role(const Contest *contest, const Buffer *buffer);

// What the buffer holds when a provider starts: its first content, or poison.
const unsigned char *role_start(Job *job, const Role *role);

// The program ends with `job`.
Outside *outside_start(Job *job, const char *command);

// Whether the shell found no such program.
bool outside_is_missing(const Outside *outside);

// Has the program run once, and gives for each role its content afterwards; null where it is neither a result nor an
// input that was changed. These two fail with STATUS_UNAVAILABLE if the program declines or breaks down.
const unsigned char **outside_run(Job *job, const Contest *contest, Provider *provider);
Samples outside_time(Job *job, Provider *provider, const tilec_timing_options *timing);

#endif
