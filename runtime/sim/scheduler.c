// Runs a launch: gives the resident programs and their warps turns in a seeded order, and notices when none can go on.
#include <fenv.h>
#include <inttypes.h>

#include "runtime/sim/memory.h"
#include "runtime/sim/tensor_memory.h"

#define DEFAULT_STEP_LIMIT UINT64_C(1000000000)

enum {
    STEPS_A_TURN = 1 << 14,
    ROUNDS_A_TURN = 1 << 12,
    TURNS_A_LOOK = 16, // a program's state is looked at each time that it has had this many turns to no effect
    MAX_COOPERATIVE_PROGRAMS = 1024,
    POISON = 0xFF, // NaN in every format
};

// A place for one resident program.
typedef struct Seat {
    uint64_t number;
    Program *program;      // null until its first turn, so that programs that never yield all reuse one
    uint64_t quiet_since;  // the machine's `changes` after its last turn
    uint64_t quiet_turns;  // since then
    uint64_t earlier_hash; // of its state at some look since then
    bool is_stuck;         // it came back to that state, so only a change to memory can move it on
} Seat;

typedef struct Scheduler {
    Machine machine;
    uint64_t random;
    ProgramRange waiting; // for a seat
    Seat *seats;
    int seat_count;
    Program *unused;
} Scheduler;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0xD6E8FEB86659FD93u;
    return hash ^ hash >> 32;
}

static int random_below(Scheduler *s, int bound) {
    s->random += 0x9E3779B97F4A7C15u;
    return (int)(mix(mix(0, s->random), 0) % (uint64_t)bound);
}

static size_t warp_local_bytes(const Machine *machine) {
    return (size_t)machine->kernel->local_bytes * WARP_SIZE;
}

static Program *new_program(Machine *machine) {
    Job *job = machine->job;
    int register_count = machine->kernel->register_count;
    Program *program = NEW(job, Program);
    program->shared = job_allocate(job, machine->shared_end, 1);
    program->cells = job_allocate(job, sim_cell_bytes(machine), 1);
    program->warps = NEW_ARRAY(job, Warp, machine->warp_count);
    for (Warp *warp = program->warps; warp < program->warps + machine->warp_count; warp++) {
        warp->registers = NEW_ARRAY(job, Lanes, register_count);
        memset(warp->registers, POISON, (size_t)register_count * sizeof(Lanes));
        if (machine->kernel->tracks_origins) {
            warp->origins = NEW_ARRAY(job, Lanes, register_count);
            memset(warp->origins, POISON, (size_t)register_count * sizeof(Lanes));
        }
        warp->register_uses = NEW_ARRAY(job, RegisterUse, register_count);
        warp->local = job_allocate(job, warp_local_bytes(machine), 1);
    }
    return program;
}

static void start_warp(Machine *machine, Program *program, int index) {
    Warp *warp = &program->warps[index];
    uint32_t lanes = (uint32_t)low_mask(min_int(machine->launch->threads - index * WARP_SIZE, WARP_SIZE));
    Queue queues[QUEUE_KINDS];
    memcpy(queues, warp->queues, sizeof queues);
    *warp = (Warp){.machine = machine,
                   .program = program,
                   .registers = warp->registers,
                   .origins = warp->origins,
                   .constants = machine->kernel->constants,
                   .local = warp->local,
                   .index = index,
                   .pc = machine->kernel->start,
                   .live = lanes,
                   .running = lanes,
                   .register_uses = warp->register_uses};
    for (int i = 0; i < QUEUE_KINDS; i++) {
        warp->queues[i].shared = (PendingList){queues[i].shared.items, 0, queues[i].shared.capacity};
        warp->queues[i].global = (PendingList){queues[i].global.items, 0, queues[i].global.capacity};
    }
    memset(warp->local, 0, warp_local_bytes(machine));
    memset(warp->register_uses, 0, (size_t)machine->kernel->register_count * sizeof(RegisterUse));
}

