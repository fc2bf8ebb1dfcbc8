// Steps a program through its blocks. A loop's results hold the carried values between trips.
#include <inttypes.h>

#include "compiler/ir/evaluate.h"
#include "runtime/reference/machine.h"

// A step is an operation on up to 32 elements.
static const uint64_t DEFAULT_STEP_LIMIT = UINT64_C(1) << 28;

enum { STEPS_A_POLL = 256 };

static void copy_values(const Machine *machine, Value *const *to, Value *const *from, int count) {
    for (int i = 0; i < count; i++) {
        size_t size = word_count(to[i]) * sizeof(uint64_t);
        memcpy(words_of(machine, to[i]), words_of(machine, from[i]), size);
        if (machine->shadows)
            memcpy(shadow_of(machine, to[i]), shadow_of(machine, from[i]), size);
    }
}

static const Op *enter_with_results(const Machine *machine, const Block *block) {
    const Op *loop = block->owner;
    if (loop->result_count)
        copy_values(machine, block->arguments.items + block->arguments.count - loop->result_count, loop->results,
                    loop->result_count);
    return block->first;
}

// The counter is worked out in a wider type, so it never wraps.
static const Op *begin_trip(const Machine *machine, const Op *loop, bool is_first) {
    __extension__ typedef __int128 Wide;
    const Value *counter = loop->blocks[0]->arguments.items[0];
    DType type = counter->type->element;
    const Value *values[] = {is_first ? loop->operands[FOR_START] : counter, loop->operands[FOR_STOP],
                             loop->operands[FOR_STEP]};
    Wide numbers[COUNT_OF(values)];
    for (int i = 0; i < COUNT_OF(values); i++) {
        uint64_t bits = *words_of(machine, values[i]);
        numbers[i] = dtype_is_signed(type) ? (Wide)integer_value(type, bits) : (Wide)bits;
    }
    Wide step = numbers[FOR_STEP], at = numbers[FOR_START] + (is_first ? 0 : step);
    if (step == 0 || (step > 0 ? at >= numbers[FOR_STOP] : at <= numbers[FOR_STOP]))
        return loop->next;
    *words_of(machine, counter) = (uint64_t)at & low_mask(dtype_bits(type));
    if (machine->shadows)
        *shadow_of(machine, counter) = 0;
    return enter_with_results(machine, loop->blocks[0]);
}

static uint64_t *version_at_test(const Machine *machine, const Op *loop) {
    return machine->program->frame + machine->plan.storage[loop->id];
}

// A trip that changed neither memory nor what the loop carries would be repeated exactly.
static void notice_spinning(const Machine *machine, const Op *yield) {
    const Op *loop = yield->parent->owner;
    if (*version_at_test(machine, loop) != machine->memory_version)
        return;
    for (int i = 0; i < loop->result_count; i++)
        if (memcmp(words_of(machine, loop->results[i]), words_of(machine, yield->operands[i]),
                   word_count(loop->results[i]) * sizeof(uint64_t)) != 0)
            return;
    machine->program->state = PROGRAM_SPINNING;
    machine->program->memory_seen = machine->memory_version;
}

static const Op *begin_test(const Machine *machine, const Op *loop) {
    *version_at_test(machine, loop) = machine->memory_version;
    return enter_with_results(machine, loop->blocks[0]);
}

static const Op *finish_block(const Machine *machine, const Op *yield) {
    const Op *owner = yield->parent->owner;
    if (owner->code == OP_WHILE && yield->parent == owner->blocks[0])
        return *words_of(machine, yield->operands[0]) ? enter_with_results(machine, owner->blocks[1]) : owner->next;
    if (owner->code == OP_WHILE)
        notice_spinning(machine, yield);
    copy_values(machine, owner->results, yield->operands, owner->result_count);
    if (owner->code == OP_IF)
        return owner->next;
    return owner->code == OP_FOR ? begin_trip(machine, owner, false) : begin_test(machine, owner);
}

static void count_step(Machine *machine, const Op *op) {
    uint64_t limit = machine->launch->step_limit ? machine->launch->step_limit : DEFAULT_STEP_LIMIT;
    uint64_t before = machine->steps;
    machine->steps += 1 + (op->result_count ? word_count(op->results[0]) / WARP_SIZE : 0);
    if (!before || before / STEPS_A_POLL != machine->steps / STEPS_A_POLL)
        cpu_launch_poll(machine->job, machine->launch, &machine->last_polled);
    if (machine->steps > limit)
        machine_fail(machine, op, "no program finished within the step limit of %" PRIu64 "; a loop may be endless",
                     limit);
}

// Returns the operation that comes next.
static const Op *step(Machine *machine, const Op *op) {
    count_step(machine, op);
    if (machine->shadows == SHADOWS_OF_NANS)
        note_decision(machine, op);
    switch (op->code) {
    case OP_FOR:
        copy_values(machine, op->results, op->operands + FOR_FIRST_CARRIED, op->result_count);
        return begin_trip(machine, op, true);
    case OP_WHILE: copy_values(machine, op->results, op->operands, op->result_count); return begin_test(machine, op);
    case OP_IF: return op->blocks[!*words_of(machine, op->operands[0])]->first;
    case OP_YIELD: return finish_block(machine, op);
    case OP_GRID_SYNC: machine->program->state = PROGRAM_AT_GRID_SYNC; return op;
    default: break;
    }
    switch (machine->shadows) {
    case SHADOWS_NONE: execute(machine, op); break;
    case SHADOWS_OF_LOSSES: execute_with_losses(machine, op); break;
    case SHADOWS_OF_NANS: execute_with_taints(machine, op); break;
    }
    if (machine->probing.varies)
        vary_rounding(machine, op);
    return op->next;
}

static bool gives_way(const Op *op) {
    return op->code == OP_ATOMIC || ((op->code == OP_LOAD || op->code == OP_ASM) && ir_own_effects(op) & WRITES);
}

void run_program(Machine *machine) {
    Program *program = machine->program;
    while (program->next && program->state == PROGRAM_READY) {
        const Op *op = program->next;
        program->next = step(machine, op);
        if (gives_way(op))
            return;
    }
}

void run_combiner(Machine *machine, const Block *block) {
    for (const Op *op = block->first; op != block->last;)
        op = step(machine, op);
}
