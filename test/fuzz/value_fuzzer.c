// Evaluates a value of the command line, in which every name that starts with a capital is 64. Also reads it as a
// suite's JSON.
#include "support/suites/suite.h"
#include "support/values/values.h"
#include "test/fuzz/fuzzer.h"

static bool look_up(void *names, const char *name, Value *value) {
    (void)names;
    *value = integer_value(64);
    return name[0] >= 'A' && name[0] <= 'Z';
}

static const char *suggest(void *names, const char *unknown) {
    (void)names, (void)unknown;
    return "";
}

static void read_argument(Job *job, void *text) {
    Scope scope = {.job = job, .bindings = &(Table){0}, .look_up = look_up, .suggest = suggest};
    value_of_binding(&scope, &(Binding){.name = "x", .text = text});
}

static void try_input(Job *job, Input input) {
    // A value that names a file would read whatever this machine has there.
    if (!strstr(input.bytes, ".npy") && job_run(job, read_argument, (void *)input.bytes) == STATUS_INTERNAL)
        job_fail_again(job);
    suite_parse(job, "the suite", (Bytes){input.bytes, input.size});
}
