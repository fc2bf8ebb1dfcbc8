#include "runtime/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/ir/text.h"
#include "compiler/passes/passes.h"
#include "runtime/arguments/values.h"
#include "runtime/transcript.h"

// The module keeps notes and environment variables among its files, under names that no path has.
static const char NOTE_MARK[] = "\1note ", VARIABLE_MARK[] = "\1variable ";

struct Snapshot {
    const char *path;
    Bytes contents; // null where there was no such file
    Digest digest;
    atomic_bool is_read; // and not just looked for
    const Snapshot *earlier;
};

typedef struct Storing {
    tilec_module *module;
    const char *path;
    Bytes contents;
    Snapshot *stored;
} Storing;

static void store_snapshot(Job *store, void *data) {
    Storing *storing = data;
    void **slot = table_slot(store, &storing->module->files, storing->path, strlen(storing->path));
    if (!*slot) {
        Snapshot *snapshot = NEW(store, Snapshot);
        Bytes contents = storing->contents;
        snapshot->path = job_format(store, "%s", storing->path);
        if (contents.data) {
            snapshot->contents = (Bytes){job_copy(store, contents.data, contents.size), contents.size};
            snapshot->digest = digest_of(contents.data, contents.size);
        }
        snapshot->earlier = storing->module->latest_file;
        storing->module->latest_file = *slot = snapshot;
    }
    storing->stored = *slot;
}

// Of two threads that read a file at once, the first decides what both see.
static Snapshot *add_snapshot(Job *job, tilec_module *module, const char *path, Bytes contents) {
    Storing storing = {module, path, contents, NULL};
    pthread_mutex_lock(&module->lock);
    job_run(&module->store, store_snapshot, &storing);
    pthread_mutex_unlock(&module->lock);
    if (!storing.stored)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    return storing.stored;
}

static Snapshot *find_snapshot(tilec_module *module, const char *path) {
    pthread_mutex_lock(&module->lock);
    Snapshot *snapshot = table_get(&module->files, path, strlen(path));
    pthread_mutex_unlock(&module->lock);
    return snapshot;
}

static _Noreturn void fail_to_read(Job *job, const char *path, int problem) {
    if (problem == EFBIG)
        job_fail(job, STATUS_INVALID, "%s: error: the file is larger than the limit of %d MiB", path,
                 MAX_SOURCE_BYTES >> 20);
    job_fail(job, STATUS_INVALID, "%s: error: cannot read the file: %s", path, system_error(job, problem));
}

static int load_source(Job *job, const tilec_module *module, const char *path, Bytes *contents) {
    const tilec_context_options *options = &module->context->options;
    int problem = file_load(job, path, MAX_SOURCE_BYTES, contents);
    if (!problem && options->observe_file)
        options->observe_file(options->host, path);
    return problem;
}

void read_main_file(Job *job, tilec_module *module, Bytes text) {
    int problem = text.size > MAX_SOURCE_BYTES ? EFBIG : 0;
    if (!text.data)
        problem = load_source(job, module, module->path, &text);
    if (problem)
        fail_to_read(job, module->path, problem);
    module->main_file = add_snapshot(job, module, module->path, text);
}

static bool read_import(Job *job, void *host, const char *path, const char **bytes, size_t *length) {
    Reading *reading = host;
    Snapshot *snapshot = find_snapshot(reading->module, path);
    if (!snapshot) {
        Bytes contents = {0};
        int problem = reading->module->is_copy ? ENOENT : load_source(job, reading->module, path, &contents);
        bool is_missing = problem == ENOENT || problem == ENOTDIR || problem == EISDIR || problem == ENAMETOOLONG;
        if (problem && !is_missing && problem != EACCES)
            fail_to_read(job, path, problem);
        snapshot = add_snapshot(job, reading->module, path, contents);
    }
    if (!snapshot->contents.data)
        return false;
    hasher_add(&reading->sources, &snapshot->digest, sizeof snapshot->digest);
    if (bytes) {
        snapshot->is_read = true;
        *bytes = snapshot->contents.data;
        *length = snapshot->contents.size;
    }
    return true;
}

Bytes module_text(const tilec_module *module) {
    return module->main_file->contents;
}

