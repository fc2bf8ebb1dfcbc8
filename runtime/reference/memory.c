// Loads, stores, atomics and copies, an element at a time, each checked against the launch's regions.
#include <inttypes.h>

#include "compiler/ir/evaluate.h"
#include "runtime/reference/machine.h"

static _Noreturn void fail_access(const Machine *machine, const Op *op, size_t index, uint64_t address, size_t size) {
    const Value *pointers = op->operands[ACCESS_POINTERS];
    const Region *region = blamed_region(machine, pointers, address);
    const char *name = OP_INFO[op->code].name, *where = element_place(machine, pointers->type, index);
    bool has_origin = machine->origins[pointers->id] != ANY_ORIGIN;
    const char *advice = has_origin ? "" : job_format(machine->job, " (%s)", REACHABLE_ADVICE);
    if (!region)
        machine_fail(machine, op, "%s out of bounds%s: address 0x%" PRIx64 " is in no buffer%s", name, where, address,
                     advice);
    int64_t offset = region_offset(region, address);
    if (address % size)
        machine_fail(machine, op, "misaligned %s%s: %zu bytes at byte %" PRId64 " of `%s`", name, where, size, offset,
                     region->name);
    const char *extent = region->gaps && !region_distance(region, address)
                             ? "in a gap between the elements of that view"
                             : job_format(machine->job, "which has %zu elements", region->size / size);
    machine_fail(machine, op, "%s out of bounds%s: element %" PRId64 " of `%s`, %s%s", name, where,
                 offset / (int64_t)size, region->name, extent, advice);
}

// `region` is that of the access's previous element, and becomes this one's.
static unsigned char *locate(const Machine *machine, const Op *op, size_t index, size_t size, const Region **region) {
    const Value *pointers = op->operands[ACCESS_POINTERS];
    uint64_t address = words_of(machine, pointers)[index];
    if (!*region || !region_holds(*region, address, size))
        *region = reachable_region(machine, pointers, address, size);
    if (!*region || address & (size - 1))
        fail_access(machine, op, index, address, size);
    return (*region)->bytes + (address - (uintptr_t)(*region)->bytes);
}

static void note_written(const Machine *machine, const Region *region, const unsigned char *cell, size_t size) {
    unsigned char *written = machine->probing.written[region - machine->launch->regions];
    if (written)
        memset(written + (cell - region->bytes), 1, size);
}

static void note_writer(const Machine *machine, const Op *op, size_t size) {
    Writer *writer = machine->probing.writer;
    const uint64_t *addresses = words_of(machine, op->operands[ACCESS_POINTERS]);
    const uint64_t *mask = words_of(machine, op->operands[ACCESS_MASK]);
    for (size_t i = 0, count = word_count(op->operands[ACCESS_POINTERS]); i < count; i++) {
        bool is_written = writer->op && !writer->is_masked;
        if ((uintptr_t)writer->byte - addresses[i] >= size || (is_written && !mask[i]))
            continue;
        writer->op = op;
        writer->is_masked = !mask[i];
        memcpy(writer->program, machine->program->id, sizeof writer->program);
    }
}

static uint64_t updated(Update update, DType element, uint64_t old, uint64_t value, uint64_t expected) {
    static const Opcode CODES[] = {[UPDATE_ADD] = OP_ADD, [UPDATE_MAX] = OP_MAX, [UPDATE_MIN] = OP_MIN,
                                   [UPDATE_AND] = OP_AND, [UPDATE_OR] = OP_OR,   [UPDATE_XOR] = OP_XOR};
    if (update >= UPDATE_XCHG)
        return update != UPDATE_CAS || old == expected ? value : old;
    ScalarOp op = {.code = CODES[update], .result = element, .operands = {element, element}};
    return evaluate_scalar(&op, (const uint64_t[]){old, value, 0});
}

static bool adds_zero_to_padding(const Machine *machine, const Op *op, size_t index, size_t size) {
    if (op->code != OP_ATOMIC || op->attributes.atomic.update != UPDATE_ADD)
        return false;
    const Value *pointers = op->operands[ACCESS_POINTERS], *values = op->operands[ACCESS_VALUES];
    DType element = values->type->element;
    uint64_t address = words_of(machine, pointers)[index], bits = words_of(machine, values)[index];
    if ((dtype_is_float(element) ? float_value(element, bits) != 0 : bits != 0) ||
        reachable_region(machine, pointers, address, size))
        return false;
    const Region *region = blamed_region(machine, pointers, address);
    return region && region_pads(region, address, size);
}

void execute_access(Machine *machine, const Op *op) {
    const Region *region = NULL;
    const uint64_t *mask = words_of(machine, op->operands[ACCESS_MASK]);
    const uint64_t *values = words_of(machine, op->operands[ACCESS_VALUES]);
    bool compares = op->code == OP_ATOMIC && op->attributes.atomic.update == UPDATE_CAS;
    const uint64_t *expected = compares ? words_of(machine, op->operands[ACCESS_EXPECTED]) : values;
    uint64_t *results = op->result_count ? words_of(machine, op->results[0]) : NULL;
    DType element = dtype_pointee(op->operands[ACCESS_POINTERS]->type->element);
    size_t size = (size_t)dtype_bytes(element);
    size_t count = word_count(op->operands[ACCESS_POINTERS]);
    size_t shuffle = op->code == OP_LOAD ? 0 : machine_pick_order(machine, count);
    if (machine->probing.writer && (op->code == OP_STORE || op->code == OP_ATOMIC))
        note_writer(machine, op, size);
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = turn ^ shuffle;
        uint64_t old = op->code == OP_LOAD && !mask[i] ? values[i] : 0;
        if (mask[i] && !adds_zero_to_padding(machine, op, i, size)) {
            unsigned char *cell = locate(machine, op, i, size, &region);
            uint64_t stored = 0;
            memcpy(&stored, cell, size);
            old = element == DTYPE_I1 ? stored != 0 : stored;
            if (op->code == OP_STORE || ir_is_atomic_write(op)) {
                Update update = op->code == OP_STORE ? UPDATE_XCHG : op->attributes.atomic.update;
                uint64_t next = updated(update, element, old, values[i], expected[i]);
                old = update == UPDATE_STORE ? 0 : old;
                machine->memory_version += next != stored;
                memcpy(cell, &next, size);
                if (machine->probing.written)
                    note_written(machine, region, cell, size);
            }
        }
        if (results)
            results[i] = old;
        if (op->code == OP_ASYNC_COPY)
            machine->program->frame[values[i]] = old;
    }
}
