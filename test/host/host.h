// What the tests of the public library share.
#ifndef TILEC_TEST_HOST_HOST_H
#define TILEC_TEST_HOST_HOST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilec.h>

#include <cmocka.h>

enum { MOST_ELEMENTS = 512, STEP_BLOCK = 64 };

#define OK(call) expect_outcome(call, TILEC_OK, "", __FILE__, __LINE__)
#define FAILS(call, status, words) expect_outcome(call, status, words, __FILE__, __LINE__)
void expect_outcome(tilec_error *error, tilec_status status, const char *words, const char *file, int line);

#define assert_contains(text, words)                                                                                   \
    if (!strstr(text, words))                                                                                          \
    fail_msg("no \"%s\" in:\n%s", words, text)

// A context with kernels.tile loaded.
typedef struct Host {
    tilec_context *context;
    tilec_device *device;
    tilec_module *module;
    _Atomic int compiles; // as the log tells them
    char last_detail[512];
} Host;

// The disk cache is off unless the options name a folder.
tilec_error *host_open(Host *host, tilec_device_kind kind, tilec_context_options options);
void host_close(Host *host);
tilec_kernel *host_kernel(const Host *host, const char *name);

// A call of one of the step_ kernels, on a buffer of its own.
typedef struct Step {
    const char *kernel;   // default: step_plain
    int n, step, skipped; // the kernel's `x` starts `skipped` elements into the buffer
    int num_warps;
    unsigned flags;
    tilec_variant *pinned;
} Step;

tilec_request step_request(const Host *host, Step step, void *buffer, tilec_arg args[3]);
tilec_error *step_compile(const Host *host, Step step, tilec_variant **variant);
tilec_grid step_grid(Step step);
// These fail with TILEC_INTERNAL on a wrong result, and may run on any thread.
tilec_error *step_prepare(const Host *host, void **buffer);
tilec_error *step_verify(const Host *host, Step step, int times, void *buffer);
tilec_error *step_run(const Host *host, Step step);

// Runs `product` on matrices of small integers, and checks the result.
tilec_error *product_run(const Host *host, int depth, int a_row, unsigned flags);

// A path in a folder that is removed when the program ends. The last eight stay valid.
const char *scratch_path(const char *name);
void write_text(const char *path, const char *text);
void remove_tree(const char *path);

// A test's count of repetitions, which the environment may raise.
int count_from_environment(const char *name, int usual);

#endif
