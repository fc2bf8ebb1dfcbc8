#include "runtime/suites/request.h"

#include <string.h>

#include "support/values/passing.h"

typedef struct Names {
    Job *job;
    tilec_kernel *kernel;
    const tilec_device *device;
    Table bindings;
} Names;

// What only a compile would tell is any integer, which serves for a buffer's size and for a run-time argument.
static bool look_up_implicit(void *data, const char *name, Value *value) {
    const Names *names = data;
    bool is_parameter = tilec_kernel_parameter_index(names->kernel, name) >= 0;
    bool is_sms = !is_parameter && strcmp(name, "SMS") == 0;
    if (is_sms && names->device)
        *value = integer_value(tilec_device_describe(names->device)->multiprocessors);
    else if (is_sms || is_parameter || strcmp(name, "RESIDENT") == 0)
        *value = (Value){.kind = VALUE_TYPE, .string = "i32", .type = element_type_named("i32")};
    else
        return false;
    return true;
}

static Bytes read_array(Job *job, const char *path) {
    Bytes contents = {0};
    int problem = file_load(job, path, SIZE_MAX, &contents);
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot read %s: %s", path, system_error(job, problem));
    return contents;
}

static void bind_name(Names *names, const char *name, const char *text) {
    Binding *binding = NEW(names->job, Binding);
    *binding = (Binding){.name = name, .text = text};
    *table_slot(names->job, &names->bindings, name, strlen(name)) = binding;
}

static int default_count(Scope scope, const tilec_kernel *kernel, const char *keyword) {
    const tilec_launch_default *given = NULL;
    for (int i = 0; (given = tilec_kernel_launch_default(kernel, i)); i++) {
        if (strcmp(given->keyword, keyword) != 0)
            continue;
        scope.label = job_format(scope.job, "%s=", keyword);
        return value_of_count(&scope, keyword, given->value);
    }
    return 0;
}

static const char *find_idle_name(const Names *names, const SuiteItem *item) {
    for (int i = 0; i < item->arguments.count; i++) {
        const char *name = item->arguments.items[i].name;
        const Binding *binding = table_get(&names->bindings, name, strlen(name));
        if (!binding->is_evaluated && !text_mentions(item->grid, name))
            return name;
    }
    return NULL;
}

tilec_request suite_request(Job *job, const SuiteItem *item, tilec_kernel *kernel, tilec_device *device,
                            const char **idle_name) {
    if (item->fault)
        job_fail(job, STATUS_INVALID, "%s", item->fault);
    Names names = {.job = job, .kernel = kernel, .device = device};
    const tilec_launch_default *given = NULL;
    for (int i = 0; (given = tilec_kernel_launch_default(kernel, i)); i++) {
        if (given->name && strcmp(given->keyword, "args") == 0)
            bind_name(&names, given->name, given->value);
    }
    for (int i = 0; i < item->arguments.count; i++)
        bind_name(&names, item->arguments.items[i].name, item->arguments.items[i].value);
    Scope scope = {.job = job,
                   .bindings = &names.bindings,
                   .allows_open_sizes = true,
                   .look_up = look_up_implicit,
                   .names = &names,
                   .read_file = read_array};

    int count = tilec_kernel_parameter_count(kernel);
    tilec_arg *args = NEW_ARRAY(job, tilec_arg, count);
    tilec_request request = {.size = sizeof request,
                             .device = device,
                             .args = args,
                             .arg_count = count,
                             .num_warps = item->num_warps ? item->num_warps : default_count(scope, kernel, "num_warps"),
                             .num_stages =
                                 item->num_stages ? item->num_stages : default_count(scope, kernel, "num_stages"),
                             .sm = item->sm,
                             .max_registers = item->max_registers,
                             .flags = item->flags | (item->copy && item->copy->has_host ? TILEC_COMPLETED : 0)};
    for (int i = 0; i < count; i++) {
        const char *name = tilec_kernel_parameter(kernel, i)->name;
        Binding *binding = table_get(&names.bindings, name, strlen(name));
        if (binding)
            args[i] =
                value_to_argument(&(Passing){job, .place = place_nowhere}, name, value_of_binding(&scope, binding));
        else
            request.flags &= ~(unsigned)TILEC_COMPLETED; // the kernel has gained a parameter
    }
    *idle_name = find_idle_name(&names, item);
    return request;
}

tilec_arg suite_constant(Job *job, const char *label, const char *text) {
    Value value = value_of_expression(&(Scope){.job = job, .bindings = &(Table){0}, .label = label}, text);
    return value_to_argument(&(Passing){job, .place = place_nowhere}, label, value);
}
