// What the fuzzers share. Any input may be refused, but none may crash, leak or cause an internal error.
#ifndef TILEC_TEST_FUZZ_FUZZER_H
#define TILEC_TEST_FUZZ_FUZZER_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/job.h"
#include "tilec.h"

typedef struct Input {
    const char *bytes; // followed by a zero byte
    size_t size;
} Input;

// Each fuzzer defines this.
static void try_input(Job *job, Input input);

// try_input may set this, to keep an input out of the corpus.
static bool is_dull;

static inline _Noreturn void report_finding(const char *message) {
    fprintf(stderr, "finding: %s\n", message);
    abort();
}

// Frees the error.
static inline bool succeeds(tilec_error *error) {
    if (!error)
        return true;
    if (tilec_error_status(error) == TILEC_INTERNAL)
        report_finding(tilec_error_message(error));
    tilec_error_free(error);
    return false;
}

// A path that holds the input until the next call.
static inline const char *input_as_file(Job *job, Input input) {
    static int file = -1;
    if (file < 0)
        file = memfd_create("input", 0);
    if (ftruncate(file, 0) != 0 || pwrite(file, input.bytes, input.size, 0) != (ssize_t)input.size)
        report_finding("the input cannot be written");
    return job_format(job, "/proc/self/fd/%d", file);
}

static void try_copy(Job *job, void *input) {
    try_input(job, *(Input *)input);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { // NOLINT(readability-identifier-naming)
    // Not in the arena, so that AddressSanitizer sees a read past its end.
    char *copy = calloc(size + 1, 1);
    memcpy(copy, bytes, size);
    Job job = {0};
    is_dull = false;
    if (job_run(&job, try_copy, &(Input){copy, size}) == STATUS_INTERNAL)
        report_finding(job.message);
    job_release(&job);
    free(copy);
    return is_dull ? -1 : 0;
}

#endif