ModuleInputs module_inputs(Job *job, tilec_module *module) {
    pthread_mutex_lock(&module->lock);
    const Snapshot *snapshot = module->latest_file;
    pthread_mutex_unlock(&module->lock);
    ModuleInputs inputs = {0};
    for (; snapshot; snapshot = snapshot->earlier) {
        bool is_variable = strncmp(snapshot->path, VARIABLE_MARK, strlen(VARIABLE_MARK)) == 0;
        const char *name = snapshot->path + (is_variable ? strlen(VARIABLE_MARK) : 0);
        if (snapshot->contents.data && snapshot != module->main_file && (is_variable || snapshot->is_read))
            PUSH(job, inputs, ((ModuleInput){name, snapshot->contents, is_variable}));
    }
    return inputs;
}

void module_add_input(Job *job, tilec_module *module, ModuleInput input) {
    const char *key = job_format(job, "%s%s", input.is_variable ? VARIABLE_MARK : "", input.name);
    add_snapshot(job, module, key, input.contents)->is_read = true;
}

static Argument read_answer(Reading *reading, const tilec_arg *value) {
    Argument answer = value_for_kernel(reading->job, value, true);
    if (answer.kind == ARGUMENT_SOURCE)
        hasher_add_string(&reading->sources, answer.string);
    return answer;
}

static const char *ask_host(Job *job, void *host, const char *question, const Argument *operands, Argument *answer) {
    tilec_arg given = value_from_frontend(job, operands, question);
    Answer said = answer_question(host, question, &given);
    *answer = read_answer(host, &said.value);
    return said.refusal;
}

static bool resolve_name(Job *job, void *host, const char *module, const char *name, Argument *answer) {
    Answer said = answer_name(host, module, name);
    if (said.refusal)
        job_fail(job, STATUS_INVALID, "%s", said.refusal);
    *answer = read_answer(host, &said.value);
    return answer->kind != ARGUMENT_ABSENT;
}

static void pass_on_note(void *host, const char *message) {
    const Reading *reading = host;
    context_log(reading->module->context, TILEC_LOG_NOTE, message);
}

static bool is_first_mention(Job *job, void *host, const char *message) {
    const Reading *reading = host;
    const char *key = job_format(job, "%s%s", NOTE_MARK, message);
    if (find_snapshot(reading->module, key))
        return false;
    add_snapshot(job, reading->module, key, (Bytes){0});
    return true;
}

// As with a file, a module keeps the value that it first read.
static const char *read_variable(Job *job, void *host, const char *name) {
    Reading *reading = host;
    const char *key = job_format(job, "%s%s", VARIABLE_MARK, name);
    const Snapshot *snapshot = find_snapshot(reading->module, key);
    if (!snapshot) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never sets one
        const char *value = reading->module->is_copy ? NULL : getenv(name);
        snapshot = add_snapshot(job, reading->module, key, (Bytes){value, value ? strlen(value) : 0});
    }
    if (snapshot->contents.data) {
        hasher_add_string(&reading->sources, key);
        hasher_add(&reading->sources, &snapshot->digest, sizeof snapshot->digest);
    }
    return snapshot->contents.data;
}

static void start_reading(Reading *reading, tilec_module *module) {
    reading->module = module;
    hasher_start(&reading->sources);
    hasher_add(&reading->sources, &module->main_file->digest, sizeof(Digest));
}

static void open_reader(Reading *reading, tilec_module *module) {
    start_reading(reading, module);
    ReaderOptions *options = NEW(reading->job, ReaderOptions);
    *options = (ReaderOptions){.path = module->path,
                               .bytes = module->main_file->contents.data,
                               .length = module->main_file->contents.size,
                               .package = module->is_copy ? module->package : (MainPackage){0},
                               .include_folders = module->options.include_folders,
                               .include_count = module->options.include_count,
                               .defines = module->options.defines,
                               .define_count = module->options.define_count,
                               .host = reading,
                               .read_file = read_import,
                               .resolve = module->has_resolver ? resolve_name : NULL,
                               .ask = module->has_objects ? ask_host : NULL,
                               .note = reading->tells_notes ? pass_on_note : NULL,
                               .is_first_mention = is_first_mention,
                               .read_variable = read_variable,
                               .sm = reading->sm,
                               .observes_variables = reading->observes_variables,
                               .timer = reading->timer};
    reading->reader = frontend_open(reading->job, options);
}

// A top level may ask for the target, so a reader serves only one.
static void find_kernel(Reading *reading, int sm) {
    if (reading->sm != sm) {
        reading->sm = sm;
        reading->reader = NULL;
        reading->info = NULL;
    }
    if (!reading->info) {
        phase_enter(reading->timer, PHASE_PARSE);
        if (!reading->reader)
            open_reader(reading, reading->kernel->module);
        reading->info = frontend_find_kernel(reading->reader, reading->kernel->name);
        JOB_REQUIRE(reading->job, reading->info->parameter_count == reading->kernel->parameter_count);
    }
    phase_enter(reading->timer, PHASE_SPECIALISE);
}