static Program *start_program(Scheduler *s, uint64_t number) {
    Machine *machine = &s->machine;
    const uint32_t *grid = machine->launch->common.grid;
    Program *program = s->unused ? s->unused : new_program(machine);
    s->unused = program->next_unused;
    Warpgroup warpgroups[COUNT_OF(program->warpgroups)];
    memcpy(warpgroups, program->warpgroups, sizeof warpgroups);
    *program = (Program){
        .id = {(uint32_t)(number % grid[0]), (uint32_t)(number / grid[0] % grid[1]),
               (uint32_t)(number / grid[0] / grid[1])},
        .number = (uint32_t)number,
        .multiprocessor = (int)(number % CPU_MULTIPROCESSORS),
        .warps = program->warps,
        .live_warps = (uint32_t)low_mask(machine->warp_count),
        .shared = program->shared,
        .cells = program->cells,
        .tensor_memory = program->tensor_memory,
        .suspects = program->suspects,
        .mbarriers = program->mbarriers,
        .bulk_copies = program->bulk_copies,
    };
    program->mbarriers.count = program->bulk_copies.count = program->suspects.count = 0;
    for (int i = 0; i < COUNT_OF(warpgroups); i++) {
        program->warpgroups[i].steps = warpgroups[i].steps;
        program->warpgroups[i].steps.count = 0;
    }
    memset(program->shared, POISON, machine->shared_end);
    memset(program->cells, 0, sim_cell_bytes(machine));
    if (machine->kernel->uses_tensor_memory)
        sim_reset_tensor_memory(machine, program);
    for (int i = 0; i < machine->warp_count; i++)
        start_warp(machine, program, i);
    return program;
}

static uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 4) {
        uint32_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < 4 ? size - at : 4);
        hash = mix(hash, word);
    }
    return hash;
}

static uint64_t hash_state(const Machine *machine, const Program *program) {
    uint64_t hash = mix_bytes(1, program->shared, machine->shared_end);
    if (program->tensor_memory)
        hash = mix_bytes(hash, program->tensor_memory->words, sizeof program->tensor_memory->words);
    FOR_EACH_BIT (index, program->live_warps) {
        const Warp *warp = &program->warps[index];
        hash = mix(mix(hash, (uint64_t)warp->pc << 32 | warp->running), (uint64_t)warp->state << 32 | warp->live);
        hash = mix(hash, (uint64_t)warp->resting << 32 | warp->carries);
        hash = mix_bytes(hash, warp->parked_at, sizeof warp->parked_at);
        hash = mix_bytes(hash, warp->registers, (size_t)machine->kernel->register_count * sizeof(Lanes));
        hash = mix_bytes(hash, warp->local, warp_local_bytes(machine));
    }
    return hash;
}

// Brent's search for a cycle, among the states of a program that no longer changes global memory.
static void watch_for_spinning(const Machine *machine, Seat *seat) {
    if (seat->quiet_since != machine->changes) {
        *seat = (Seat){.number = seat->number, .program = seat->program, .quiet_since = machine->changes};
    } else if (++seat->quiet_turns % TURNS_A_LOOK == 0) {
        uint64_t hash = hash_state(machine, seat->program);
        seat->is_stuck = hash == seat->earlier_hash;
        if (is_power_of_two(seat->quiet_turns))
            seat->earlier_hash = hash;
    }
}

// Gives each warp that can run one turn. Returns whether one of them yielded, or used up its steps.
static bool run_round(Scheduler *s, Program *program, bool may_spin) {
    int count = s->machine.warp_count;
    // A cycle can be recognised only if the order is fixed.
    int first = may_spin ? 0 : random_below(s, count);
    int stride = may_spin || random_below(s, 2) ? 1 : count - 1;
    bool has_run = false, has_yielded = false;
    for (int i = 0; i < count; i++) {
        Warp *warp = &program->warps[(first + i * stride) % count];
        if (warp->state > WARP_READY)
            continue;
        if (may_spin)
            sim_rest_lanes(warp);
        sim_run_warp(warp, STEPS_A_TURN);
        has_run = true;
        has_yielded |= warp->state <= WARP_YIELDED;
    }
    if (!has_run)
        sim_fault(&program->warps[lowest_bit(program->live_warps)], -1,
                  "deadlock: every warp waits at a barrier that too few can reach");
    return has_yielded;
}

