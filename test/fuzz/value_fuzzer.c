// Evaluates a value of the command line, in which every name that starts with a capital is 64.
#include "cli/values.h"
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

static void try_input(Job *job, Input input) {
    Scope scope = {.job = job, .label = "x=", .look_up = look_up, .suggest = suggest};
    if (!strstr(input.bytes, ".npy"))
        value_of_argument(&scope, input.bytes);
    value_of_expression(&scope, input.bytes);
}
