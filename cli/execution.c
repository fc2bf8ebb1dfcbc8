#include "cli/execution.h"

#include <stdio.h>
#include <string.h>

#include "support/phases.h"

static DeviceBuffer *find_buffer(const Execution *execution, const Buffer *buffer) {
    for (int i = 0; i < execution->buffers.count; i++)
        if (execution->buffers.items[i]->host == buffer)
            return execution->buffers.items[i];
    return NULL;
}

static void free_buffer(void *data) {
    const DeviceBuffer *placed = data;
    tilec_buffer_free(placed->device, (char *)placed->address - placed->host->misalignment);
}

void *execution_place(void *data, const char *name, Buffer *buffer) {
    Execution *execution = data;
    Job *job = execution->launch->job;
    DeviceBuffer *placed = find_buffer(execution, buffer);
    if (placed)
        return placed->address;
    const unsigned char *content = buffer_content(job, buffer);
    placed = NEW(job, DeviceBuffer);
    *placed = (DeviceBuffer){.name = name, .host = buffer, .device = execution->device};
    void *start = NULL;
    require(job, tilec_buffer_allocate(placed->device, buffer_bytes(buffer) + (size_t)buffer->misalignment, &start));
    placed->address = (char *)start + buffer->misalignment;
    job_defer(job, free_buffer, placed);
    require(job, tilec_buffer_write(placed->device, placed->address, content, buffer_bytes(buffer)));
    PUSH(job, execution->buffers, placed);
    return placed->address;
}

static void print_line(void *host, const char *line) {
    Execution *execution = host;
    execution->has_printed = true;
    puts(line);
}

Execution *execution_create_sharing(Launch *launch, Execution *owner) {
    const Options *options = launch->bindings.session->options;
    Execution *execution = NEW(launch->job, Execution);
    *execution = (Execution){
        .launch = launch, .device = launch->request.device, .variant = launch->variant, .grid = launch_grid(launch)};
    execution->counts.size = sizeof execution->counts;
    execution->options = (tilec_launch_options){
        .size = sizeof execution->options,
        .seed = option_integer(options, OPTION_SEED, 0, UINT64_MAX, 0),
        .step_limit = option_integer(options, OPTION_STEP_LIMIT, 1, UINT64_MAX, 0),
        .print = print_line,
        .host = execution,
        .counts = &execution->counts,
        .program = launch_program(launch),
        .allows_races = option_text(options, OPTION_ALLOW_RACES),
    };
    execution->args = launch_arguments(launch, execution_place, owner ? owner : execution);
    return execution;
}

Execution *execution_create(Launch *launch) {
    return execution_create_sharing(launch, NULL);
}

void execution_list_uninitialised(Execution *execution) {
    tilec_arg *uninitialised = NEW_ARRAY(execution->launch->job, tilec_arg, execution->buffers.count);
    int count = 0;
    for (int i = 0; i < execution->buffers.count; i++) {
        const DeviceBuffer *placed = execution->buffers.items[i];
        if (placed->host->is_uninitialised)
            uninitialised[count++] = tilec_buffer(TILEC_U8, placed->address, buffer_bytes(placed->host));
    }
    execution->options.uninitialised = uninitialised;
    execution->options.uninitialised_count = count;
}

void execution_rewind(Execution *execution) {
    if (!execution->has_run)
        return;
    execution->options.print = NULL;
    execution->options.counts = NULL;
    for (int i = 0; i < execution->buffers.count; i++) {
        DeviceBuffer *placed = execution->buffers.items[i];
        require(execution->launch->job,
                tilec_buffer_write(placed->device, placed->address, placed->host->content, buffer_bytes(placed->host)));
        placed->result = NULL;
    }
}

tilec_error *execution_queue(void *execution, void *stream) {
    Execution *ready = execution;
    ready->options.stream = stream;
    ready->has_run = true;
    return tilec_variant_launch(ready->variant, ready->args, ready->launch->request.arg_count, ready->grid,
                                &ready->options);
}

void execution_run(Execution *execution) {
    const Launch *launch = execution->launch;
    uint64_t start = clock_nanoseconds();
    require(launch->job, execution_queue(execution, NULL));
    require(launch->job, tilec_device_synchronize(execution->device));
    const char *name = job_format(launch->job, "run on %s", tilec_device_describe(execution->device)->kind_name);
    trace_add(launch->bindings.session->trace, tilec_kernel_name(launch->kernel), name, start, clock_nanoseconds());
}

const unsigned char *execution_result(const Execution *execution, const Buffer *buffer) {
    Job *job = execution->launch->job;
    DeviceBuffer *placed = find_buffer(execution, buffer);
    JOB_REQUIRE(job, placed);
    if (!placed->result) {
        placed->result = job_allocate(job, buffer_bytes(buffer) + 1, 1);
        require(job, tilec_buffer_read(placed->device, placed->address, placed->result, buffer_bytes(buffer)));
    }
    return placed->result;
}

bool execution_has_changed(const Execution *execution, const Buffer *buffer) {
    return memcmp(execution_result(execution, buffer), buffer->content, buffer_bytes(buffer)) != 0;
}
