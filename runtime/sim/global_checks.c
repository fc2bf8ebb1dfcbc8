// Finds races in global memory, between programs and between the warps of one, and reads of what nothing has written.
#include "runtime/sim/sanitizer.h"

// One lane's access to one cell.
typedef struct Probe {
    Warp *warp;
    int lane;
    uintptr_t address;
    const char *verb;
    Visit visit;
} Probe;

static Probe begin_probe(Warp *warp, int lane, const unsigned char *bytes, const char *verb) {
    Visit visit = {.program = warp->program->number,
                   .warps = 1u << warp->index,
                   .time = warp->machine->sanitizer->time,
                   .epoch = warp->epoch,
                   .ptx_line = (unsigned)warp->current->ptx_line,
                   .is_strong = warp->current->flags & FLAG_STRONG ? 1 : 0};
    return (Probe){warp, lane, (uintptr_t)bytes, verb, visit};
}

// Those of the visit's warps that nothing orders before this one.
static uint32_t rivals_in(const Warp *warp, const Visit *visit) {
    if (visit->program == warp->program->number)
        return unordered_warps(warp, visit->warps, visit->epoch);
    return visit->time < warp->program->order->past.of[visit->program % GRID_CLOCK_ENTRIES] ? 0 : visit->warps;
}

static _Noreturn void report_race(const Probe *probe, const Visit *earlier, const char *verb) {
    const Machine *machine = probe->warp->machine;
    const char *element = sim_describe_element(machine, probe->address);
    const char *place = sim_describe_line(machine, earlier->ptx_line);
    if (earlier->program == probe->visit.program)
        sim_fault(probe->warp, probe->lane,
                  "race between warps: %s is %s after warp %d %s it (%s), with no barrier between", element,
                  probe->verb, lowest_bit(rivals_in(probe->warp, earlier)), verb, place);
    const uint32_t *grid = machine->launch->common.grid;
    sim_fault(probe->warp, probe->lane,
              "race between programs: %s is %s after program (%u, %u, %u) %s it (%s), with no release and acquire "
              "between",
              element, probe->verb, earlier->program % grid[0], earlier->program / grid[0] % grid[1],
              earlier->program / grid[0] / grid[1], verb, place);
}

static void check_against(const Probe *probe, const Visit *earlier, const char *verb) {
    if (!(earlier->is_strong && probe->visit.is_strong) && rivals_in(probe->warp, earlier))
        report_race(probe, earlier, verb);
}

// A program that has read a strong write strongly, as by polling, sees it whatever the access's order.
static void check_against_strong_write(const Probe *probe, const History *cell) {
    if (!(cell->read.is_strong && cell->read.program == probe->visit.program) ||
        cell->strong_write.program == probe->visit.program)
        check_against(probe, &cell->strong_write, "atomically wrote");
}

static void check_initialised(const Probe *probe, const History *cell) {
    const SimLaunch *launch = probe->warp->machine->launch;
    if (cell->store.warps || cell->strong_write.warps)
        return;
    for (int i = 0; i < launch->uninitialised_count; i++)
        if (probe->address - (uintptr_t)launch->uninitialised[i].bytes < launch->uninitialised[i].size)
            sim_fault(probe->warp, probe->lane, "uninitialised memory: %s is read before anything has written it",
                      sim_describe_element(probe->warp->machine, probe->address));
}

static void record_read(const Probe *probe, History *cell) {
    Visit latest = cell->read;
    cell->read = probe->visit;
    if (latest.program == probe->visit.program && latest.epoch == probe->visit.epoch &&
        latest.is_strong == probe->visit.is_strong)
        cell->read.warps |= latest.warps;
    // A plain read conflicts with more than a strong one does, so it is the better one to keep.
    else if (rivals_in(probe->warp, &latest) && !(latest.is_strong && rivals_in(probe->warp, &cell->rival_read)))
        cell->rival_read = latest;
}

void sim_check_global_read(Warp *warp, int lane, const unsigned char *bytes, int size) {
    Machine *machine = warp->machine;
    Probe probe = begin_probe(warp, lane, bytes, "read");
    for (int at = 0, width = 0; at < size; at += width, probe.address += (uintptr_t)width) {
        History *cell = shadow_cell(machine->job, &machine->sanitizer->shadow, probe.address, size - at, &width);
        check_initialised(&probe, cell);
        if (!cell->store.is_repeated)
            check_against(&probe, &cell->store, "wrote");
        check_against_strong_write(&probe, cell);
        record_read(&probe, cell);
    }
}

static void check_write(const Probe *probe, History *cell, bool keeps_value) {
    if (keeps_value && !probe->visit.is_strong && !cell->strong_write.warps && rivals_in(probe->warp, &cell->store)) {
        cell->store.is_repeated = true;
        return;
    }
    check_against(probe, &cell->store, "wrote");
    check_against_strong_write(probe, cell);
    check_against(probe, &cell->read, "read");
    check_against(probe, &cell->rival_read, "read");
    if (!probe->visit.is_strong) {
        *cell = (History){.store = probe->visit};
        return;
    }
    cell->strong_write = probe->visit;
    // A read from before this write says nothing of who has seen it.
    if (cell->read.is_strong) {
        if (!rivals_in(probe->warp, &cell->rival_read))
            cell->rival_read = cell->read;
        cell->read = (Visit){0};
    }
}

void sim_check_global_write(Warp *warp, int lane, const unsigned char *bytes, int size, const void *value) {
    Machine *machine = warp->machine;
    Probe probe = begin_probe(warp, lane, bytes, warp->current->flags & FLAG_STRONG ? "atomically written" : "written");
    for (int at = 0, width = 0; at < size; at += width, probe.address += (uintptr_t)width) {
        History *cell = shadow_cell(machine->job, &machine->sanitizer->shadow, probe.address, size - at, &width);
        if (warp->current->flags & FLAG_UPDATES)
            check_initialised(&probe, cell);
        check_write(&probe, cell, memcmp(bytes + at, (const char *)value + at, (size_t)width) == 0);
    }
}
