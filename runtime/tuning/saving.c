// Finds all memory that a candidate may write, and saves it before any runs.
//
// The IR tells which arguments those are. Where it writes through an address that is data, as a grouped product or a
// multi-tensor optimiser does, the IR tells which arguments hold the addresses, and the driver which allocations they
// point into. The CPU devices need none of that: they let a kernel reach nothing that the host has not listed.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runtime/tuning/tuning.h"
#include "support/table.h"

// Copying through the host is slow. It is not worth more than this for a buffer that the next launch writes anyway.
enum { MOST_OVERWRITTEN_HOST_BYTES = 256 << 20 };

// An argument, or a member of one, with all that the candidates which take it may do to it.
typedef struct Given {
    const char *name;
    const tilec_arg *arg;
    unsigned accesses;
    bool holds_addresses;
    double leeway;
    int trials; // that take it
} Given;

typedef struct Saving {
    Tuning *tuning;
    LIST(Given *) given;
    Table by_place;
    Table allocations; // by their start, those that addresses have led to
    int sound_trials;
    bool writes_elsewhere, follows_addresses;
    size_t host_room;
    bool has_drifting_input; // one that is not put back between runs, which makes their results differ
    const char *refusal;
} Saving;

static bool is_wide_integer(const tilec_arg *arg) {
    return arg->kind == TILEC_ARG_INT || arg->kind == TILEC_ARG_UINT;
}

static void add_argument(Saving *saving, const Trial *trial, int parameter, const tilec_arg *arg, uint64_t *ordinal) {
    Job *job = saving->tuning->job;
    for (size_t i = 0; arg->kind == TILEC_ARG_TUPLE && i < arg->size; i++)
        add_argument(saving, trial, parameter, &arg->as.members[i], ordinal);
    bool holds_addresses = trial->footprint.holds_addresses[parameter];
    if (arg->kind != TILEC_ARG_BUFFER && !(holds_addresses && is_wide_integer(arg)))
        return;
    const uint64_t place[] = {(uint64_t)parameter, (*ordinal)++, arg->as.unsigned_integer, arg->size};
    Given **given = (Given **)table_slot(job, &saving->by_place, place, sizeof place);
    if (!*given) {
        *given = NEW(job, Given);
        **given = (Given){.name = trial->kernel->parameters[parameter].name, .arg = arg};
        PUSH(job, saving->given, *given);
    }
    (*given)->accesses |= arg->kind == TILEC_ARG_BUFFER ? trial->footprint.accesses[parameter] : 0;
    (*given)->holds_addresses |= holds_addresses;
    (*given)->leeway = fmax((*given)->leeway, trial->leeways[parameter]);
    (*given)->trials++;
}

// One candidate may add to a buffer that the others only store to, so their accesses are taken together.
static void list_arguments(Saving *saving) {
    const Tuning *tuning = saving->tuning;
    for (const Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++) {
        if (!trial_is_sound(trial))
            continue;
        saving->sound_trials++;
        saving->writes_elsewhere |= trial->footprint.writes_elsewhere;
        saving->follows_addresses |= trial->footprint.follows_addresses;
        for (int i = 0; i < trial->request.arg_count; i++)
            add_argument(saving, trial, i, &trial->request.args[i], &(uint64_t){0});
    }
}

// False for an address that the device does not know.
static bool find_allocation(const Tuning *tuning, uint64_t address, SavedBuffer *buffer) {
    Allocation allocation = memory_of(tuning->bench.device)->find_allocation(tuning->job, address);
    if (allocation.bytes)
        *buffer = (SavedBuffer){.address = allocation.start, .bytes = allocation.bytes, .is_read = true};
    return allocation.bytes > 0;
}

// Gives whether every run can start from the buffer's first content.
static bool save(Saving *saving, SavedBuffer buffer, const char *name) {
    Tuning *tuning = saving->tuning;
    if (saving->refusal)
        return false;
    if (!is_lenient(tuning) || bench_has_room(tuning->job, &tuning->bench, buffer.bytes)) {
        bench_save(tuning->job, &tuning->bench, buffer);
        return true;
    }
    if (buffer.bytes <= saving->host_room && (buffer.is_read || buffer.bytes <= MOST_OVERWRITTEN_HOST_BYTES)) {
        saving->host_room -= buffer.bytes;
        saving->has_drifting_input |= buffer.is_read;
        buffer.is_on_host = true;
        bench_save(tuning->job, &tuning->bench, buffer);
    } else if (buffer.is_read) {
        saving->refusal =
            job_format(tuning->job, "the kernel updates %s in place, and a copy of its %zu MiB does not fit", name,
                       buffer.bytes >> 20);
    }
    return false;
}

static void save_allocations(Saving *saving, const Given *holder, const uint64_t *addresses, size_t count) {
    Job *job = saving->tuning->job;
    SavedBuffer latest = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_in_latest = addresses[i] - (uintptr_t)latest.address < latest.bytes;
        if (is_in_latest || !find_allocation(saving->tuning, addresses[i], &latest))
            continue;
        void **seen = table_slot(job, &saving->allocations, (void *)&latest.address, sizeof latest.address);
        if (!*seen)
            save(saving, latest, job_format(job, "memory that `%s` points into", holder->name));
        *seen = latest.address;
    }
}

