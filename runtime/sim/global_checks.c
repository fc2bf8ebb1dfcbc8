// Finds races in global memory: between programs, between the warps of one, and with asynchronous copies. Two accesses
// to one cell race if one of them changes it and nothing orders them, unless both are strong and within each other's
// scope. Each access is checked against the cell's history, and gives the cell a new one.
#include "runtime/sim/global_checks.h"

// One lane's access to one cell.
typedef struct Probe {
    Warp *warp;
    int lane;
    uintptr_t address;
    Deed deed;
    const Visit *visit;
} Probe;

// A race between warps for a value that the reading warp may yet drop.
struct Suspect {
    Probe probe;
    Visit visit, earlier;
    const char *verb;
    const Instruction *instruction;
    uint32_t readers;
    uint64_t loads;
};

static bool writes(Deed deed) {
    return deed == DEED_WRITE || deed == DEED_START_WRITE;
}

static const char *describe(const Probe *probe) {
    const char *verb = !writes(probe->deed) ? "read" : probe->visit->is_strong ? "atomically written" : "written";
    return job_format(probe->warp->machine->job, "%s is %s", sim_describe_element(probe->warp, probe->address), verb);
}

// Those of the visit's warps that nothing orders before this one.
static uint32_t rivals_in(const Warp *warp, const Visit *visit) {
    if (warp->machine->launch->allows_races)
        return 0;
    if (visit->program == warp->program->number)
        return unordered_warps(warp, visit->warps, visit->epoch);
    return visit->time < warp->program->order.past.of[visit->program % GRID_CLOCK_ENTRIES] ? 0 : visit->warps;
}

static _Noreturn void report_race(const Probe *probe, const Visit *earlier, const char *verb) {
    const Machine *machine = probe->warp->machine;
    const char *place = sim_describe_line(machine, earlier->ptx_line);
    if (earlier->program == probe->visit->program)
        sim_fault(probe->warp, probe->lane, "race between warps: %s after warp %d %s it (%s), with no barrier between",
                  describe(probe), lowest_bit(earlier->warps), verb, place);
    const uint32_t *grid = machine->launch->common.grid;
    sim_fault(probe->warp, probe->lane, "race between programs: %s after program (%u, %u, %u) %s it (%s), %s",
              describe(probe), earlier->program % grid[0], earlier->program / grid[0] % grid[1],
              earlier->program / grid[0] / grid[1], verb, place,
              earlier->is_strong && probe->visit->is_strong
                  ? "but an atomic of scope \"cta\" is atomic only within its program"
                  : "with no release and acquire between");
}

static void add_suspect(const Probe *probe, const Visit *earlier, const char *verb, const Visit *read) {
    Program *program = probe->warp->program;
    for (int i = 0; i < program->suspects.count; i++)
        if (program->suspects.items[i].readers == read->warps && program->suspects.items[i].loads == read->loads)
            return;
    Suspect suspect = {*probe, *probe->visit, *earlier, verb, probe->warp->current, read->warps, read->loads};
    PUSH(probe->warp->machine->job, program->suspects, suspect);
}

void sim_check_suspects(Program *program) {
    for (int i = 0; i < program->suspects.count; i++) {
        Suspect *suspect = &program->suspects.items[i];
        FOR_EACH_BIT (reader, suspect->readers) {
            if (!(program->warps[reader].used_loads & suspect->loads))
                continue;
            suspect->probe.visit = &suspect->visit;
            suspect->probe.warp->current = suspect->instruction;
            if (writes(suspect->probe.deed))
                suspect->earlier.warps = 1u << reader;
            report_race(&suspect->probe, &suspect->earlier, suspect->verb);
        }
    }
}

static bool are_atomic_together(const Visit *a, const Visit *b) {
    return a->is_strong && b->is_strong &&
           (a->program == b->program || !(a->is_program_scoped || b->is_program_scoped));
}

// Bulk copies go through the asynchronous proxy, and ordinary accesses through the generic one.
static void check_proxies(const Probe *probe, const Visit *earlier, const char *verb) {
    const Warp *warp = probe->warp;
    bool is_fenced = earlier->program == warp->program->number
                         ? !unfenced_warps(warp, PROXY_GLOBAL, earlier->warps, earlier->epoch)
                         : earlier->time < warp->program->order.past.fenced[earlier->program % GRID_CLOCK_ENTRIES];
    if (!is_fenced && !warp->machine->launch->allows_races)
        sim_fault(warp, probe->lane,
                  "race in global memory: %s by a bulk copy after an ordinary access %s it (%s), with no "
                  "fence.proxy.async between",
                  describe(probe), verb, sim_describe_line(warp->machine, earlier->ptx_line));
}

