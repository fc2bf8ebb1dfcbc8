#include "runtime/selftest/inputs.h"

#include "runtime/base/error.h"
#include "support/values/passing.h"

typedef struct Placed {
    Job *job;
    tilec_device *device;
    LIST(void *) buffers;
} Placed;

static void free_buffers(void *data) {
    const Placed *placed = data;
    for (int i = 0; i < placed->buffers.count; i++)
        tilec_buffer_free(placed->device, placed->buffers.items[i]);
}

static void *place_on_device(void *data, const char *name, Buffer *buffer) {
    (void)name;
    Placed *placed = data;
    Job *job = placed->job;
    PUSH(job, placed->buffers, NULL);
    void **address = &placed->buffers.items[placed->buffers.count - 1];
    job_require(job, tilec_buffer_allocate(placed->device, buffer_bytes(buffer), address));
    job_require(job, tilec_buffer_write(placed->device, *address, buffer_content(job, buffer), buffer_bytes(buffer)));
    return *address;
}

const tilec_arg *case_arguments(Job *job, const SelftestCase *given, const tilec_kernel *kernel, tilec_device *device) {
    Placed *placed = NEW(job, Placed);
    *placed = (Placed){.job = job, .device = device};
    job_defer(job, free_buffers, placed);
    const Passing passing = {job, place_on_device, placed, .needs_value = true};
    tilec_arg *args = NEW_ARRAY(job, tilec_arg, tilec_kernel_parameter_count(kernel));
    for (int i = 0; i < tilec_kernel_parameter_count(kernel); i++) {
        Scope scope = {.job = job, .bindings = &(Table){0}, .label = "", .seed = (uint64_t)i + 1};
        Value value = value_of_expression(&scope, given->args[i]);
        args[i] = value_to_argument(&passing, tilec_kernel_parameter(kernel, i)->name, value);
    }
    return args;
}
