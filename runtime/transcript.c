#include "runtime/transcript.h"

#include <string.h>

#include "runtime/arguments/signature.h"
#include "runtime/arguments/values.h"

static const Answer *find(const Transcript *transcript, const char *question) {
    return table_get(&transcript->by_question, question, strlen(question));
}

void transcript_add(Job *job, Transcript *transcript, const Answer *answer) {
    void **slot = table_slot(job, &transcript->by_question, answer->question, strlen(answer->question));
    if (*slot)
        return;
    *slot = (void *)answer;
    PUSH(job, transcript->answers, answer);
}

// A helper that keeps count answers one call differently each time within a compile.
static const char *with_turn(Reading *reading, const char *question) {
    void **slot = table_slot(reading->job, &reading->turns, question, strlen(question));
    int *turn = *slot = *slot ? *slot : NEW(reading->job, int);
    return job_format(reading->job, "%s #%d", question, ++*turn);
}

static Answer replay(Reading *reading, const char *question) {
    const Transcript *transcript = reading->module->transcript;
    const Answer *answer = find(transcript, with_turn(reading, question));
    answer = answer ? answer : find(transcript, question);
    if (answer)
        return *answer;
    reading->unanswered = job_format(reading->job,
                                     "the recorded program was never asked for %s; record it again with this tilec, "
                                     "these constants and this architecture",
                                     question);
    return (Answer){.refusal = reading->unanswered};
}

static void write_down(Reading *reading, const char *question, Answer answer) {
    const Answer *first = find(reading->transcript, question);
    const char *this_turn = with_turn(reading, question);
    if (first && is_same_string(first->refusal, answer.refusal) && argument_is_same(&first->value, &answer.value))
        return;
    answer.question = first ? this_turn : question;
    transcript_add(reading->job, reading->transcript, job_copy(reading->job, &answer, sizeof answer));
}

static void check_value(Job *job, void *data) {
    Answer *answer = data;
    Rule rule = {.name = answer->question, .is_constexpr = true, .type = TILEC_NO_TYPE};
    answer->value = *signature_of((Keeper){job, &job->arena}, &(Arguments){&answer->value, 1, &rule, 1});
}

static Answer checked(Job *job, const char *name, tilec_arg value) {
    Answer answer = {.question = name, .value = value};
    Status status = job_run(job, check_value, &answer);
    if (status == STATUS_NO_MEMORY)
        job_fail_again(job);
    return status == STATUS_OK ? answer : (Answer){.refusal = job->message};
}

Answer answer_name(Reading *reading, const char *module, const char *name) {
    Job *job = reading->job;
    const tilec_module_options *options = &reading->module->options;
    const char *question = job_format(job, "%s:%s", module, name);
    Answer answer = {0};
    tilec_arg value = {.kind = TILEC_ARG_ABSENT};
    if (reading->module->transcript)
        answer = replay(reading, question);
    else if (options->resolve(options->host, module, name, &value))
        answer = checked(job, name, value);
    if (reading->transcript)
        write_down(reading, question, answer);
    return answer;
}

static void free_error(void *error) {
    tilec_error_free(error);
}

static Answer ask_host(Reading *reading, const char *question, const tilec_arg *operands) {
    Job *job = reading->job;
    const tilec_module_options *options = &reading->module->options;
    tilec_arg value = {.kind = TILEC_ARG_ABSENT};
    tilec_error *error = options->ask(options->host, question, operands, &value);
    if (!error)
        return checked(job, question, value);
    job_defer(job, free_error, error);
    if (tilec_error_status(error) == TILEC_NO_MEMORY)
        job_fail(job, STATUS_NO_MEMORY, "%s", tilec_error_message(error));
    return (Answer){.refusal = tilec_error_message(error)};
}

Answer answer_question(Reading *reading, const char *question, const tilec_arg *operands) {
    if (!reading->transcript && !reading->module->transcript)
        return ask_host(reading, question, operands);
    Text whole = {.job = reading->job};
    text_add(&whole, question);
    value_spell_whole(&whole, operands);
    Answer answer =
        reading->module->transcript ? replay(reading, text_string(&whole)) : ask_host(reading, question, operands);
    if (reading->transcript)
        write_down(reading, text_string(&whole), answer);
    return answer;
}
