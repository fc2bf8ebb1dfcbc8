// One launch as a suite. Numbers keep their values, and a buffer becomes a generated one of its type, size and
// alignment.
#include <inttypes.h>
#include <string.h>

#include "runtime/arguments/signature.h"
#include "runtime/arguments/types.h"
#include "runtime/arguments/values.h"
#include "runtime/base/options.h"
#include "runtime/devices/device.h"
#include "runtime/jit/request.h"
#include "runtime/suites/entries.h"
#include "runtime/suites/steering.h"

enum { ALIGNMENT = 16, MOST_KEPT_BYTES = 4 << 20, MAX_RANK_OF_VIEW = 60 };

typedef struct Description {
    Job *job;
    tilec_kernel *kernel;
    tilec_request request;
    tilec_grid grid;
    tilec_launch_options options;
    bool keeps_data;
    char **suite;
    SuiteItem item;
    Table steering; // by the names of the IR's parameters
} Description;

static Steering steering_of(const Description *description, const char *name) {
    const Steering *found = table_get(&description->steering, name, strlen(name));
    return found ? *found : STEERS_NOTHING;
}

// The strongest of those of a parameter and of its members, which the IR calls `name.0` and so on.
static void note_steering(Description *description, Function *function) {
    const Steering *steering = find_steering(function);
    for (int i = 0; i < function->parameters.count; i++) {
        const char *name = function->parameters.items[i].name;
        void **slot = table_slot(description->job, &description->steering, name, strcspn(name, "."));
        if (!*slot || *(const Steering *)*slot < steering[i])
            *slot = (void *)&steering[i];
    }
}

static void note_need(Description *description, const char *name) {
    SuiteStrings *names = &description->item.needs_data;
    if (!names->count || names->items[names->count - 1] != name)
        PUSH(description->job, *names, name);
}

static const tilec_view *view_of(const Description *description, const tilec_arg *buffer) {
    for (int i = 0; i < description->options.view_count; i++) {
        const tilec_view *view = &description->options.views[i];
        if (view->address == buffer->as.address && view->size == buffer->size && view->rank > 0 &&
            view->rank <= MAX_RANK_OF_VIEW && view->shape && view->strides)
            return view;
    }
    return NULL;
}

static SuiteArray array_of(const Description *description, const char *name, const tilec_arg *buffer) {
    Job *job = description->job;
    int64_t element_bytes = tilec_type_bytes(buffer->type), count = (int64_t)buffer->size / element_bytes;
    const tilec_view *view = view_of(description, buffer);
    SuiteArray array = {.name = name, .rank = 1, .shape = job_copy(job, &count, sizeof count)};
    if (view)
        array = (SuiteArray){name, view->rank, view->shape, NULL};
    else if (buffer->shape && buffer->rank > 0 && buffer->rank <= MAX_RANK_OF_VIEW)
        array = (SuiteArray){name, buffer->rank, buffer->shape, NULL};
    int64_t *strides = NEW_ARRAY(job, int64_t, array.rank);
    uint64_t packed = 1;
    for (int axis = array.rank - 1; axis >= 0; packed *= (uint64_t)array.shape[axis--])
        strides[axis] = view ? view->strides[axis] / element_bytes : (int64_t)packed;
    array.strides = strides;
    return array;
}

static bool is_row_major(const SuiteArray *array, size_t count) {
    uint64_t packed = 1;
    for (int axis = array->rank - 1; axis >= 0; packed *= (uint64_t)array->shape[axis--])
        if (array->shape[axis] != 1 && array->strides[axis] != (int64_t)packed)
            return false;
    return packed == count;
}

static bool runs_backwards(const SuiteArray *array) {
    for (int axis = 0; axis < array->rank; axis++)
        if (array->strides[axis] < 0 && array->shape[axis] > 1)
            return true;
    return false;
}

static void spell_content(const Description *description, Text *out, const tilec_arg *buffer) {
    static const char DIGITS[] = "0123456789abcdef";
    unsigned char *content = job_allocate(description->job, buffer->size, 1);
    job_require(description->job, tilec_device_synchronize(description->request.device));
    job_require(description->job,
                tilec_buffer_read(description->request.device, buffer->as.address, content, buffer->size));
    text_printf(out, "bytes(%s,'", tilec_type_name(buffer->type));
    for (size_t i = 0; i < buffer->size; i++)
        text_add_bytes(out, (char[]){DIGITS[content[i] >> 4], DIGITS[content[i] & 15]}, 2);
    text_add(out, "'");
}

