// What the tests of the IR, its passes and its interpreter have in common.
#ifndef TILEC_TEST_UNIT_IR_FIXTURE_H
#define TILEC_TEST_UNIT_IR_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compiler/ir/text.h"

#define TILES "tilec-ir 2 tiles\ntarget sm=90 num_warps=4 num_stages=3\n"
#define LAYOUTS "tilec-ir 2 layouts\ntarget sm=90 num_warps=4 num_stages=3\n"

// Runs `body` in a job of its own, and fails the test if the job fails.
static inline void expect_success(void (*body)(Job *job, void *data), void *data) {
    Job job = {0};
    Status status = job_run(&job, body, data);
    if (status != STATUS_OK)
        print_error("%s\n", job.message);
    job_release(&job);
    assert_int_equal(status, STATUS_OK);
}

static inline void expect_fault(void (*body)(Job *job, void *data), void *data, const char *part_of_message) {
    Job job = {0};
    Status status = job_run(&job, body, data);
    bool matches = status == STATUS_INVALID && strstr(job.message, part_of_message);
    if (!matches)
        print_error("wanted `%s`, got: %s\n", part_of_message, status ? job.message : "no error");
    job_release(&job);
    assert_true(matches);
}

// Declares a cmocka test whose body has a `job`.
#define JOB_TEST(name)                                                                                                 \
    static void name##_body(Job *job, void *data);                                                                     \
    static void name(void **state) {                                                                                   \
        expect_success(name##_body, *state);                                                                           \
    }                                                                                                                  \
    static void name##_body(Job *job __attribute__((unused)), void *data __attribute__((unused)))

static inline Function *parse_ir(Job *job, const char *text) {
    SourceFile *file = NEW(job, SourceFile);
    *file = (SourceFile){.path = "test.ir", .text = text, .length = strlen(text)};
    return ir_parse(job, NEW(job, LayoutSource), file);
}

static inline const char *printed(const Function *function) {
    Text text = {.job = function->job};
    ir_print(&text, function);
    return text_string(&text);
}

#endif