static void check_against(const Probe *probe, const Visit *earlier, const char *verb) {
    if (!earlier->warps || are_atomic_together(earlier, probe->visit))
        return;
    Visit rivals = *earlier;
    rivals.warps = rivals_in(probe->warp, earlier);
    const Visit *read = writes(probe->deed) ? &rivals : probe->visit;
    if (rivals.warps && earlier->program == probe->visit->program && read->loads)
        add_suspect(probe, &rivals, verb, read);
    else if (rivals.warps)
        report_race(probe, &rivals, verb);
    else if (probe->visit->is_bulk && !earlier->is_bulk)
        check_proxies(probe, earlier, verb);
}

// A program that has read a strong write strongly, as by polling, sees it whatever the access's order.
static void check_against_strong_write(const Probe *probe, const Accesses *cell) {
    bool has_polled = cell->read.is_strong && cell->read.program == probe->visit->program;
    if (!has_polled || cell->strong_write.program == probe->visit->program)
        check_against(probe, &cell->strong_write, "atomically wrote");
}

static void check_finished(const Probe *probe, uint32_t unfinished, const char *copy) {
    if (unfinished && !probe->warp->machine->launch->allows_races)
        sim_fault(probe->warp, probe->lane, "race in global memory: %s before the wait for %s", describe(probe), copy);
}

static void check_no_copy_writes(const Probe *probe, const Accesses *cell) {
    check_finished(probe, cell->unfinished_writes, "a bulk store that writes it, which a .read wait does not cover");
}

static void check_initialised(const Probe *probe, const Accesses *cell) {
    const SimLaunch *launch = probe->warp->machine->launch;
    for (int i = 0; !cell->store.warps && !cell->strong_write.warps && i < launch->uninitialised_count; i++)
        if (region_holds(&launch->uninitialised[i], probe->address, 1))
            sim_fault(probe->warp, probe->lane, "uninitialised memory: %s is read before anything has written it",
                      sim_describe_element(probe->warp, probe->address));
}

static void record_read(const Probe *probe, Accesses *cell) {
    const Visit *visit = probe->visit;
    Visit latest = cell->read;
    cell->read = *visit;
    if (latest.warps && latest.program == visit->program && latest.epoch == visit->epoch &&
        latest.is_strong == visit->is_strong && latest.is_bulk == visit->is_bulk) {
        cell->read.warps |= latest.warps;
        cell->read.loads = latest.loads && visit->loads ? latest.loads | visit->loads : 0;
        return;
    }
    // A plain read conflicts with more than a strong one does, and another program's with more than this one's.
    bool is_worse =
        latest.is_strong || (latest.program == visit->program && cell->rival_read.program != visit->program);
    if (rivals_in(probe->warp, &latest) && !(is_worse && rivals_in(probe->warp, &cell->rival_read)))
        cell->rival_read = latest;
}

static void read_cell(const Probe *probe, Accesses *cell) {
    if (!cell->store.is_repeated) {
        check_against(probe, &cell->store, "wrote");
        check_no_copy_writes(probe, cell);
    }
    check_against_strong_write(probe, cell);
    record_read(probe, cell);
}

// A plain store of the value that is there already harms no read, and no other store of that value.
static void repeat_value(const Probe *probe, Accesses *cell) {
    if (rivals_in(probe->warp, &cell->store)) {
        cell->store.is_repeated = true;
    } else if (!cell->store.warps || cell->store.is_repeated) {
        cell->store = *probe->visit;
        cell->store.is_repeated = true;
    }
}

static void write_cell(const Probe *probe, Accesses *cell) {
    check_against(probe, &cell->store, "wrote");
    check_against_strong_write(probe, cell);
    check_against(probe, &cell->read, "read");
    check_against(probe, &cell->rival_read, "read");
    check_no_copy_writes(probe, cell);
    check_finished(probe, cell->unfinished_reads, "an asynchronous copy that reads it");
    if (!probe->visit->is_strong) {
        cell->store = *probe->visit;
        cell->strong_write = cell->read = cell->rival_read = (Visit){0};
        return;
    }
    cell->strong_write = *probe->visit;
    // A read from before this write says nothing of who has seen it.
    if (cell->read.is_strong) {
        if (!rivals_in(probe->warp, &cell->rival_read))
            cell->rival_read = cell->read;
        cell->read = (Visit){0};
    }
}

