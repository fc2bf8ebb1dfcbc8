// The launch's buffers: which pointers may reach each, which of them can have races, and how messages name them.
#include <inttypes.h>

#include "runtime/sim/memory.h"

// An address that no pointer accounts for is described by a buffer only if it lies this near.
enum { NEAR_BYTES = 4096 };

static int buffer_count(const Machine *machine) {
    return machine->launch->common.region_count + 1;
}

static uint64_t pointers_of(const SimKernel *kernel, const Region *region) {
    for (int i = 0; i < kernel->pointer_parameters.count; i++)
        if (kernel->pointer_parameters.items[i] + 1 == region->parameter)
            return set_bit(i);
    return ANY_POINTER;
}

static uint64_t widened(const Machine *machine, uint64_t pointers) {
    return pointers & machine->loose_pointers ? ANY_POINTER : pointers;
}

static bool must_be_watched(const Machine *machine, const Buffer *buffer) {
    const SimLaunch *launch = machine->launch;
    uint64_t written = launch->allows_races ? 0 : widened(machine, machine->kernel->written_pointers);
    for (int i = 0; i < buffer_count(machine); i++)
        if (machine->buffers[i].pointers & written && regions_overlap(&machine->buffers[i].region, &buffer->region))
            return true;
    for (int i = 0; i < launch->uninitialised_count; i++)
        if (regions_overlap(&launch->uninitialised[i], &buffer->region))
            return true;
    return false;
}

void sim_set_up_buffers(Machine *machine) {
    const CpuLaunch *launch = &machine->launch->common;
    machine->buffers = NEW_ARRAY(machine->job, Buffer, buffer_count(machine));
    machine->last_buffer = machine->buffers;
    machine->loose_pointers = ANY_POINTER;
    for (int i = 0; i < buffer_count(machine); i++) {
        const Region *region = i < launch->region_count ? &launch->regions[i] : &machine->workspace;
        Buffer *buffer = &machine->buffers[i];
        *buffer = (Buffer){*region, .pointers = pointers_of(machine->kernel, region)};
        if (buffer->pointers != ANY_POINTER)
            machine->loose_pointers &= ~buffer->pointers;
    }
    for (int i = 0; i < buffer_count(machine); i++)
        machine->buffers[i].is_watched = must_be_watched(machine, &machine->buffers[i]);
}

uint64_t sim_pointers_to(const Machine *machine, uint64_t address) {
    uint64_t pointers = 0;
    for (int i = 0; i < buffer_count(machine); i++)
        pointers |= region_distance(&machine->buffers[i].region, address) ? 0 : machine->buffers[i].pointers;
    return pointers ? pointers : ANY_POINTER;
}

const Buffer *sim_find_buffer(const Machine *machine, uint64_t pointers, uint64_t address, int size) {
    pointers = widened(machine, pointers);
    for (const Buffer *buffer = machine->buffers; buffer < machine->buffers + buffer_count(machine); buffer++)
        if (buffer->pointers & pointers && region_holds(&buffer->region, address, (size_t)size))
            return buffer;
    return NULL;
}

const Buffer *sim_find_padding(const Machine *machine, uint64_t pointers, uint64_t address, int size) {
    for (const Buffer *buffer = machine->buffers; buffer < machine->buffers + buffer_count(machine); buffer++)
        if (buffer->pointers & pointers && region_pads(&buffer->region, address, (size_t)size))
            return buffer;
    return NULL;
}

// Of the buffers that belong to these pointers; null if there is none.
static const Region *nearest_buffer(const Machine *machine, uint64_t pointers, uint64_t address) {
    const Region *nearest = NULL;
    for (int i = 0; i < machine->launch->common.region_count; i++) {
        const Buffer *buffer = &machine->buffers[i];
        bool belongs = pointers == ANY_POINTER || (buffer->pointers != ANY_POINTER && buffer->pointers & pointers);
        if (belongs && (!nearest || region_distance(&buffer->region, address) < region_distance(nearest, address)))
            nearest = &buffer->region;
    }
    return nearest;
}

static const char *describe_in(Job *job, const Region *region, uint64_t address) {
    int64_t offset = region_offset(region, address);
    bool is_element = region->element_bytes && offset % region->element_bytes == 0;
    return job_format(job, "%s %" PRId64 " of '%s'", is_element ? "element" : "byte",
                      is_element ? offset / region->element_bytes : offset, region->name ? region->name : "a buffer");
}

const char *sim_describe_element(const Warp *warp, uint64_t address) {
    const Buffer *buffer = sim_find_buffer(warp->machine, warp->current->address.pointers, address, 1);
    buffer = buffer ? buffer : sim_find_buffer(warp->machine, ANY_POINTER, address, 1);
    return buffer ? describe_in(warp->machine->job, &buffer->region, address) : "a variable of the PTX";
}

const char *sim_describe_bad_address(const Machine *machine, uint64_t pointers, uint64_t address, int size) {
    Job *job = machine->job;
    pointers = widened(machine, pointers);
    const Region *nearest = nearest_buffer(machine, pointers, address);
    if (!nearest || (pointers == ANY_POINTER && address < NEAR_BYTES))
        return job_format(job, "address 0x%" PRIx64 ", which is in no buffer", address);
    uint64_t distance = region_distance(nearest, address);
    if (pointers == ANY_POINTER && distance > NEAR_BYTES)
        return job_format(job, "address 0x%" PRIx64 ", which is in no buffer (%s)", address, REACHABLE_ADVICE);
    const char *element = describe_in(job, nearest, address);
    if (nearest->gaps && !distance && !region_holds(nearest, address, (size_t)size))
        return job_format(job, "%s, in a gap between the elements of that view", element);
    if (pointers == ANY_POINTER && distance)
        return job_format(job, "%s, which has %zu bytes (%s)", element, nearest->size, REACHABLE_ADVICE);
    return job_format(job, "%s, which has %zu bytes", element, nearest->size);
}