// False for a buffer whose addresses cannot be read.
static bool save_what_it_points_to(Saving *saving, const Given *holder) {
    Tuning *tuning = saving->tuning;
    const tilec_arg *arg = holder->arg;
    if (is_wide_integer(arg)) {
        save_allocations(saving, holder, &arg->as.unsigned_integer, 1);
        return true;
    }
    if (!arg->size)
        return !arg->as.address;
    uint64_t *addresses = job_allocate(tuning->job, arg->size, 1);
    bench_require(tuning->job, &tuning->bench,
                  tilec_buffer_read(tuning->bench.device, arg->as.address, addresses, arg->size));
    save_allocations(saving, holder, addresses, arg->size / sizeof *addresses);
    return true;
}

static void save_reached_memory(Saving *saving) {
    Tuning *tuning = saving->tuning;
    const tilec_timing_options *timing = &tuning->bench.options;
    for (int i = 0; i < timing->restored_count; i++) {
        const tilec_arg *listed = &timing->restored[i];
        save(saving, (SavedBuffer){(void *)listed->as.address, .bytes = listed->size, .is_read = true},
             "a buffer that it reaches");
    }
    if (memory_of(tuning->bench.device)->is_hosts)
        return;
    bool is_traced = !saving->follows_addresses;
    for (int i = 0; i < saving->given.count; i++)
        if (saving->given.items[i]->holds_addresses)
            is_traced &= save_what_it_points_to(saving, saving->given.items[i]);
    is_traced &= !saving->writes_elsewhere || saving->allocations.entries;
    if (!is_traced && !timing->restored_count)
        saving->refusal = job_format(
            tuning->job, "the kernel writes through addresses that cannot be found in its arguments%s",
            is_lenient(tuning) ? "" : "; list the buffers that they point into as the timing options' `restored`");
}

// A buffer with no size may reach any address after its own.
static bool overlap(const tilec_arg *a, const tilec_arg *b) {
    const tilec_arg *low = (uintptr_t)a->as.address <= (uintptr_t)b->as.address ? a : b, *high = low == a ? b : a;
    return !low->size || (uintptr_t)high->as.address - (uintptr_t)low->as.address < low->size;
}

static bool is_read(const Saving *saving, const tilec_arg *buffer) {
    for (int i = 0; i < saving->given.count; i++)
        if (saving->given.items[i]->accesses & TILEC_MAY_READ && overlap(buffer, saving->given.items[i]->arg))
            return true;
    return false;
}

static bool is_scratch(const Tuning *tuning, const char *name) {
    for (int i = 0; i < tuning->options.scratch_count; i++)
        if (strcmp(tuning->options.scratch[i], name) == 0)
            return true;
    return false;
}

// On the CPU devices it is empty. A lenient tuning takes it to be the rest of its allocation, which is not compared.
static void save_sizeless(Saving *saving, const Given *given) {
    Tuning *tuning = saving->tuning;
    SavedBuffer allocation;
    if (memory_of(tuning->bench.device)->is_hosts)
        return;
    if (is_lenient(tuning) && find_allocation(tuning, (uintptr_t)given->arg->as.address, &allocation))
        save(saving, allocation, job_format(tuning->job, "the allocation of `%s`", given->name));
    else
        saving->refusal =
            job_format(tuning->job, "tuning needs the size of `%s`, to put its content back", given->name);
}

static void save_argument(Saving *saving, const Given *given) {
    Tuning *tuning = saving->tuning;
    const tilec_arg *arg = given->arg;
    if (!(given->accesses & TILEC_MAY_WRITE) || !arg->as.address)
        return;
    if (!arg->size) {
        save_sizeless(saving, given);
        return;
    }
    SavedBuffer buffer = {(void *)arg->as.address, .bytes = arg->size, .is_read = is_read(saving, arg)};
    bool is_reset = save(saving, buffer, job_format(tuning->job, "`%s`", given->name));
    if (is_reset && given->trials == saving->sound_trials && !is_scratch(tuning, given->name))
        PUSH(tuning->job, tuning->outputs, ((Output){given->name, arg, given->leeway}));
}

// A lenient host may have queued work on other streams for the gaps of a view, which are put back with it.
static void wait_for_inputs(Tuning *tuning) {
    const MemoryMethods *memory = memory_of(tuning->bench.device);
    if (is_lenient(tuning))
        memory->wait_for_all_streams(tuning->job);
    else
        memory->wait_for_stream(tuning->job, tuning->bench.options.stream);
}

const char *save_written_memory(Tuning *tuning) {
    if (bench_is_capturing(tuning->job, &tuning->bench))
        return "nothing can be timed on a stream that is capturing a graph";
    wait_for_inputs(tuning);
    Saving saving = {.tuning = tuning, .host_room = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * (size_t)getpagesize()};
    list_arguments(&saving);
    save_reached_memory(&saving);
    for (int i = 0; i < saving.given.count; i++)
        save_argument(&saving, saving.given.items[i]);
    if (saving.has_drifting_input)
        tuning->outputs.count = 0;
    return saving.refusal;
}