// Programs get their seats in order, so a partner that neither has one nor waits for one has ended.
static void find_partner(Scheduler *s, Program *program) {
    uint64_t number = program->number ^ 1;
    program->has_lost_partner = number < s->waiting.first || number >= s->waiting.end;
    for (Seat *seat = s->seats; seat < s->seats + s->seat_count; seat++) {
        if (seat->number != number)
            continue;
        program->has_lost_partner = false;
        program->partner = seat->program;
    }
    if (program->partner)
        program->partner->partner = program;
}

static void run_turn(Scheduler *s, Seat *seat) {
    if (!seat->program) {
        seat->program = start_program(s, seat->number);
        if (s->machine.kernel->cluster_programs > 1)
            find_partner(s, seat->program);
    }
    Program *program = seat->program;
    bool may_spin = seat->quiet_since == s->machine.changes && seat->quiet_turns >= TURNS_A_LOOK - 1;
    for (int round = 0; round < ROUNDS_A_TURN && program->live_warps; round++)
        if (run_round(s, program, may_spin))
            break;
    if (program->live_warps) {
        watch_for_spinning(&s->machine, seat);
        return;
    }
    if (program->partner) {
        program->partner->partner = NULL;
        program->partner->has_lost_partner = true;
    }
    program->next_unused = s->unused;
    s->unused = program;
    *seat = s->waiting.first < s->waiting.end ? (Seat){.number = s->waiting.first++} : s->seats[--s->seat_count];
}

static _Noreturn void report_spinning(const Scheduler *s) {
    const Program *program = s->seats[0].program;
    const Warp *warp = &program->warps[lowest_bit(program->live_warps)];
    FOR_EACH_BIT (index, program->live_warps)
        if (warp->state == WARP_AT_BARRIER)
            warp = &program->warps[index];
    Text notes = {.job = s->machine.job};
    int line = 0;
    FOR_EACH_BIT (index, program->live_warps) {
        if (program->warps[index].current->ptx_line != line)
            text_printf(&notes, "%swarp %u is at line %d%s", line ? ", " : "", index,
                        program->warps[index].current->ptx_line, line ? "" : " of the PTX");
        line = program->warps[index].current->ptx_line;
    }
    if (warp->polled)
        text_printf(&notes, "; warp %d last polled %s", warp->index,
                    sim_describe_element(warp, (uintptr_t)warp->polled));
    if (s->waiting.first < s->waiting.end)
        text_printf(&notes, "; %d programs are resident, and %" PRIu64 " cannot start", s->seat_count,
                    s->waiting.end - s->waiting.first);
    sim_fault(warp, -1, "deadlock: every resident program loops forever, and none changes memory (%s)",
              text_string(&notes));
}

static Seat *choose_seat(Scheduler *s) {
    int first = random_below(s, s->seat_count);
    for (int i = 0; i < s->seat_count; i++) {
        Seat *seat = &s->seats[(first + i) % s->seat_count];
        if (!seat->is_stuck || seat->quiet_since != s->machine.changes)
            return seat;
    }
    report_spinning(s);
}

static void check_launch(Job *job, const SimKernel *kernel, const SimLaunch *launch) {
    const uint32_t *grid = launch->common.grid;
    int most_threads = kernel->most_threads ? kernel->most_threads : MAX_WARPS * WARP_SIZE;
    if (launch->common.parameter_count != kernel->parameters.count)
        job_fail(job, STATUS_USAGE, "the kernel takes %d parameters, not %d", kernel->parameters.count,
                 launch->common.parameter_count);
    if (launch->threads < 1 || launch->threads > most_threads ||
        (kernel->required_threads && launch->threads != kernel->required_threads))
        job_fail(job, STATUS_USAGE, "the kernel cannot run with %d threads", launch->threads);
    if (grid[0] > INT32_MAX || grid[1] > UINT16_MAX || grid[2] > UINT16_MAX)
        job_fail(job, STATUS_USAGE, "the grid passes CUDA's limit of (2147483647, 65535, 65535)");
    if (grid[0] % (uint32_t)kernel->cluster_programs)
        job_fail(job, STATUS_USAGE, "the grid is no whole number of clusters");
    if (launch->shared_bytes < 0 ||
        launch->shared_bytes > SHARED_START + MAX_SHARED_BYTES - kernel->dynamic_shared_start)
        job_fail(job, STATUS_DOES_NOT_FIT, "the kernel needs more than %d bytes of shared memory", MAX_SHARED_BYTES);
    if (launch->cooperative && (uint64_t)grid[0] * grid[1] * grid[2] > MAX_COOPERATIVE_PROGRAMS)
        job_fail(job, STATUS_DOES_NOT_FIT, "the simulator keeps at most %d programs resident",
                 MAX_COOPERATIVE_PROGRAMS);
}

