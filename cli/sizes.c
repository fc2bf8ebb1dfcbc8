// A default launch's sizes describe its own generated buffers. Left in place beside the user's data, they would have
// the kernel compute only a part of it, or run past its end. So each buffer that the user gives is compared with the
// default that it replaces:
//
//   - A file means the same on every device. `small` is used with it only if the file has the small size and not the
//     full one, and if it has neither, the user must give the sizes that the default was made from.
//   - Beside a generated buffer, `small` replaces only the sizes that `args` does not take from that buffer.
#include "cli/sizes.h"

#include <string.h>

typedef struct GivenBuffer {
    const char *name;
    const Buffer *buffer;
} GivenBuffer;

typedef struct Sizing {
    Launch *launch;
    Strings given;
    LIST(GivenBuffer) buffers;
    bool has_files;
} Sizing;

// Null where the default launch's dict has no such entry.
static const char *default_text(const Launch *launch, const char *dict, const char *name) {
    const tilec_launch_default *entry = NULL;
    for (int i = 0; (entry = tilec_kernel_launch_default(launch->kernel, i)); i++)
        if (entry->name && strcmp(entry->keyword, dict) == 0 && strcmp(entry->name, name) == 0)
            return entry->value;
    return NULL;
}

// The next entry of `small`, from `*index` on, that the user has not replaced; or null.
static const tilec_launch_default *next_small(const Sizing *sizing, int *index) {
    const tilec_launch_default *entry = NULL;
    while ((entry = tilec_kernel_launch_default(sizing->launch->kernel, (*index)++)))
        if (strcmp(entry->keyword, "small") == 0 && !strings_have(sizing->given, entry->name))
            return entry;
    return NULL;
}

typedef struct Trial {
    Bindings bindings;
    Value value;
} Trial;

static const char TRIAL_NAME[] = "the default"; // which no expression can spell

static void evaluate_trial(Job *job, void *data) {
    (void)job;
    Trial *trial = data;
    bindings_value(&trial->bindings, TRIAL_NAME, &trial->value);
}

// The buffer that `text` would give, with the launch left as it is. Null if that is no buffer, or not yet known.
static const Buffer *try_buffer(const Sizing *sizing, const char *text, bool is_small) {
    Launch *launch = sizing->launch;
    Trial trial = {.bindings = bindings_copy(&launch->bindings)};
    const tilec_launch_default *entry = NULL;
    for (int i = 0; is_small && (entry = next_small(sizing, &i));)
        bindings_set(&trial.bindings, entry->name, entry->value);
    bindings_set(&trial.bindings, TRIAL_NAME, text);
    Job *own = job_create_child(launch->job);
    trial.bindings.job = own;
    bool is_known = job_run(own, evaluate_trial, &trial) == STATUS_OK && !trial.bindings.has_used_stand_in;
    return is_known && trial.value.kind == VALUE_BUFFER ? trial.value.buffer : NULL;
}

// A file is read here, once. Its value depends on no other.
static const Buffer *given_buffer(const Sizing *sizing, const char *name) {
    Bindings *bindings = &sizing->launch->bindings;
    Binding *binding = bindings_find(bindings, name);
    if (!strstr(binding->text, ".npy"))
        return try_buffer(sizing, name, false);
    Value value;
    bindings_value(bindings, name, &value);
    binding->is_fixed = value.kind == VALUE_BUFFER && value.buffer->path;
    bindings_forget_values(bindings);
    return value.kind == VALUE_BUFFER ? value.buffer : NULL;
}

static const Buffer *replaced_default(const Sizing *sizing, const char *name, bool is_small) {
    const char *text = is_small ? default_text(sizing->launch, "small", name) : NULL;
    text = text ? text : default_text(sizing->launch, "args", name);
    return text ? try_buffer(sizing, text, is_small) : NULL;
}

static bool files_have_default_sizes(const Sizing *sizing, bool is_small) {
    for (int i = 0; i < sizing->buffers.count; i++) {
        const GivenBuffer *given = &sizing->buffers.items[i];
        if (!given->buffer->path)
            continue;
        const Buffer *replaced = replaced_default(sizing, given->name, is_small);
        if (!replaced || replaced->count != given->buffer->count)
            return false;
    }
    return true;
}

static Strings reached_from(const Sizing *sizing, const char *text) {
    Strings texts = {0};
    PUSH(sizing->launch->job, texts, text);
    return bindings_reached(&sizing->launch->bindings, texts);
}

