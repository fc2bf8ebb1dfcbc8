// Runs a fragment of hand-written PTX in the simulator.
#ifndef TILEC_TEST_UNIT_SIM_HARNESS_H
#define TILEC_TEST_UNIT_SIM_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/sim/sim.h"

enum { TRIAL_WORDS = 2048, TRIAL_SHARED_BYTES = 8192 };

// In `body`, `data` is the buffer's address and `mine` that of the thread's word; `smem` is shared memory and `slot`
// the address of the thread's word in it; `t`, `warp` and `program` are numbers; `first` holds in warp 0 and `leader`
// in thread 0. Registers r, d, h, p are free. The parameter `map` is a tensor map.
typedef struct Trial {
    const char *globals, *directives, *body;
    int threads, programs; // 32 and 1 unless set
    bool cooperative, allows_races;
    uint64_t seed, step_limit;
    _Alignas(32) uint32_t words[TRIAL_WORDS];
    unsigned char map[SIM_TENSOR_MAP_BYTES];
    SimCounts counts;
    SimFault fault;
    char message[1024], printed[1024];
} Trial;

static inline const char *trial_text(Job *job, const Trial *trial) {
    return job_format(
        job,
        ".version 8.7\n.target sm_90a\n.address_size 64\n.extern .shared .align 1024 .b8 smem[];\n%s\n"
        ".visible .entry trial(.param .u64 .ptr .global .align 1 buffer, .param .align 64 .b8 map[128]) %s {\n"
        ".reg .b32 r<16>, t, warp, program, slot; .reg .b64 d<8>, data, mine; .reg .b16 h<4>;\n"
        ".reg .pred p<4>, first, leader; ld.param.u64 data, [buffer]; mov.u32 t, %%tid.x;\n"
        "mov.u32 program, %%ctaid.x; shr.u32 warp, t, 5; mad.wide.u32 mine, t, 4, data;\n"
        "mov.u32 slot, smem; mad.lo.u32 slot, t, 4, slot; setp.eq.u32 first, warp, 0;\n"
        "setp.eq.u32 leader, t, 0;\n%s\n}",
        trial->globals ? trial->globals : "", trial->directives ? trial->directives : "", trial->body);
}

static inline void note_printed(void *listener, const char *line) {
    Trial *trial = listener;
    size_t length = strlen(trial->printed);
    snprintf(trial->printed + length, sizeof trial->printed - length, "%s|", line);
}

static inline void launch_trial(Job *job, Trial *trial, const char *text, size_t length) {
    Region region = {"data", (unsigned char *)trial->words, .size = sizeof trial->words, .parameter = 1};
    void *parameters[] = {&region.bytes, trial->map};
    SimLaunch launch = {.common = {.grid = {trial->programs ? (uint32_t)trial->programs : 1, 1, 1},
                                   .parameters = parameters,
                                   .parameter_count = COUNT_OF(parameters),
                                   .regions = &region,
                                   .region_count = 1,
                                   .seed = trial->seed,
                                   .step_limit = trial->step_limit,
                                   .print = note_printed,
                                   .listener = trial},
                        .threads = trial->threads ? trial->threads : 32,
                        .shared_bytes = TRIAL_SHARED_BYTES,
                        .cooperative = trial->cooperative,
                        .allows_races = trial->allows_races};
    sim_run(job, sim_decode_with_pointers(job, text, length, NULL, (int[]){0}, 1), &launch, &trial->counts,
            &trial->fault);
}

static inline void trial_job(Job *job, void *data) {
    const char *text = trial_text(job, data);
    launch_trial(job, data, text, strlen(text));
}

// Leaves the message empty if the kernel ran to its end.
static inline void run_trial(Trial *trial) {
    Job job = {0};
    Status status = job_run(&job, trial_job, trial);
    snprintf(trial->message, sizeof trial->message, "%s", status == STATUS_OK ? "" : job.message);
    job_release(&job);
}

static inline void expect_success(Trial *trial) {
    run_trial(trial);
    if (trial->message[0])
        fail_msg("%s\nin: %s", trial->message, trial->body);
}

static inline void expect_fault(Trial *trial, const char *words) {
    run_trial(trial);
    if (!strstr(trial->message, words))
        fail_msg("expected '%s', got '%s'\nin: %s", words, trial->message, trial->body);
}

#endif
