// The autotuner's stages. tune.c gives their order.
#ifndef TILEC_RUNTIME_TUNING_TUNING_H
#define TILEC_RUNTIME_TUNING_TUNING_H

#include "runtime/accesses.h"
#include "runtime/tuning/timing.h"

typedef struct Tuning Tuning;

typedef struct Trial {
    tilec_trial result; // its outcome is TILEC_TRIAL_SLOWER until more is known
    const Tuning *tuning;
    tilec_kernel *kernel;
    tilec_request request;
    bool is_completed;      // the request holds all that the decorators supply
    tilec_variant *variant; // null if it does not compile
    tilec_grid grid;
    Footprint footprint;
    double *leeways; // for each parameter
} Trial;

// A buffer whose content the candidates must agree on.
typedef struct Output {
    const char *name;
    const tilec_arg *buffer;
    double leeway;
} Output;

struct Tuning {
    Job *job;
    tilec_kernel *kernel;
    tilec_request request;
    tilec_tuning_options options;
    Bench bench;
    LIST(Trial) trials;
    bool *is_key;           // for each parameter, by @triton.autotune's `key`; null where all count
    const char *served_key; // by which launches find the choice; null unless the candidates are the decorator's
    LIST(Output) outputs;
    bool is_declined;  // no candidate could be run safely, so none was timed
    const char *doubt; // as in tilec_trial
    tilec_variant *best;
};

static inline bool trial_is_sound(const Trial *trial) {
    return trial->result.outcome < TILEC_TRIAL_REJECTED;
}

static inline bool is_lenient(const Tuning *tuning) {
    return tuning->options.flags & TILEC_TUNE_LENIENTLY;
}

// Launches the trial.
Subject trial_subject(Trial *trial);

// Takes over the error. One that is the candidate's own fault skips it, and any other ends the tuning.
void trial_fail(Tuning *tuning, Trial *trial, tilec_error *error);

// candidates.c and compiling.c
void list_candidates(Tuning *tuning);
tilec_error *trial_compile(Trial *trial);
void compile_candidates(Tuning *tuning);

// records.c. A time is that of one candidate's code and grid, on one kind of GPU, under one timer, for one key.
void recall_times(Tuning *tuning);
Trial *recall_choice(Tuning *tuning); // the best, compiled; or null
void store_records(const Tuning *tuning, const Trial *best);
void serve_choice(const Tuning *tuning, const Trial *best); // to requests under TILEC_TUNED

// The rest run while the bench is held.

// saving.c. Saves all that candidates may write, and lists the outputs. Gives null, or why none may run.
const char *save_written_memory(Tuning *tuning);

// vote.c
void reject_dissenters(Tuning *tuning);

// race.c
void race(Tuning *tuning);
void benchmark_by_host(Tuning *tuning);

#endif