static Region new_region(Job *job, const char *name, int size) {
    return (Region){name, job_allocate(job, (size_t)size, 1), .size = (size_t)size};
}

static void set_up_memory(Machine *machine) {
    const SimKernel *kernel = machine->kernel;
    machine->shared_end = (uint32_t)(kernel->dynamic_shared_start + machine->launch->shared_bytes);
    machine->cell_shift = lowest_bit((uint64_t)kernel->narrowest_shared_write);
    machine->parameters = new_region(machine->job, "the kernel's parameters", kernel->parameter_bytes);
    for (int i = 0; i < kernel->parameters.count; i++)
        memcpy(machine->parameters.bytes + kernel->parameters.items[i].offset, machine->launch->common.parameters[i],
               (size_t)kernel->parameters.items[i].size);
    machine->variables = new_region(machine->job, "the module's variables", kernel->variables.count);
    if (kernel->variables.count)
        memcpy(machine->variables.bytes, kernel->variables.items, machine->variables.size);
    if (machine->launch->cooperative)
        machine->workspace = new_region(machine->job, "the grid barrier's workspace", 8);
    sim_set_up_buffers(machine);
}

static void run_launch(Job *job, void *data) {
    Scheduler *s = data;
    const SimLaunch *launch = s->machine.launch;
    set_up_memory(&s->machine);
    s->waiting = cpu_launch_programs(&launch->common);
    uint64_t count = s->waiting.end - s->waiting.first;
    s->seat_count = launch->cooperative || count < CPU_RESIDENT_PROGRAMS ? (int)count : CPU_RESIDENT_PROGRAMS;
    s->seats = NEW_ARRAY(job, Seat, s->seat_count);
    for (int i = 0; i < s->seat_count; i++)
        s->seats[i].number = s->waiting.first++;
    while (s->seat_count)
        run_turn(s, choose_seat(s));
}

void sim_run(Job *job, const SimKernel *kernel, const SimLaunch *launch, SimCounts *counts, SimFault *fault) {
    *fault = (SimFault){0};
    check_launch(job, kernel, launch);
    // The machine has a job of its own, so that a caller who launches again and again keeps none of its memory.
    Job own = {0};
    Scheduler s = {.random = launch->common.seed};
    s.machine = (Machine){.job = &own,
                          .kernel = kernel,
                          .launch = launch,
                          .counts = counts,
                          .step_limit = launch->common.step_limit ? launch->common.step_limit : DEFAULT_STEP_LIMIT,
                          .warp_count = (launch->threads + WARP_SIZE - 1) / WARP_SIZE,
                          .printed = {.job = &own},
                          .shadow = {.job = &own}};
    // The host may round otherwise, flush subnormals or trap.
    fenv_t host_mode;
    fegetenv(&host_mode);
    fesetenv(FE_DFL_ENV);
    Status status = job_run(&own, run_launch, &s);
    fesetenv(&host_mode);
    sim_flush_printed(&s.machine);
    for (int line = 0, end = launch->by_line ? sim_line_count(kernel) : 0; line < end; line++)
        sim_add_counts(counts, &launch->by_line[line]);
    if (s.machine.faulty)
        *fault = sim_place_of(kernel, s.machine.faulty);
    if (status == STATUS_OK) {
        job_release(&own);
        return;
    }
    size_t size = strlen(own.message) + 1;
    char *message = arena_allocate(&job->arena, size);
    if (message)
        memcpy(message, own.message, size);
    job_release(&own);
    job_fail(job, message ? status : STATUS_NO_MEMORY, "%s", message ? message : "out of memory");
}
