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
    float single;
    double real;
    void *address;
} Scalar;

// CUDA's limit on a kernel's parameters, before release 530.
enum { MOST_PARAMETER_BYTES = 4096 };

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

// `bytes` is zero where the driver cannot tell.
static bool fits_parameter(Value value, int bytes) {
    if (!bytes || bytes == (int)sizeof(Scalar))
        return true;
    if (value.kind == VALUE_FLOAT)
        return bytes == (int)sizeof(float);
    return value_is_integer(value) && bytes < (int)sizeof(Scalar) && value.integer < (__int128)1 << 8 * bytes &&
           value.integer >= -((__int128)1 << (8 * bytes - 1));
}

// Nothing is known of the code, so it is taken to treat a buffer as the subject does, or else to read and write it.
static Scalar *read_argument(Contest *contest, Step *step, const StepText *text, Setting setting, int bytes) {
    Value value = step_value(contest, text, setting);
    Scalar *scalar = NEW(contest->job, Scalar);
    if (value.kind == VALUE_BUFFER) {
        unsigned accesses = provider_accesses(&contest->providers.items[0], value.buffer).any;
        PUSH(contest->job, step->touches,
             ((Touch){value.buffer, accesses ? accesses : TILEC_MAY_READ | TILEC_MAY_WRITE, 0}));
        scalar->address = execution_place(contest->subject, setting.text, value.buffer);
    } else if (value.kind == VALUE_FLOAT && bytes == (int)sizeof(double)) {
        scalar->real = value.real;
    } else if (value.kind == VALUE_FLOAT) {
        scalar->single = (float)value.real;
    } else if (value_is_integer(value)) {
        scalar->integer = (int64_t)value.integer;
    } else if (value.kind != VALUE_NONE) {
        job_fail(contest->job, STATUS_USAGE, "in %s: %s is %s, which no kernel takes", text->callee, setting.text,
                 value_kind_name(value));
    }
    if (!fits_parameter(value, bytes))
        job_fail(contest->job, STATUS_USAGE, "in %s: %s does not suit its parameter, which has %d bytes", text->callee,
                 setting.text, bytes);
    return scalar;
}

// The driver reads a pointer for each parameter. Where it cannot say how many those are, the missing ones are zero.
static void read_arguments(Contest *contest, Step *step, const StepText *text, Settings values) {
    Job *job = contest->job;
    Precompiled *code = step->data;
    int count = 0;
    const int *bytes = tilec_binary_parameters(code->binary, &count);
    if (bytes && count != values.count)
        job_fail(job, STATUS_USAGE, "the kernel of %s takes %d parameters, but was given %d values", text->callee,
                 count, values.count);
    for (int i = 0; i < values.count; i++)
        PUSH(job, code->parameters, read_argument(contest, step, text, values.items[i], bytes ? bytes[i] : 0));
    void *zeros = job_allocate(job, MOST_PARAMETER_BYTES, 1);
    while (!bytes && code->parameters.count < MOST_PARAMETER_BYTES)
        PUSH(job, code->parameters, zeros);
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
    Settings values = {0};
    for (const Setting *setting = text->settings.items; setting < text->settings.items + text->settings.count;
         setting++) {
        if (setting->name)
            read_keyword(contest, text, *setting, &options, code);
        else
            PUSH(job, values, *setting);
    }
    options.like = values.count ? NULL : contest->subject->variant;
    if (!options.like && (!options.symbol || !options.threads))
        job_fail(job, STATUS_USAGE, "%s has arguments of its own, so it needs symbol= and threads= too", text->callee);
    Bytes image = file_read(job, text->callee);
    require(job, tilec_binary_load(contest->subject->device, image.data, image.size, &options, &code->binary));
    job_defer(job, release_binary, code->binary);
    if (!options.like) {
        read_arguments(contest, &step, text, values);
        return step;
    }
    Execution *substituted = job_copy(job, contest->subject, sizeof *substituted);
    substituted->options.substitute = code->binary;
    substituted->grid = code->grid;
    step = contest->providers.items[0].steps.items[0];
    step.data = substituted;
    step.is_opaque = true;
    return step;
}
