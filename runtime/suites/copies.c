#include "runtime/suites/copies.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/arguments/signature.h"
#include "runtime/arguments/values.h"
#include "runtime/suites/request.h"

const char *short_digest(Job *job, Digest digest) {
    enum { DIGITS = 12 };
    DigestText text = digest_text(&digest);
    return job_copy(job, text.digits, DIGITS);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const ModuleInput *)a)->name, ((const ModuleInput *)b)->name);
}

static json_t *inputs_as_json(Job *job, ModuleInputs inputs, bool are_variables) {
    json_t *object = json_object();
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i].is_variable == are_variables)
            json_object_set_new(object, json_text_as_written(job, inputs.items[i].name),
                                json_text(inputs.items[i].contents.data));
    return object;
}

static json_t *answer_as_json(Job *job, const Answer *answer) {
    if (answer->refusal)
        return json_pack("{so}", "error", json_text(answer->refusal));
    if (answer->value.kind == TILEC_ARG_ABSENT)
        return json_null();
    Text value = {.job = job};
    value_spell_whole(&value, &answer->value);
    return json_text(text_string(&value));
}

typedef struct Copying {
    tilec_module *module;
    const Transcript *transcript;
    const char *json;
} Copying;

static void write_copy(Job *job, void *data) {
    Copying *copying = data;
    tilec_module *module = copying->module;
    ModuleInputs inputs = module_inputs(job, module);
    if (inputs.count)
        qsort(inputs.items, (size_t)inputs.count, sizeof *inputs.items, by_name);
    MainPackage package = module->package.root ? module->package : (MainPackage){"", "."};
    json_t *copy = json_pack("{so so so so so}", "text", json_text(module_text(module).data), "package",
                             json_text(package.name), "root", json_text(package.root), "files",
                             inputs_as_json(job, inputs, false), "variables", inputs_as_json(job, inputs, true));
    json_t *answers = json_object();
    for (int i = 0; i < copying->transcript->answers.count; i++) {
        const Answer *answer = copying->transcript->answers.items[i];
        json_object_set_new(answers, json_text_as_written(job, answer->question), answer_as_json(job, answer));
    }
    if (module->has_resolver)
        json_object_set_new(copy, "answers", answers);
    copying->json = json_dumps(copy, JSON_COMPACT);
}

const SuiteCopy *copy_of_module(Job *job, tilec_module *module, const Transcript *transcript) {
    Copying copying = {module, transcript, NULL};
    json_in_arena(job, write_copy, &copying);
    SuiteCopy copy = {short_digest(job, digest_of(copying.json, strlen(copying.json))), copying.json,
                      module->has_resolver};
    return job_copy(job, &copy, sizeof copy);
}

static _Noreturn void fail_on_copy(Job *job, const tilec_module *module, const char *fault) {
    job_fail(job, STATUS_INVALID, "%s: error: the suite's copy of this file is damaged: %s", module->path, fault);
}

static Bytes bytes_of(const json_t *string) {
    return (Bytes){json_string_value(string), json_string_length(string)};
}

static void add_inputs(Job *job, tilec_module *module, json_t *inputs, bool are_variables) {
    const char *name = NULL;
    json_t *contents = NULL;
    json_object_foreach(inputs, name, contents) {
        if (!json_is_string(contents))
            fail_on_copy(job, module, job_format(job, "\"%s\" must be a string", name));
        module_add_input(job, module, (ModuleInput){name, bytes_of(contents), are_variables});
    }
}

static Answer read_answer(Job *job, const tilec_module *module, const char *question, const json_t *given) {
    Answer answer = {.question = question, .refusal = json_string_value(json_object_get(given, "error"))};
    if (answer.refusal || json_is_null(given))
        return answer;
    if (!json_is_string(given))
        fail_on_copy(job, module, job_format(job, "the answer to %s must be a string", question));
    tilec_arg arg = suite_constant(job, job_format(job, "the answer to %s: ", question), json_string_value(given));
    Rule rule = {.name = question, .is_constexpr = true, .type = TILEC_NO_TYPE};
    answer.value = *signature_of((Keeper){job, &job->arena}, &(Arguments){&arg, 1, &rule, 1});
    return answer;
}

typedef struct Filling {
    tilec_module *module;
    const char *json;
    Bytes text;
    json_t *files, *variables, *answers;
} Filling;

static void parse_copy(Job *job, void *data) {
    Filling *filling = data;
    tilec_module *module = filling->module;
    json_t *copy = json_parse(job, "the copy of a source", (Bytes){filling->json, strlen(filling->json)});
    json_error_t error;
    if (json_unpack_ex(copy, &error, 0, "{ss% ss ss so so s?o}", "text", &filling->text.data, &filling->text.size,
                       "package", &module->package.name, "root", &module->package.root, "files", &filling->files,
                       "variables", &filling->variables, "answers", &filling->answers) != 0)
        fail_on_copy(job, module, error.text);
}

// No other thread has the module yet, so its store needs no lock.
static void keep_answers(Job *store, void *data) {
    const Filling *filling = data;
    Transcript *transcript = NEW(store, Transcript);
    const char *question = NULL;
    json_t *given = NULL;
    json_object_foreach(filling->answers, question, given) {
        Answer answer = read_answer(store, filling->module, job_format(store, "%s", question), given);
        answer.refusal = answer.refusal ? job_format(store, "%s", answer.refusal) : NULL;
        transcript_add(store, transcript, job_copy(store, &answer, sizeof answer));
    }
    filling->module->transcript = transcript;
}

static Bytes fill_from_copy(Job *job, tilec_module *module, const void *json) {
    if (!json || module->has_resolver || module->has_objects)
        job_fail(job, STATUS_USAGE, "a copy of a source needs its JSON, and takes neither `resolve` nor `ask`");
    Filling filling = {.module = module, .json = json};
    json_in_arena(job, parse_copy, &filling);
    add_inputs(job, module, filling.files, false);
    add_inputs(job, module, filling.variables, true);
    module->is_copy = true;
    module->has_resolver = module->has_objects = filling.answers;
    if (filling.answers)
        job_run_in(job, &module->store, keep_answers, &filling);
    Keeper keeper = {job, &module->store.arena};
    module->package =
        (MainPackage){keep_string(keeper, module->package.name), keep_string(keeper, module->package.root)};
    return filling.text;
}

tilec_error *tilec_module_load_copy(tilec_context *context, const char *path, const char *copy,
                                    const tilec_module_options *options, tilec_module **module) {
    return module_load_filled(context, path, options, fill_from_copy, copy, module);
}
