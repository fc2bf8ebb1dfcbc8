#include "cli/session.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/files.h"
#include "support/table.h"

enum { MAX_WARPS = 32, MAX_STAGES = 64, MAX_JOBS = 1024 };

const char *const DEVICE_NAMES[] = {[TILEC_DEVICE_AUTO] = "auto",
                                    [TILEC_DEVICE_CUDA] = "cuda",
                                    [TILEC_DEVICE_SIM] = "sim",
                                    [TILEC_DEVICE_REF] = "ref",
                                    NULL};

void require(Job *job, tilec_error *error) {
    if (!error)
        return;
    Status status = STATUS_INVALID;
    switch (tilec_error_status(error)) {
    case TILEC_USAGE: status = STATUS_USAGE; break;
    case TILEC_DOES_NOT_FIT: status = STATUS_DOES_NOT_FIT; break;
    case TILEC_UNAVAILABLE: status = STATUS_UNAVAILABLE; break;
    case TILEC_NO_MEMORY: status = STATUS_NO_MEMORY; break;
    default: break;
    }
    const char *message = job_format(job, "%s", tilec_error_message(error));
    tilec_error_free(error);
    job_fail(job, status, "%s", message);
}

static void release_job(void *job) {
    job_release(job);
}

Job *job_create_child(Job *parent) {
    Job *child = NEW(parent, Job);
    job_defer(parent, release_job, child);
    return child;
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("tilec: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

// Copies of a session share it, and the library's threads add to it.
struct Said {
    pthread_mutex_t lock;
    Job *store;
    char cache_trouble[512];
    Table messages;
    const char *latest;
};

Session *session_create(Job *job, const Options *options) {
    Said *said = NEW(job, Said);
    *said = (Said){.lock = PTHREAD_MUTEX_INITIALIZER, .store = job_create_child(job)};
    Session *session = NEW(job, Session);
    *session = (Session){.job = job, .options = options, .said = said};
    session->trace = option_text(options, OPTION_TRACE) ? trace_create(job) : NULL;
    return session;
}

static void remember_latest(Job *store, void *data) {
    Said *said = data;
    void **slot = table_slot(store, &said->messages, said->latest, strlen(said->latest));
    *slot = said;
}

// Short of memory, a message may count as new twice.
static bool is_new(Said *said, const char *message) {
    pthread_mutex_lock(&said->lock);
    bool is_unsaid = !table_get(&said->messages, message, strlen(message));
    said->latest = message;
    job_run(said->store, remember_latest, said);
    pthread_mutex_unlock(&said->lock);
    return is_unsaid;
}

void say_once(Session *session, const char *message) {
    if (is_new(session->said, message))
        say("%s", message);
}

static void note_cache_trouble(Said *said, const char *message) {
    if (!strstr(message, "cannot write to the cache"))
        return;
    pthread_mutex_lock(&said->lock);
    snprintf(said->cache_trouble, sizeof said->cache_trouble, "%s", message);
    pthread_mutex_unlock(&said->lock);
}

const char *session_cache_trouble(const Session *session) {
    return *session->said->cache_trouble ? session->said->cache_trouble : NULL;
}

// That something has no effect is said however quiet the session, and once however many files a suite has.
static void log_note(void *host, tilec_log_level level, const char *message) {
    const Session *session = host;
    if (level != TILEC_LOG_NOTE) {
        note_cache_trouble(session->said, message);
        return;
    }
    bool names_idle = strstr(message, " has no effect");
    if (session->is_quiet && !names_idle)
        return;
    if (!(names_idle || session->says_notes_once) || is_new(session->said, message))
        fprintf(stderr, "%s\n", message);
}

static void trace_phase(void *host, const char *kernel, const char *phase, uint64_t start, uint64_t end) {
    const Session *session = host;
    trace_add(session->trace, kernel, phase, start, end);
}

static void log_compile(void *host, const char *line) {
    (void)host;
    fprintf(stderr, "tilec: %s\n", line);
}

static bool logs_compiles(Session *session) {
    const char *topic = getenv("TILEC_LOG");
    bool is_known = topic && strcmp(topic, "compile") == 0;
    if (topic && *topic && !is_known)
        say_once(session, job_format(session->job, "TILEC_LOG=%s has no effect; its one value is `compile`", topic));
    return is_known;
}

static void note_source(void *host, const char *path) {
    (void)host;
    input_note(path);
}

static void destroy_context(void *context) {
    tilec_context_destroy(context);
}

static void release_module(void *module) {
    tilec_module_release(module);
}

static void release_variant(void *variant) {
    tilec_variant_release(variant);
}

tilec_context *session_context(Session *session) {
    if (session->context)
        return session->context;
    tilec_context_options options = {
        .size = sizeof options, .host = session, .log = log_note, .observe_file = note_source};
    options.observe_compile = logs_compiles(session) ? log_compile : NULL;
    options.threads = (int)option_integer(session->options, OPTION_JOBS, 1, MAX_JOBS, 0);
    options.observe_phase = session->trace ? trace_phase : NULL;
    if (option_text(session->options, OPTION_NO_CACHE))
        options.disabled_caches |= TILEC_CACHE_DISK;
    if (option_text(session->options, OPTION_NO_LAYOUT_CACHE))
        options.disabled_caches |= TILEC_CACHE_LAYOUTS;
    require(session->job, tilec_context_create(&options, &session->context));
    job_defer(session->job, destroy_context, session->context);
    return session->context;
}

static void ignore_entry(void *host, const tilec_cache_entry *entry) {
    (void)host, (void)entry;
}

const char *session_why_no_cache(Session *session) {
    if (option_text(session->options, OPTION_NO_CACHE))
        return "--no-cache turns the disk cache off";
    tilec_error *error = tilec_cache_list(session_context(session), ignore_entry, NULL);
    if (!error)
        return "there is no disk cache; set TILEC_CACHE_DIR to a folder";
    const char *message = job_format(session->job, "%s", tilec_error_message(error));
    tilec_error_free(error);
    return message;
}

static tilec_device_kind device_kind(const Session *session) {
    int usual = TILEC_DEVICE_AUTO;
    for (int option = 0; option < OPTION_COUNT; option++)
        if (DEBUGGING_OPTIONS >> option & 1 && option_text(session->options, (Option)option))
            usual = TILEC_DEVICE_SIM;
    return (tilec_device_kind)option_choice(session->options, OPTION_DEVICE, DEVICE_NAMES, usual);
}

tilec_device *session_device(Session *session) {
    if (!session->device)
        require(session->job, tilec_device_open(session_context(session), device_kind(session), 0, &session->device));
    return session->device;
}

tilec_device *session_assembling_device(Session *session, int sm) {
    const tilec_device_info *device = tilec_device_describe(session_device(session));
    return device->kind == TILEC_DEVICE_CUDA && device->compute_capability == sm ? session->device : NULL;
}

void session_announce_device(Session *session) {
    const tilec_device_info *device = tilec_device_describe(session_device(session));
    if (device_kind(session) != TILEC_DEVICE_AUTO)
        return;
    if (device->kind == TILEC_DEVICE_CUDA)
        say("running on the GPU, %s", device->name);
    else
        say("there is no GPU; running on the simulator (--device sim)");
}

int arch_number(Job *job, const char *name) {
    Strings names = {0};
    for (int i = 0; tilec_architecture(i); i++)
        PUSH(job, names, tilec_architecture_name(tilec_architecture(i)));
    PUSH(job, names, NULL);
    return tilec_architecture(word_choice(job, "--arch", name, names.items));
}

// Zero if there is no --arch.
static int given_architecture(const Options *options) {
    const char *name = option_text(options, OPTION_ARCH);
    return name ? arch_number(options->job, name) : 0;
}

void session_check_options(const Session *session) {
    const Options *options = session->options;
    option_integer(options, OPTION_NUM_WARPS, 1, MAX_WARPS, 0);
    option_integer(options, OPTION_NUM_STAGES, 1, MAX_STAGES, 0);
    option_integer(options, OPTION_MAXNREG, 1, UINT8_MAX, 0);
    option_integer(options, OPTION_SEED, 0, UINT64_MAX, 0);
    given_architecture(options);
    device_kind(session);
    const Strings *folders = &options->given[OPTION_INCLUDE];
    struct stat status;
    for (int i = 0; i < folders->count; i++)
        if (stat(folders->items[i], &status) != 0 || !S_ISDIR(status.st_mode))
            say("note: -I %s has no effect, since it is no folder", folders->items[i]);
}

static unsigned request_flags(const Options *options) {
    static const struct {
        Option option;
        unsigned flag;
    } FLAGS[] = {
        {OPTION_LINE_INFO, TILEC_LINE_INFO},
        {OPTION_NO_TENSOR_MAPS, TILEC_NO_TENSOR_MAPS},
        {OPTION_DEPENDENT_LAUNCH, TILEC_DEPENDENT_LAUNCH},
        {OPTION_NO_FP_FUSION, TILEC_NO_FP_FUSION},
        {OPTION_KEEP_SUBNORMALS, TILEC_KEEP_SUBNORMALS},
        {OPTION_DEBUG, TILEC_DEBUG},
        {OPTION_NO_OVERFLOW_CHECKS, TILEC_NO_OVERFLOW_CHECKS},
    };
    unsigned flags = 0;
    for (int i = 0; i < COUNT_OF(FLAGS); i++)
        flags |= option_text(options, FLAGS[i].option) ? FLAGS[i].flag : 0;
    return flags;
}

tilec_request session_request(Session *session) {
    const Options *options = session->options;
    tilec_request request = {
        .size = sizeof request,
        .num_warps = (int)option_integer(options, OPTION_NUM_WARPS, 1, MAX_WARPS, 0),
        .num_stages = (int)option_integer(options, OPTION_NUM_STAGES, 1, MAX_STAGES, 0),
        .flags = request_flags(options),
        .max_registers = (int64_t)option_integer(options, OPTION_MAXNREG, 1, UINT8_MAX, 0),
    };
    int given = given_architecture(options);
    request.sm = given ? given : tilec_device_describe(session_device(session))->sm;
    return request;
}

static Strings concatenate(Job *job, const char *const *first, int first_count, Strings second) {
    Strings all = {0};
    for (int i = 0; i < first_count + second.count; i++)
        PUSH(job, all, i < first_count ? first[i] : second.items[i - first_count]);
    return all;
}

tilec_module *session_load(Session *session, Job *job, const char *path, const tilec_module_options *more) {
    return session_load_copy(session, job, path, NULL, more);
}

tilec_module *session_load_copy(Session *session, Job *job, const char *path, const char *copy,
                                const tilec_module_options *more) {
    tilec_module_options options = more ? *more : (tilec_module_options){0};
    const Strings *given = session->options->given;
    Strings folders = concatenate(job, options.include_folders, options.include_count, given[OPTION_INCLUDE]);
    Strings defines = concatenate(job, options.defines, options.define_count, given[OPTION_DEFINE]);
    options = (tilec_module_options){.size = sizeof options,
                                     .include_folders = folders.items,
                                     .include_count = folders.count,
                                     .defines = defines.items,
                                     .define_count = defines.count};
    tilec_module *module = NULL;
    tilec_context *context = session_context(session);
    require(job, copy ? tilec_module_load_copy(context, path, copy, &options, &module)
                      : tilec_module_load(context, path, &options, &module));
    job_defer(job, release_module, module);
    return module;
}

tilec_variant *variant_compile(Job *job, tilec_kernel *kernel, const tilec_request *request) {
    tilec_variant *variant = NULL;
    require(job, tilec_compile(kernel, request, &variant));
    job_defer(job, release_variant, variant);
    return variant;
}

const char *arch_name(int sm) {
    const char *name = tilec_architecture_name(sm);
    return name ? name : "an unknown architecture";
}
