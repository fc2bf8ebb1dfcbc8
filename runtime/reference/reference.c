// The scheduler. Programs start in order as room frees up, and the seed picks which resident one runs next.
#include "runtime/reference/machine.h"

typedef struct Scheduler {
    Machine machine;
    Program resident[CPU_RESIDENT_PROGRAMS];
    LIST(uint64_t *) spare_frames;
    uint64_t started, total;
    uint64_t first, stride; // programs start in this order, modulo the total
    bool has_given_way;     // the last turn did not finish its program
    const Program *spoilt;  // the first that has finished and used a NaN
} Scheduler;

void *machine_scratch(Machine *machine, size_t size) {
    if (size > machine->scratch.size)
        machine->scratch = (Scratch){job_allocate(machine->job, 2, size), 2 * size};
    return machine->scratch.bytes;
}

void machine_fail(const Machine *machine, const Op *op, const char *format, ...) {
    const uint32_t *id = machine->program->id;
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(machine->job, format, arguments);
    va_end(arguments);
    fail_at(machine->job, op->place, "%s, in program (%u, %u, %u)", message, id[0], id[1], id[2]);
}

const char *reference_element_place(Job *job, const Shape *shape, size_t index) {
    Text text = {.job = job};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&text, "%s%u", axis ? ", " : " at [", gather_bits((uint32_t)index, shape_axis_mask(shape, axis)));
    text_add(&text, shape->rank ? "] of the tile" : "");
    return text_string(&text);
}

uint32_t machine_random(Machine *machine) {
    machine->random = machine->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(machine->random >> 33);
}

static bool are_coprime(uint64_t a, uint64_t b) {
    return b ? are_coprime(b, a % b) : a == 1;
}

uint64_t machine_pick_order(Machine *machine, uint64_t count) {
    if (!machine->probing.varies)
        return 0;
    return machine->launch->seed % 2 ? count - 1 : machine_random(machine) % count;
}

static void shuffle_programs(Scheduler *scheduler) {
    uint64_t total = scheduler->total;
    scheduler->first = machine_pick_order(&scheduler->machine, total);
    scheduler->stride = machine_pick_order(&scheduler->machine, total);
    while (!are_coprime(total, scheduler->stride))
        scheduler->stride++;
}

static void admit(Scheduler *scheduler, Program *program) {
    const uint32_t *grid = scheduler->machine.launch->grid;
    uint64_t turn = scheduler->started++;
    uint64_t index = (scheduler->first + (unsigned __int128)turn * scheduler->stride) % scheduler->total;
    index += cpu_launch_programs(scheduler->machine.launch).first;
    *program = (Program){.state = PROGRAM_READY, .next = scheduler->machine.function->body.first, .turn = turn};
    for (int axis = 0; axis < 3; index /= grid[axis++])
        program->id[axis] = (uint32_t)(index % grid[axis]);
}

// Programs that never give way all share one frame.
static void give_frame(Scheduler *scheduler) {
    Machine *machine = &scheduler->machine;
    size_t words = machine->plan.size * (machine->shadows ? 2 : 1);
    machine->program->frame = scheduler->spare_frames.count
                                  ? scheduler->spare_frames.items[--scheduler->spare_frames.count]
                                  : NEW_ARRAY(machine->job, uint64_t, words);
    const ValueList *parameters = &machine->function->body.arguments;
    for (int i = 0; i < parameters->count; i++) {
        DType element = parameters->items[i]->type->element;
        uint64_t bits = 0;
        memcpy(&bits, machine->launch->parameters[i], (size_t)dtype_bytes(element));
        *words_of(machine, parameters->items[i]) = element == DTYPE_I1 ? bits != 0 : bits;
        if (machine->shadows)
            *shadow_of(machine, parameters->items[i]) = 0;
    }
}

static void take_turn(Scheduler *scheduler, Program *program) {
    Machine *machine = &scheduler->machine;
    machine->program = program;
    program->state = PROGRAM_READY;
    if (!program->frame)
        give_frame(scheduler);
    run_program(machine);
    scheduler->has_given_way = program->next || program->state != PROGRAM_READY;
    if (scheduler->has_given_way)
        return;
    scheduler->spoilt = program->used_nan ? program : NULL;
    PUSH(machine->job, scheduler->spare_frames, program->frame);
    program->state = PROGRAM_ABSENT;
    machine->steps = 0;
}

static int count_in_state(const Scheduler *scheduler, ProgramState state) {
    int count = 0;
    for (int i = 0; i < CPU_RESIDENT_PROGRAMS; i++)
        count += scheduler->resident[i].state == state;
    return count;
}

static void pass_grid_sync(Scheduler *scheduler) {
    for (int i = 0; i < CPU_RESIDENT_PROGRAMS; i++) {
        Program *program = &scheduler->resident[i];
        if (program->state == PROGRAM_AT_GRID_SYNC) {
            program->state = PROGRAM_READY;
            program->next = program->next->next;
        }
    }
}

