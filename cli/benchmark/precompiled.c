// Steps that are PTX or cubin files. With no arguments of its own, the file is taken for an edited form of the
// subject's code, and is launched as that is.
#include <string.h>

#include "cli/benchmark/provider.h"
#include "cli/files.h"

typedef struct Precompiled {
    tilec_binary *binary;
    tilec_grid grid;
    LIST(void *) parameters;
} Precompiled;

typedef union Scalar {
    int64_t integer; // the driver takes as many of its low bytes as the parameter has
    float real;
    void *address;
} Scalar;

bool names_precompiled(const StepText *text) {
    return has_suffix(text->callee, ".ptx") || has_suffix(text->callee, ".cubin");
}

static tilec_error *queue_binary(void *data, void *stream) {
    const Precompiled *code = data;
    return tilec_binary_launch(code->binary, code->parameters.items, code->grid, stream);
}

static void release_binary(void *binary) {
    tilec_binary_release(binary);
}

// Nothing is known of the code, so it is taken to treat a buffer as the subject does, or else to read and write it.
static Scalar *read_argument(Contest *contest, Step *step, const StepText *text, Setting setting) {
    Value value = step_value(contest, text, setting);
    Scalar *scalar = NEW(contest->job, Scalar);
    if (value.kind == VALUE_BUFFER) {
        unsigned accesses = provider_accesses(&contest->providers.items[0], value.buffer).any;
        PUSH(contest->job, step->touches,
             ((Touch){value.buffer, accesses ? accesses : TILEC_MAY_READ | TILEC_MAY_WRITE, 0}));
        scalar->address = execution_place(contest->subject, setting.text, value.buffer);
    } else if (value.kind == VALUE_FLOAT) {
        scalar->real = (float)value.real;
    } else if (value_is_integer(value)) {
        scalar->integer = (int64_t)value.integer;
    } else if (value.kind != VALUE_NONE) {
        job_fail(contest->job, STATUS_USAGE, "in %s: %s is %s, which no kernel takes", text->callee, setting.text,
                 value_kind_name(value));
    }
    return scalar;
}

static void read_keyword(Contest *contest, const StepText *text, Setting setting, tilec_binary_options *options,
                         Precompiled *code) {
    enum { SYMBOL, THREADS, SHARED, GRID };
    static const char *const keywords[] = {"symbol", "threads", "shared", "grid", NULL};
    int keyword = word_choice(contest->job, "a keyword of precompiled code", setting.name, keywords);
    Launch *subject = contest->subject->launch;
    if (keyword == SYMBOL) {
        options->symbol = setting.text;
    } else if (keyword == THREADS) {
        options->threads = (int)step_integer(contest, text, setting, 1, INT32_MAX);
    } else if (keyword == SHARED) {
        options->shared_bytes = (int)step_integer(contest, text, setting, 0, INT32_MAX);
    } else if (keyword == GRID) {
        Launch own = *subject;
        own.grid = setting.text;
        code->grid = launch_grid(&own);
    }
}

Step precompiled_step(Contest *contest, const StepText *text) {
    Job *job = contest->job;
    Precompiled *code = NEW(job, Precompiled);
    code->grid = contest->subject->grid;
    Step step = {.queue = queue_binary, .data = code, .is_opaque = true};
    tilec_binary_options options = {.size = sizeof options};
    for (const Setting *setting = text->settings.items; setting < text->settings.items + text->settings.count;
         setting++) {
        if (setting->name)
            read_keyword(contest, text, *setting, &options, code);
        else
            PUSH(job, code->parameters, read_argument(contest, &step, text, *setting));
    }
    options.like = code->parameters.count ? NULL : contest->subject->variant;
    if (!options.like && (!options.symbol || !options.threads))
        job_fail(job, STATUS_USAGE, "%s has arguments of its own, so it needs symbol= and threads= too", text->callee);
    Bytes image = file_read(job, text->callee);
    require(job, tilec_binary_load(contest->subject->device, image.data, image.size, &options, &code->binary));
    job_defer(job, release_binary, code->binary);
    if (!options.like)
        return step;
    Execution *substituted = job_copy(job, contest->subject, sizeof *substituted);
    substituted->options.substitute = code->binary;
    substituted->grid = code->grid;
    step = contest->providers.items[0].steps.items[0];
    step.data = substituted;
    return step;
}
