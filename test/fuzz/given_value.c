#include "test/fuzz/given_value.h"

#include "support/values/passing.h"

typedef struct Given {
    const char *text;
    tilec_arg *arg;
} Given;

static void read_or_fail(Job *job, void *data) {
    const Given *given = data;
    Value value = value_of_expression(&(Scope){.job = job, .bindings = &(Table){0}, .label = "value"}, given->text);
    *given->arg = value_to_argument(&(Passing){job, .place = place_nowhere}, "value", value);
}

bool read_given_value(Job *job, const char *text, tilec_arg *arg) {
    return job_run(job, read_or_fail, &(Given){text, arg}) == STATUS_OK;
}