static _Noreturn void fail_for_deadlock(Scheduler *scheduler) {
    Machine *machine = &scheduler->machine;
    ProgramState state = count_in_state(scheduler, PROGRAM_SPINNING) ? PROGRAM_SPINNING : PROGRAM_AT_GRID_SYNC;
    for (machine->program = scheduler->resident; machine->program->state != state;)
        machine->program++;
    const char *reason = scheduler->started < scheduler->total
                             ? job_format(machine->job, " while only %d programs are resident", CPU_RESIDENT_PROGRAMS)
                             : "";
    if (state == PROGRAM_SPINNING)
        machine_fail(machine, machine->program->next->parent->owner,
                     "deadlock: this loop waits for a change that no program can make%s", reason);
    machine_fail(machine, machine->program->next, "deadlock: not every program can reach this grid_sync%s", reason);
}

static Program *oldest_of(Program *const *programs, int count) {
    Program *oldest = programs[0];
    for (int i = 1; i < count; i++)
        oldest = programs[i]->turn < oldest->turn ? programs[i] : oldest;
    return oldest;
}

// Null if none can run.
static Program *choose_program(Scheduler *scheduler) {
    Program *runnable[CPU_RESIDENT_PROGRAMS];
    int count = 0;
    if ((uint64_t)count_in_state(scheduler, PROGRAM_AT_GRID_SYNC) == scheduler->total)
        pass_grid_sync(scheduler);
    for (int i = 0; i < CPU_RESIDENT_PROGRAMS; i++) {
        Program *program = &scheduler->resident[i];
        if (program->state == PROGRAM_ABSENT && scheduler->started < scheduler->total)
            admit(scheduler, program);
        if (program->state == PROGRAM_READY ||
            (program->state == PROGRAM_SPINNING && program->memory_seen != scheduler->machine.memory_version))
            runnable[count++] = program;
    }
    if (!count)
        return NULL;
    // Of several programs with a NaN, the user expects to hear of the first.
    if (scheduler->machine.shadows == SHADOWS_OF_NANS && !scheduler->has_given_way)
        return oldest_of(runnable, count);
    return runnable[machine_random(&scheduler->machine) % (uint32_t)count];
}

static void run_launch(Job *job, void *data) {
    Scheduler *scheduler = data;
    const Function *function = scheduler->machine.function;
    const CpuLaunch *launch = scheduler->machine.launch;
    if (launch->parameter_count < function->parameters.count)
        job_fail(job, STATUS_USAGE, "the kernel takes %d parameters, but the launch gives %d",
                 function->parameters.count, launch->parameter_count);
    scheduler->machine.random = launch->seed;
    ProgramRange programs = cpu_launch_programs(launch);
    scheduler->total = programs.end - programs.first;
    scheduler->stride = 1;
    if (scheduler->machine.probing.varies && scheduler->total)
        shuffle_programs(scheduler);
    scheduler->machine.plan = plan_frame(job, function);
    trace_origins(&scheduler->machine);
    for (Program *program = choose_program(scheduler); program; program = choose_program(scheduler)) {
        take_turn(scheduler, program);
        if (scheduler->spoilt)
            return;
    }
    if (count_in_state(scheduler, PROGRAM_ABSENT) < CPU_RESIDENT_PROGRAMS)
        fail_for_deadlock(scheduler);
}

void reference_probe(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook, Probing probing) {
    Machine machine = {.job = job, .function = function, .launch = launch, .hook = hook, .probing = probing};
    run_launch(job, &(Scheduler){.machine = machine});
}

void reference_run(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook) {
    reference_probe(job, function, launch, hook, (Probing){0});
}

void reference_check_offsets(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook) {
    CpuLaunch quiet = *launch;
    quiet.print = NULL;
    Scheduler scheduler = {
        .machine = {.job = job, .function = function, .launch = &quiet, .hook = hook, .shadows = SHADOWS_OF_LOSSES}};
    if (!cpu_launch_rehearse(job, launch, run_launch, &scheduler) && scheduler.machine.has_wrapped)
        job_fail_again(job);
}

// A NaN may be what led to a fault, such as an index out of bounds, so a run that has failed is asked too.
static const Program *find_spoilt(const Scheduler *scheduler) {
    const Program *spoilt = scheduler->spoilt;
    for (int i = 0; !spoilt && i < CPU_RESIDENT_PROGRAMS; i++)
        spoilt = scheduler->resident[i].used_nan ? &scheduler->resident[i] : NULL;
    return spoilt;
}

// Whether a NaN counts is known only later, so a second run, which takes the same steps, stops at its making.
void reference_trap_nan(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook,
                        Observer *observer) {
    CpuLaunch quiet = *launch;
    quiet.print = NULL;
    Machine machine = {.job = job, .function = function, .launch = &quiet, .hook = hook, .shadows = SHADOWS_OF_NANS};
    Scheduler search = {.machine = machine};
    cpu_launch_rehearse(job, launch, run_launch, &search);
    const Program *spoilt = find_spoilt(&search);
    if (!spoilt)
        return;
    memcpy(observer->program, spoilt->id, sizeof spoilt->id);
    machine.probing.observer = *observer;
    machine.sought_nan = spoilt->used_nan;
    bool has_finished = cpu_launch_rehearse(job, launch, run_launch, &(Scheduler){.machine = machine});
    JOB_REQUIRE(job, !has_finished);
    job_fail_again(job);
}
