// Loads, stores, atomics and copies, an element at a time, each checked against the launch's regions.
#include <inttypes.h>

#include "compiler/ir/evaluate.h"
#include "runtime/reference/machine.h"

// An address farther than this from every buffer is not blamed on one.
static const uint64_t BLAME_DISTANCE = UINT64_C(1) << 36;

static bool holds(const Region *region, uint64_t address, size_t size) {
    return size <= region->size && address - (uintptr_t)region->bytes <= region->size - size;
}

static const Region *holding_region(const CpuLaunch *launch, uint64_t address, size_t size) {
    int i = 0;
    while (i < launch->region_count && !holds(&launch->regions[i], address, size))
        i++;
    return i < launch->region_count ? &launch->regions[i] : NULL;
}

static uint64_t distance_to(const Region *region, uint64_t address) {
    uint64_t start = (uintptr_t)region->bytes, end = start + region->size;
    return address < start ? start - address : address < end ? 0 : address - end + 1;
}

const Region *nearest_region(const CpuLaunch *launch, uint64_t address) {
    const Region *nearest = NULL;
    uint64_t least = BLAME_DISTANCE;
    for (int i = 0; i < launch->region_count; i++)
        if (distance_to(&launch->regions[i], address) < least) {
            nearest = &launch->regions[i];
            least = distance_to(nearest, address);
        }
    return nearest;
}

static _Noreturn void fail_access(const Machine *machine, const Op *op, size_t index, uint64_t address, size_t size) {
    const Region *region = nearest_region(machine->launch, address);
    const char *name = OP_INFO[op->code].name, *where = element_place(machine, op->operands[0]->type, index);
    if (!region)
        machine_fail(machine, op, "%s out of bounds%s: address 0x%" PRIx64 " is in no buffer", name, where, address);
    int64_t offset = (int64_t)(address - (uintptr_t)region->bytes);
    if (address % size)
        machine_fail(machine, op, "misaligned %s%s: %zu bytes at byte %" PRId64 " of `%s`", name, where, size, offset,
                     region->name);
    machine_fail(machine, op, "%s out of bounds%s: element %" PRId64 " of `%s`, which has %zu elements", name, where,
                 offset / (int64_t)size, region->name, region->size / size);
}

static void *locate(Machine *machine, const Op *op, size_t index, uint64_t address, size_t size) {
    const Region *region = machine->last_region;
    if (!region || !holds(region, address, size))
        region = machine->last_region = holding_region(machine->launch, address, size);
    if (!region || address & (size - 1))
        fail_access(machine, op, index, address, size);
    return region->bytes + (address - (uintptr_t)region->bytes);
}

static uint64_t updated(Update update, DType element, uint64_t old, uint64_t value, uint64_t expected) {
    static const Opcode CODES[] = {[UPDATE_ADD] = OP_ADD, [UPDATE_MAX] = OP_MAX, [UPDATE_MIN] = OP_MIN,
                                   [UPDATE_AND] = OP_AND, [UPDATE_OR] = OP_OR,   [UPDATE_XOR] = OP_XOR};
    if (update == UPDATE_XCHG || update == UPDATE_CAS)
        return update == UPDATE_XCHG || old == expected ? value : old;
    ScalarOp op = {.code = CODES[update], .result = element, .operands = {element, element}};
    return evaluate_scalar(&op, (const uint64_t[]){old, value, 0});
}

void execute_access(Machine *machine, const Op *op) {
    const uint64_t *addresses = words_of(machine, op->operands[ACCESS_POINTERS]);
    const uint64_t *mask = words_of(machine, op->operands[ACCESS_MASK]);
    const uint64_t *values = words_of(machine, op->operands[ACCESS_VALUES]);
    const uint64_t *expected = words_of(machine, op->operands[op->operand_count - 1]);
    uint64_t *results = op->result_count ? words_of(machine, op->results[0]) : NULL;
    DType element = dtype_pointee(op->operands[ACCESS_POINTERS]->type->element);
    size_t size = (size_t)dtype_bytes(element);
    for (size_t i = 0, count = word_count(op->operands[ACCESS_POINTERS]); i < count; i++) {
        uint64_t old = op->code == OP_LOAD && !mask[i] ? values[i] : 0;
        if (mask[i]) {
            void *cell = locate(machine, op, i, addresses[i], size);
            uint64_t stored = 0;
            memcpy(&stored, cell, size);
            old = element == DTYPE_I1 ? stored != 0 : stored;
            if (op->code == OP_STORE || op->code == OP_ATOMIC) {
                Update update = op->code == OP_STORE ? UPDATE_XCHG : op->attributes.atomic.update;
                uint64_t next = updated(update, element, old, values[i], expected[i]);
                machine->memory_version += next != stored;
                memcpy(cell, &next, size);
            }
        }
        if (results)
            results[i] = old;
        if (op->code == OP_ASYNC_COPY)
            machine->program->frame[values[i]] = old;
    }
}
