// The autotuner's stages. tune.c gives their order.
#ifndef TILEC_RUNTIME_TUNING_TUNING_H
#define TILEC_RUNTIME_TUNING_TUNING_H

#include "runtime/timing.h"
#include "runtime/variant.h"

typedef struct Trial {
    tilec_trial result; // its outcome is TILEC_TRIAL_SLOWER until more is known
    tilec_request request;
    tilec_variant *variant; // null if it does not compile
    tilec_grid grid;
    tilec_status failure; // of one that was skipped
    Digest key;           // of its record
} Trial;

typedef struct Tuning {
    Job *job;
    tilec_kernel *kernel;
    tilec_request request;
    tilec_tuning_options options;
    Bench bench;
    LIST(Trial) trials;
    bool *is_key; // for each parameter, by @triton.autotune's `key`; null where all count
    tilec_variant *best;
} Tuning;

static inline bool trial_is_sound(const Trial *trial) {
    return trial->result.outcome < TILEC_TRIAL_REJECTED;
}

// Launches the trial.
Subject trial_subject(Trial *trial);

// Takes over the error. One that is the candidate's own fault skips it, and any other ends the tuning.
void trial_fail(Tuning *tuning, Trial *trial, tilec_error *error);

// Lists the candidates, and compiles them.
void list_candidates(Tuning *tuning);
void compile_candidates(Tuning *tuning);

// A record holds one candidate's outcome on one kind of GPU, under one timer, for one key.
void recall_records(Tuning *tuning);
void store_records(const Tuning *tuning);

// These two run while the bench is held. The first also saves the buffers that candidates write.
void reject_dissenters(Tuning *tuning);
void race(Tuning *tuning);

#endif
