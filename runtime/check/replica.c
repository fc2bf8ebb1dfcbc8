// Copies of a launch's buffers in the host's memory, on which it can run again. Buffers that overlap still do there,
// and each is aligned as it was. A kernel that loads addresses cannot be moved, so it runs again where it ran.
#include <stdlib.h>

#include "runtime/check/check.h"

enum { KEPT_ALIGNMENT = 256, KEPT_PADDING = 1 << 16 };

static tilec_device *device_of(const Check *check) {
    return check->variant->code->settings.device;
}

static bool works_in_place(const Check *check) {
    return check->launch.reachable_count > 0;
}

static int by_address(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const Region *)a)->bytes, second = (uintptr_t)((const Region *)b)->bytes;
    return (first > second) - (first < second);
}

static void list_extents(Check *check) {
    Region *sorted = NEW_ARRAY(check->job, Region, check->sources.count);
    for (int i = 0; i < check->sources.count; i++)
        sorted[i] = check->regions[i];
    qsort(sorted, (size_t)check->sources.count, sizeof *sorted, by_address);
    for (const Region *region = sorted; region < sorted + check->sources.count; region++) {
        if (!region->size)
            continue;
        Region *last = check->extents.count ? &check->extents.items[check->extents.count - 1].place : NULL;
        if (!last || !regions_overlap(last, region))
            PUSH(check->job, check->extents, ((Extent){.place = {.bytes = region->bytes, .size = region->size}}));
        else if (region->bytes + region->size > last->bytes + last->size)
            last->size = (size_t)(region->bytes + region->size - last->bytes);
    }
}

static unsigned char *read_extent(const Check *check, const Extent *extent) {
    unsigned char *bytes = job_allocate(check->job, extent->place.size, 1);
    job_require(check->job, tilec_buffer_read(device_of(check), extent->place.bytes, bytes, extent->place.size));
    return bytes;
}

void replica_take_before(Check *check) {
    list_extents(check);
    job_require(check->job, tilec_device_synchronize(device_of(check)));
    for (Extent *extent = check->extents.items; extent < check->extents.items + check->extents.count; extent++) {
        extent->before = read_extent(check, extent);
        extent->written = job_allocate(check->job, extent->place.size, 1);
        extent->work = extent->place.bytes;
        if (works_in_place(check))
            continue;
        unsigned char *room = job_allocate(check->job, extent->place.size + KEPT_ALIGNMENT + KEPT_PADDING, 1);
        extent->work = room + ((uintptr_t)extent->place.bytes - (uintptr_t)room) % KEPT_ALIGNMENT;
    }
}

void replica_take_results(Check *check) {
    job_require(check->job, tilec_device_synchronize(device_of(check)));
    for (Extent *extent = check->extents.items; extent < check->extents.items + check->extents.count; extent++)
        extent->result = read_extent(check, extent);
}

// A buffer that no run changes may be read-only.
static void fill_work(const Extent *extent, const unsigned char *content) {
    if (memcmp(extent->work, content, extent->place.size) != 0)
        memcpy(extent->work, content, extent->place.size);
}

void replica_reset(const Check *check) {
    for (int i = 0; i < check->extents.count; i++)
        fill_work(&check->extents.items[i], check->extents.items[i].before);
}

void replica_finish(const Check *check) {
    for (int i = 0; i < check->extents.count && works_in_place(check); i++)
        fill_work(&check->extents.items[i], check->extents.items[i].result);
}

static const Extent *extent_at(const Check *check, const void *address) {
    for (int i = 0; i < check->extents.count; i++)
        if (region_holds(&check->extents.items[i].place, (uintptr_t)address, 1))
            return &check->extents.items[i];
    return NULL;
}

const Extent *replica_extent_of(const Check *check, const Region *region) {
    return region->size ? extent_at(check, region->bytes) : NULL;
}

static const void *moved_address(const Check *check, const void *address) {
    const Extent *extent = extent_at(check, address);
    return extent ? extent->work + ((const unsigned char *)address - extent->place.bytes) : address;
}

static tilec_arg *moved_arguments(const Check *check, const tilec_arg *args, size_t count) {
    tilec_arg *moved = NEW_ARRAY(check->job, tilec_arg, count);
    for (size_t i = 0; i < count; i++) {
        moved[i] = args[i];
        if (args[i].kind == TILEC_ARG_BUFFER)
            moved[i].as.address = moved_address(check, args[i].as.address);
        if (args[i].kind == TILEC_ARG_TUPLE)
            moved[i].as.members = moved_arguments(check, args[i].as.members, args[i].size);
    }
    return moved;
}

tilec_arg *replica_arguments(const Check *check) {
    return moved_arguments(check, check->given.items, (size_t)check->given.count);
}

tilec_launch_options replica_options(const Check *check) {
    const tilec_launch_options *given = &check->launch;
    tilec_view *views = NEW_ARRAY(check->job, tilec_view, given->view_count);
    for (int i = 0; i < given->view_count; i++) {
        views[i] = given->views[i];
        views[i].address = moved_address(check, views[i].address);
        views[i].padding = views[i].padding < KEPT_PADDING ? views[i].padding : KEPT_PADDING;
    }
    return (tilec_launch_options){.size = sizeof *given,
                                  .seed = given->seed,
                                  .step_limit = given->step_limit,
                                  .host = given->host,
                                  .program = given->program,
                                  .reachable = given->reachable,
                                  .reachable_count = given->reachable_count,
                                  .views = views,
                                  .view_count = given->view_count,
                                  .is_cancelled = given->is_cancelled};
}