// A view with gaps becomes all that it spans, since the kernel finds its elements by the strides among its arguments.
static void spell_buffer(Description *description, Text *out, const char *name, const char *member,
                         const tilec_arg *buffer) {
    SuiteArray array = array_of(description, member, buffer);
    Steering steering = buffer->size ? steering_of(description, name) : STEERS_NOTHING;
    bool is_kept = steering == STEERS_ACCESSES && description->keeps_data && buffer->size <= MOST_KEPT_BYTES;
    if ((steering && !is_kept) || runs_backwards(&array) || (buffer->as.address && !buffer->size))
        note_need(description, name);
    bool is_unaligned = (uintptr_t)buffer->as.address % ALIGNMENT;
    bool is_float = dtype_is_float(dtype_of(buffer->type));
    text_add(out, is_unaligned ? "unaligned(" : "");
    if (is_kept)
        spell_content(description, out, buffer);
    else
        text_printf(out, "%s(%s", is_float ? "randn" : "zeros", tilec_type_name(buffer->type));
    size_t count = buffer->size / (size_t)tilec_type_bytes(buffer->type);
    if (is_row_major(&array, count)) {
        for (int axis = 0; axis < array.rank; axis++)
            text_printf(out, ",%" PRId64, array.shape[axis]);
    } else {
        text_printf(out, ",%zu", count);
        PUSH(description->job, description->item.arrays, array);
    }
    text_add(out, is_unaligned ? "))" : ")");
}

static void spell_argument(Description *description, Text *out, const char *name, const char *member,
                           const tilec_arg *arg) {
    if (arg->kind == TILEC_ARG_BUFFER) {
        spell_buffer(description, out, name, member, arg);
    } else if (arg->kind == TILEC_ARG_TUPLE) {
        text_add(out, "(");
        for (size_t i = 0; i < arg->size; i++) {
            text_add(out, i ? ", " : "");
            spell_argument(description, out, name, job_format(out->job, "%s[%zu]", member, i), &arg->as.members[i]);
        }
        text_add(out, arg->size == 1 ? ",)" : ")");
    } else {
        value_spell_whole(out, arg);
    }
}

// An earlier parameter that has the same buffer, or null. Its name must not be read as a type or a constant.
static const char *find_alias(const Description *description, int index) {
    const tilec_arg *args = description->request.args, *own = &args[index];
    for (int i = 0; own->kind == TILEC_ARG_BUFFER && own->size && i < index; i++) {
        const char *name = description->kernel->parameters[i].name;
        bool is_same = args[i].kind == TILEC_ARG_BUFFER && args[i].as.address == own->as.address &&
                       args[i].type == own->type && args[i].size == own->size;
        bool is_taken = tilec_type_from_name(name) != TILEC_NO_TYPE || !strcmp(name, "inf") || !strcmp(name, "nan");
        if (is_same && !is_taken)
            return name;
    }
    return NULL;
}

static void spell_arguments(Description *description, const Arguments *given) {
    for (int i = 0; i < given->rule_count; i++) {
        const char *name = given->rules[i].name, *alias = find_alias(description, i);
        Steering steering = steering_of(description, name);
        if (given->rules[i].is_constexpr)
            continue;
        Text value = {.job = description->job};
        if (alias && !steering)
            text_add(&value, alias);
        else
            spell_argument(description, &value, name, name, &given->items[i]);
        if (steering == HOLDS_ADDRESSES)
            note_need(description, name);
        description->item.arguments.items[i].value = text_string(&value);
    }
}

static void describe(Job *job, void *data) {
    Description *description = data;
    description->job = job;
    tilec_kernel *kernel = description->kernel;
    const tilec_request *request = &description->request;
    Arguments given;
    job_require(job, arguments_for(kernel, request->args, request->arg_count, &given));
    if (!arguments_are_complete(&given) || !request->num_warps || !request->num_stages || !request->device)
        job_fail(job, STATUS_USAGE,
                 "to describe a launch of `%s`, give a device, every argument, num_warps and num_stages", kernel->name);
    Identity identity = {kernel, signature_of((Keeper){job, &job->arena}, &given), request->device,
                         .flags = request->flags | (request->device->refuses_tensor_maps ? TILEC_NO_TENSOR_MAPS : 0)};
    job_require(job, request_target(kernel, request, &identity.target));
    Transcript transcript = {0};
    note_steering(description, entry_read(job, &identity, &transcript));
    SuiteItem *item = &description->item;
    *item = entry_describe(job, &identity, &transcript);
    item->copy = copy_of_module(job, kernel->module, &transcript);
    spell_arguments(description, &given);
    tilec_grid grid = description->grid;
    if (grid.x || grid.y || grid.z)
        item->grid = job_format(job, "%" PRId64 ",%" PRId64 ",%" PRId64, grid.x, grid.y, grid.z);
    const char *text = suite_spell_items(job, (SuiteItems){item, 1, 1});
    *description->suite = heap_copy(job, text, strlen(text));
}

tilec_error *tilec_suite_describe(tilec_kernel *kernel, const tilec_request *request, tilec_grid grid,
                                  const tilec_launch_options *options, bool keeps_data, char **suite) {
    *suite = NULL;
    Description description = {.kernel = kernel, .grid = grid, .keeps_data = keeps_data, .suite = suite};
    tilec_error *error = read_options(&description.request, sizeof description.request, request, "tilec_request");
    if (!error)
        error = read_options(&description.options, sizeof description.options, options, "tilec_launch_options");
    return error ? error : call_deep(describe, &description);
}
