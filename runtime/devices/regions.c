#include "runtime/devices/regions.h"

enum { MAX_VIEW_RANK = 64 };

typedef struct Listing {
    Job *job;
    const tilec_launch_options *options;
    const Packed *packed; // null for buffers that are no arguments
    int next_parameter;
    int owner; // the kernel's parameter whose buffers are being listed
    Regions regions;
    Sources sources;
} Listing;

// Buffers and pointer parameters come in the same order, but a pointer may also be given as a number.
static int parameter_of(Listing *listing, const tilec_arg *buffer) {
    const Packed *packed = listing->packed;
    while (packed && listing->next_parameter < packed->count) {
        int i = listing->next_parameter++;
        if (dtype_is_pointer((DType)packed->types[i]) && packed->values[i] == (uintptr_t)buffer->as.address)
            return i + 1;
    }
    return 0;
}

static Region viewed(const Listing *listing, Region region, const tilec_view *view) {
    if (view->rank < 0 || view->rank > MAX_VIEW_RANK || (view->rank && !(view->shape && view->strides)))
        job_fail(listing->job, STATUS_USAGE, "the view of `%s` needs a rank from 0 to %d, a shape and strides",
                 region.name, MAX_VIEW_RANK);
    region_set_view(listing->job, &region, view->rank, view->shape, view->strides);
    region.padding = view->padding;
    return region;
}

// Buffers that share an address and a size cannot be told apart, so each gets a region for each of their views.
static void add_buffer(Listing *listing, const tilec_arg *buffer, const char *name) {
    Region whole = {name, (unsigned char *)buffer->as.address, buffer->size, .parameter = parameter_of(listing, buffer),
                    .element_bytes = tilec_type_bytes(buffer->type)};
    int before = listing->regions.count;
    for (int i = 0; i < listing->options->view_count; i++) {
        const tilec_view *view = &listing->options->views[i];
        if (view->address == whole.bytes && view->size == whole.size)
            PUSH(listing->job, listing->regions, viewed(listing, whole, view));
    }
    if (listing->regions.count == before)
        PUSH(listing->job, listing->regions, whole);
    while (listing->sources.count < listing->regions.count)
        PUSH(listing->job, listing->sources, ((RegionSource){buffer, listing->owner}));
}

static void add_regions(Listing *listing, const tilec_arg *arg, const char *name) {
    if (arg->kind == TILEC_ARG_BUFFER)
        add_buffer(listing, arg, name);
    for (size_t i = 0; arg->kind == TILEC_ARG_TUPLE && i < arg->size; i++)
        add_regions(listing, &arg->as.members[i], job_format(listing->job, "%s[%zu]", name, i));
}

static const uint32_t *coordinates_of(Job *job, const tilec_grid *program) {
    const uint32_t coordinates[] = {(uint32_t)program->x, (uint32_t)program->y, (uint32_t)program->z};
    return job_copy(job, coordinates, sizeof coordinates);
}

CpuLaunch describe_cpu_launch(Job *job, const Launch *launch, Sources *sources) {
    const tilec_launch_options *options = launch->options;
    Listing listing = {.job = job, .options = options, .packed = launch->packed};
    for (int i = 0; i < launch->given->count; i++) {
        listing.owner = i;
        add_regions(&listing, &launch->given->items[i], launch->given->rules[i].name);
    }
    listing.owner = -1;
    listing.packed = NULL;
    for (int i = 0; i < options->reachable_count; i++)
        add_regions(&listing, &options->reachable[i], job_format(job, "reachable[%d]", i));
    if (sources)
        *sources = listing.sources;
    return (CpuLaunch){.grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
                       .only_program = options->program ? coordinates_of(job, options->program) : NULL,
                       .parameters = launch->packed->addresses,
                       .parameter_count = launch->packed->count,
                       .regions = listing.regions.items,
                       .region_count = listing.regions.count,
                       .seed = options->seed,
                       .step_limit = options->step_limit,
                       .print = options->print,
                       .is_cancelled = options->is_cancelled,
                       .listener = options->host};
}

Regions regions_uninitialised(Job *job, const tilec_launch_options *options) {
    Listing listing = {.job = job, .options = options};
    for (int i = 0; i < options->uninitialised_count; i++)
        add_regions(&listing, &options->uninitialised[i], "uninitialised");
    return listing.regions;
}

Elements elements_of_buffer(tilec_type type, size_t bytes) {
    DType element = dtype_of(type);
    return (Elements){.is_float = dtype_is_float(element),
                      .format = dtype_is_float(element) ? dtype_float_format(element) : FLOAT_FP32,
                      .bytes = dtype_bytes(element),
                      .count = bytes / (size_t)dtype_bytes(element),
                      .is_signed = dtype_is_signed(element)};
}