static bool follows_given_buffer(const Sizing *sizing, const char *name) {
    Strings reached = reached_from(sizing, name);
    for (int i = 0; i < sizing->buffers.count; i++)
        if (strings_have(reached, sizing->buffers.items[i].name))
            return true;
    return false;
}

// With x="randn(fp32,1024)" and n=1024, nothing but the number says that n is the size of x.
static bool equals_an_extent(Launch *launch, const char *name, const Buffer *buffer) {
    int index = tilec_kernel_parameter_index(launch->kernel, name);
    Value value;
    bindings_value(&launch->bindings, name, &value);
    if (value.kind != VALUE_INTEGER || value.integer == 1 ||
        (index >= 0 && tilec_kernel_parameter(launch->kernel, index)->is_constexpr))
        return false;
    for (int axis = 0; axis < buffer->rank; axis++)
        if (value.integer == buffer->shape[axis])
            return true;
    return value.integer == buffer->count;
}

// The sizes of a replaced default that are still the default launch's own numbers, and still in use; or null.
static const char *open_sizes(const Sizing *sizing, const char *name, const Buffer *replaced) {
    Launch *launch = sizing->launch;
    Strings reached = reached_from(sizing, default_text(launch, "args", name)), used = launch_names_in_use(launch);
    Text list = {.job = launch->job};
    for (int i = 0; i < used.count; i++) {
        const Binding *size = bindings_find(&launch->bindings, used.items[i]);
        bool is_constant = !element_type_named(size->text) && !reached_from(sizing, size->text).count;
        if (!is_constant || strings_have(sizing->given, size->name))
            continue;
        if (strings_have(reached, size->name) || equals_an_extent(launch, size->name, replaced))
            text_printf(&list, "%s%s=%s", list.length ? ", " : "", size->name, size->text);
    }
    return list.length ? text_string(&list) : NULL;
}

static void refuse_misfit_files(const Sizing *sizing) {
    for (int i = 0; i < sizing->buffers.count; i++) {
        const GivenBuffer *given = &sizing->buffers.items[i];
        const Buffer *replaced = given->buffer->path ? replaced_default(sizing, given->name, false) : NULL;
        const char *sizes =
            replaced && replaced->count != given->buffer->count ? open_sizes(sizing, given->name, replaced) : NULL;
        if (sizes)
            job_fail(sizing->launch->job, STATUS_INVALID,
                     "%s has %zu elements, but @tilec.launch has %s, which is for %zu in %s; give the sizes of your "
                     "data, as in NAME='size(%s)' or NAME='size(%s,AXIS)'",
                     given->buffer->path, given->buffer->count, sizes, replaced->count, given->name, given->name,
                     given->name);
    }
}

static void take_small(const Sizing *sizing) {
    Launch *launch = sizing->launch;
    LIST(const tilec_launch_default *) taken = {0};
    const tilec_launch_default *entry = NULL;
    for (int i = 0; (entry = next_small(sizing, &i));)
        if (!follows_given_buffer(sizing, entry->name))
            PUSH(launch->job, taken, entry);
    Text list = {.job = launch->job};
    for (int i = 0; i < taken.count; i++) {
        bindings_set(&launch->bindings, taken.items[i]->name, taken.items[i]->value);
        text_printf(&list, " %s=%s", taken.items[i]->name, taken.items[i]->value);
    }
    // A plain run on the CPU is expected to be small. One with the user's buffers, or on a GPU, is not.
    bool is_gpu = tilec_device_describe(launch->request.device)->kind == TILEC_DEVICE_CUDA;
    if (taken.count && (sizing->buffers.count || is_gpu))
        say_once(launch->bindings.session,
                 job_format(launch->job,
                            "note: taking%s from `small` of @tilec.launch, since the CPU runs the kernel%s",
                            text_string(&list), is_gpu ? " for --check" : ""));
}

void launch_choose_sizes(Launch *launch, Strings given, bool prefers_small) {
    if (!tilec_kernel_launch_default(launch->kernel, 0))
        return;
    Sizing sizing = {.launch = launch, .given = given};
    for (int i = 0; i < given.count; i++) {
        const Buffer *buffer = given_buffer(&sizing, given.items[i]);
        if (buffer)
            PUSH(launch->job, sizing.buffers, ((GivenBuffer){given.items[i], buffer}));
        sizing.has_files |= buffer && buffer->path;
    }
    if (sizing.has_files && files_have_default_sizes(&sizing, false))
        return;
    if (prefers_small && files_have_default_sizes(&sizing, true))
        take_small(&sizing);
    else
        refuse_misfit_files(&sizing);
}
