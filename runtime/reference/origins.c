// Which parameters each pointer may come from, so that an access that leaves its buffer is a fault even where it lands
// in another. A pointer that was loaded or made from an integer may reach any buffer. A pointer that the kernel turns
// into an integer may be added to any other as a difference, so all may reach its buffer.
#include "compiler/ir/carried.h"
#include "runtime/reference/machine.h"

typedef struct Tracing {
    Origins *origins;
    Origins exposed;
    bool has_grown;
} Tracing;

static bool is_pointer(const Value *value) {
    return dtype_is_pointer(value->type->element);
}

static void grow(Tracing *tracing, Origins *origins, Origins more) {
    tracing->has_grown |= (more & ~*origins) != 0;
    *origins |= more;
}

static void follow_slots(Tracing *tracing, const Op *op) {
    for (int i = 0; i < op->result_count; i++) {
        Slot slot = slot_values(op, i);
        Origins all = 0;
        for (int k = 0; k < slot.count; k++)
            all |= tracing->origins[slot.values[k]->id];
        for (int k = 0, index = 0; k < slot.count; k++)
            if (slot_of_value(slot.values[k], &index) == op)
                grow(tracing, &tracing->origins[slot.values[k]->id], all);
    }
}

static void follow(Tracing *tracing, const Op *op) {
    Origins given = 0;
    bool has_pointer = false;
    for (int i = 0; i < op->operand_count; i++) {
        given |= tracing->origins[op->operands[i]->id];
        has_pointer |= is_pointer(op->operands[i]);
    }
    bool is_opaque = op->code == OP_LOAD || op->code == OP_ATOMIC || op->code == OP_ASM || ir_block_count(op);
    for (int i = 0; i < op->result_count; i++) {
        if (is_pointer(op->results[i]))
            grow(tracing, &tracing->origins[op->results[i]->id], has_pointer && !is_opaque ? given : ANY_ORIGIN);
        else if (op->code == OP_BITCAST || op->code == OP_ASM)
            tracing->exposed |= given;
    }
}

static bool has_region(const CpuLaunch *launch, int parameter) {
    for (int i = 0; i < launch->region_count; i++)
        if (launch->regions[i].parameter == parameter + 1)
            return true;
    return false;
}

void trace_origins(Machine *machine) {
    const Block *body = &machine->function->body;
    Tracing tracing = {.origins = NEW_ARRAY(machine->job, Origins, machine->function->value_count), .has_grown = true};
    for (int i = 0; i < body->arguments.count; i++)
        if (is_pointer(body->arguments.items[i]))
            tracing.origins[body->arguments.items[i]->id] = has_region(machine->launch, i) ? origin_of(i) : ANY_ORIGIN;
    while (tracing.has_grown) {
        tracing.has_grown = false;
        for (const Op *op = body->first; op; op = ir_walk_next(body, op))
            (is_control_flow(op) ? follow_slots : follow)(&tracing, op);
    }
    machine->origins = tracing.origins;
    machine->exposed = tracing.exposed;
}

static bool belongs(const Region *region, Origins origins) {
    return origins == ANY_ORIGIN || (region->parameter && origins & origin_of(region->parameter - 1));
}

const Region *reachable_region(const Machine *machine, const Value *pointers, uint64_t address, size_t size) {
    const CpuLaunch *launch = machine->launch;
    Origins origins = machine->origins[pointers->id] | machine->exposed;
    for (const Region *region = launch->regions; region < launch->regions + launch->region_count; region++)
        if ((!region->parameter || belongs(region, origins)) && region_holds(region, address, size))
            return region;
    return NULL;
}

// An address farther than this from every buffer is not blamed on one, unless it comes from its parameter.
static const uint64_t BLAME_DISTANCE = UINT64_C(1) << 12;

const Region *blamed_region(const Machine *machine, const Value *pointers, uint64_t address) {
    const CpuLaunch *launch = machine->launch;
    Origins origins = machine->origins[pointers->id];
    const Region *nearest = NULL;
    uint64_t least = origins == ANY_ORIGIN ? BLAME_DISTANCE : UINT64_MAX;
    for (const Region *region = launch->regions; region < launch->regions + launch->region_count; region++)
        if (belongs(region, origins) && region_distance(region, address) < least) {
            nearest = region;
            least = region_distance(region, address);
        }
    return nearest;
}