static void finish_write(const Probe *probe, Accesses *cell) {
    cell->unfinished_writes--;
    if (cell->store.is_bulk && cell->store.program == probe->visit->program &&
        cell->store.warps == probe->visit->warps) {
        cell->store.time = probe->visit->time;
        cell->store.epoch = probe->visit->epoch;
    }
}

static History *make_successor(const Probe *probe, const History *history, bool keeps_value) {
    Machine *machine = probe->warp->machine;
    Accesses cell = history->accesses;
    if (probe->deed == DEED_READ || probe->deed == DEED_START_READ)
        read_cell(probe, &cell);
    else if (writes(probe->deed) && keeps_value && !probe->visit->is_strong && !cell.strong_write.warps)
        repeat_value(probe, &cell);
    else if (writes(probe->deed))
        write_cell(probe, &cell);
    else if (probe->deed == DEED_FINISH_WRITE)
        finish_write(probe, &cell);
    else if (probe->deed == DEED_FINISH_READ)
        record_read(probe, &cell);
    cell.unfinished_reads += probe->deed == DEED_START_READ;
    cell.unfinished_reads -= probe->deed == DEED_FINISH_READ || probe->deed == DEED_LAND;
    cell.unfinished_writes += probe->deed == DEED_START_WRITE;

    Release *joined = machine->release ? sim_join_releases(&machine->shadow, cell.release, machine->release) : NULL;
    cell.release = joined ? joined : cell.release;
    History *successor = shadow_new_history(&machine->shadow, &cell);
    shadow_drop_release(&machine->shadow, joined);
    return successor;
}

void sim_begin_deed(Warp *warp, Deed deed) {
    Machine *machine = warp->machine;
    const Instruction *in = warp->current;
    shadow_begin_step(&machine->shadow);
    machine->deed = deed;
    machine->visit = (Visit){.program = warp->program->number,
                             .warps = 1u << warp->index,
                             .time = machine->releases,
                             .epoch = warp->epoch,
                             .loads = in->own_load,
                             .ptx_line = in->ptx_line,
                             .is_strong = deed <= DEED_WRITE && in->flags & FLAG_STRONG,
                             .is_program_scoped = in->flags & FLAG_PROGRAM_SCOPE,
                             .is_bulk = in->flags & FLAG_BULK};
    shadow_drop_release(&machine->shadow, machine->release);
    machine->release = deed == DEED_WRITE && machine->visit.is_strong ? sim_release_of_write(warp) : NULL;
}

// Another lane of the same instruction has been here.
static void meet_own_lane(const Probe *probe, bool keeps_value) {
    if (!keeps_value && !probe->visit->is_strong && !probe->warp->machine->launch->allows_races)
        sim_fault(probe->warp, probe->lane, "race between threads: one store gives %s different values",
                  sim_describe_element(probe->warp, probe->address));
}

void sim_check_global(Warp *warp, int lane, const unsigned char *bytes, int size, const void *value) {
    Machine *machine = warp->machine;
    Shadow *shadow = &machine->shadow;
    Probe probe = {warp, lane, (uintptr_t)bytes, (Deed)machine->deed, &machine->visit};
    bool needs_value = probe.deed == DEED_READ || probe.deed == DEED_START_READ || warp->current->flags & FLAG_UPDATES;
    for (int at = 0, width = 0; at < size; at += width, probe.address += (uintptr_t)width) {
        History **cell = shadow_cell(shadow, probe.address, size - at, &width), *history = *cell;
        bool keeps_value = !value || memcmp(bytes + at, (const char *)value + at, (size_t)width) == 0;
        if (needs_value)
            check_initialised(&probe, &history->accesses);
        if (history->made_in == shadow->step && probe.deed <= DEED_WRITE) {
            meet_own_lane(&probe, keeps_value);
            continue;
        }
        if (history->followed_in != shadow->step)
            history->successors[0] = history->successors[1] = NULL;
        history->followed_in = shadow->step;
        if (!history->successors[keeps_value])
            history->successors[keeps_value] = make_successor(&probe, history, keeps_value);
        shadow_set(shadow, cell, history->successors[keeps_value]);
    }
}