bool reading_complete(Reading *reading, const Arguments *given, int choice, tilec_arg *completed, Target *target,
                      const char **description) {
    Job *job = reading->job;
    find_kernel(reading, target->sm);
    Argument *arguments = NEW_ARRAY(job, Argument, given->rule_count);
    for (int i = 0; i < given->rule_count; i++)
        arguments[i] = value_for_decorators(job, argument_at(given, i), given->rules[i].is_constexpr);
    if (!frontend_complete(reading->reader, reading->info, choice, arguments, target, description, &reading->doubts,
                           reading->witness))
        return false;
    for (int i = 0; i < given->rule_count; i++) {
        const tilec_arg *arg = argument_at(given, i);
        bool is_supplied = arg->kind == TILEC_ARG_ABSENT || arguments[i].is_rewritten;
        completed[i] = is_supplied ? value_from_frontend(job, &arguments[i], given->rules[i].name) : *arg;
    }
    return true;
}

const bool *reading_tuning_key(Reading *reading, int sm) {
    find_kernel(reading, sm);
    return frontend_tuning_key(reading->reader, reading->info);
}

// A file that the module has read, with its lines ended as the front end ends them; or null.
static const SourceFile *source_file(Job *job, tilec_module *module, const char *path) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const Snapshot *snapshot = find_snapshot(module, path);
    if (!snapshot || !snapshot->contents.data)
        return NULL;
    const char *at = snapshot->contents.data, *end = at + snapshot->contents.size;
    if (strncmp(at, byte_order_mark, strlen(byte_order_mark)) == 0)
        at += strlen(byte_order_mark);
    SourceFile *file = NEW(job, SourceFile);
    char *text = NEW_ARRAY(job, char, snapshot->contents.size + 1);
    *file = (SourceFile){.path = path, .text = text};
    for (; at < end; at++)
        if (*at != '\r' || at[1] != '\n')
            text[file->length++] = (char)(*at == '\r' ? '\n' : *at);
    return file;
}

static Function *parse_ir(Job *job, tilec_module *module, LayoutSource *layouts) {
    return ir_parse(job, layouts, source_file(job, module, module->path));
}

const Function *read_printed_ir(Job *job, tilec_module *module) {
    Bytes source = module->main_file->contents;
    return ir_is_text(source.data, source.size) ? parse_ir(job, module, NEW(job, LayoutSource)) : NULL;
}

Reader *read_source(Job *job, tilec_module *module, Transcript *transcript) {
    Reading *reading = NEW(job, Reading);
    reading->job = job;
    reading->transcript = transcript;
    open_reader(reading, module);
    return reading->reader;
}

static Function *retarget(Function *function, Target target) {
    const Target *own = &function->target;
    if (function->has_layouts && (own->sm != target.sm || own->num_warps != target.num_warps))
        job_fail(function->job, STATUS_USAGE, "these layouts were made for sm_%d and %d warps, not sm_%d and %d",
                 own->sm, own->num_warps, target.sm, target.num_warps);
    function->target = target;
    return function;
}

static Function *build_function(Reading *reading, const tilec_arg *signature, Target target, LayoutSource *layouts) {
    const tilec_kernel *kernel = reading->kernel;
    if (kernel->ir_signature) {
        phase_enter(reading->timer, PHASE_PARSE);
        start_reading(reading, kernel->module);
        return retarget(parse_ir(reading->job, kernel->module, layouts), target);
    }
    find_kernel(reading, target.sm);
    Argument *arguments = NEW_ARRAY(reading->job, Argument, kernel->parameter_count);
    for (int i = 0; i < kernel->parameter_count; i++)
        arguments[i] = value_for_kernel(reading->job, &signature[i], kernel->parameters[i].is_constexpr);
    return frontend_specialise(reading->reader, reading->info, arguments, target, layouts);
}

Function *reading_specialise(Reading *reading, const tilec_arg *signature, Target target, LayoutSource *layouts) {
    reading->turns = (Table){0};
    reading->unanswered = NULL;
    Function *function = build_function(reading, signature, target, layouts);
    if (reading->unanswered) // and the front end took the refusal for the program's own
        job_fail(reading->job, STATUS_INVALID, "%s: error: %s", reading->module->path, reading->unanswered);
    align_packs(function);
    return function;
}
