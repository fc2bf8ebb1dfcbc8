// What one invocation of the command holds of the library. All of it is opened on demand and released with the job.
#ifndef TILEC_CLI_SESSION_H
#define TILEC_CLI_SESSION_H

#include <tilec.h>

#include "cli/options.h"
#include "cli/trace.h"

typedef struct Said Said;

typedef struct Session {
    Job *job;
    const Options *options;
    Trace *trace;         // null without --trace
    bool is_quiet;        // drops the compiler's notes, while a compile is repeated
    bool says_notes_once; // for a command that compiles a kernel many times
    tilec_context *context;
    tilec_device *device;
    Said *said; // the notes that are given once
} Session;

Session *session_create(Job *job, const Options *options);

// Turns the library's error, if there is one, into the job's failure.
void require(Job *job, tilec_error *error);

// A job of its own, which `parent` releases.
Job *job_create_child(Job *parent);

// A line on stderr.
void say(const char *format, ...) PRINTF_LIKE(1, 2);

// The same, unless the command has said it before.
void say_once(Session *session, const char *message);

tilec_context *session_context(Session *session);

// For when tilec_cache_folder gives null.
const char *session_why_no_cache(Session *session);

// Why something could not be written to the disk cache, or null.
const char *session_cache_trouble(const Session *session);

// In the order of tilec_device_kind, ending with null.
extern const char *const DEVICE_NAMES[];

// What --device names.
tilec_device *session_device(Session *session);
// The GPU, if `sm` is its own architecture: a cubin is then the one that a launch would load. Otherwise null.
tilec_device *session_assembling_device(Session *session, int sm);

// Says which device `auto` took.
void session_announce_device(Session *session);

// Refuses a shared option's bad value, whether or not the command has a use for it.
void session_check_options(const Session *session);

// A request with no arguments and no device, for the options' target. With no --arch, that is the device's.
tilec_request session_request(Session *session);

// These are released with `job`, which may end before the session's. `more` adds to -I and -D, and may be null.
tilec_module *session_load(Session *session, Job *job, const char *path, const tilec_module_options *more);
// From a suite's copy of the file, unless that is null.
tilec_module *session_load_copy(Session *session, Job *job, const char *path, const char *copy,
                                const tilec_module_options *more);
tilec_variant *variant_compile(Job *job, tilec_kernel *kernel, const tilec_request *request);

const char *arch_name(int sm);
int arch_number(Job *job, const char *name);

#endif
