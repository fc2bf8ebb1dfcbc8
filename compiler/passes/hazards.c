#include "compiler/passes/hazards.h"

static void widen(Access *wide, const Access *access) {
    if (access->high > access->low) {
        wide->low = wide->high > wide->low ? min_int(wide->low, access->low) : access->low;
        wide->high = max_int(wide->high, access->high);
    }
    wide->origins |= access->origins;
}

void hazards_add(Hazards *hazards, Access access) {
    for (int i = 0; i < hazards->count; i++) {
        const Access *old = &hazards->accesses[i];
        if (old->low == access.low && old->high == access.high && old->origins == access.origins &&
            old->writes == access.writes && old->op == access.op)
            return;
    }
    if (hazards->count == MAX_HAZARDS) {
        Access reads = {.writes = false}, writes = {.writes = true};
        for (int i = 0; i < hazards->count; i++)
            widen(hazards->accesses[i].writes ? &writes : &reads, &hazards->accesses[i]);
        *hazards = (Hazards){.count = 2, .accesses = {reads, writes}};
    }
    hazards->accesses[hazards->count++] = access;
}

void hazards_merge(Hazards *into, const Hazards *from) {
    for (int i = 0; i < from->count; i++)
        hazards_add(into, from->accesses[i]);
}

// Only the first of the threads that hold copies stores or updates, but all of them load.
static bool is_done_by_one_thread(const Op *access) {
    return type_is_scalar(access->operands[ACCESS_POINTERS]->type) && access->code != OP_LOAD;
}

// Whether the pointers are one run of adjacent elements, none of them held twice.
static bool has_one_thread_for_each_address(const HazardJudge *judge, const Value *pointers) {
    const Shape *shape = &pointers->type->shape;
    if (type_is_scalar(pointers->type) || layout_copy_mask(&pointers->type->layout))
        return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (address_facts(judge->facts, pointers, axis).contiguous >= shape_bits(shape))
            return true;
    return false;
}

static bool updates_commute(const HazardJudge *judge, const Op *a, const Op *b) {
    if (a->code != OP_ATOMIC || b->code != OP_ATOMIC || judge->uses[a->results[0]->id] ||
        judge->uses[b->results[0]->id])
        return false;
    Update update = a->attributes.atomic.update;
    return update == b->attributes.atomic.update && update != UPDATE_XCHG && update != UPDATE_CAS &&
           a->results[0]->type->element == b->results[0]->type->element;
}

// Whether two global accesses keep their order, or need none, with no barrier.
static bool are_ordered(const HazardJudge *judge, const Op *earlier, const Op *later) {
    if (!earlier || !later)
        return false;
    if (updates_commute(judge, earlier, later) || (is_done_by_one_thread(earlier) && is_done_by_one_thread(later)))
        return true;
    const Value *pointers = later->operands[ACCESS_POINTERS];
    bool may_have_moved = judge->crossed_loop && ir_is_inside(ir_home(pointers), judge->crossed_loop);
    return pointers == earlier->operands[ACCESS_POINTERS] && !may_have_moved &&
           has_one_thread_for_each_address(judge, pointers);
}

bool hazards_conflict(const HazardJudge *judge, const Hazards *pending, const Access *access) {
    for (int i = 0; i < pending->count; i++) {
        const Access *earlier = &pending->accesses[i];
        if (!earlier->writes && !access->writes)
            continue;
        if (max_int(earlier->low, access->low) < min_int(earlier->high, access->high))
            return true;
        if (earlier->origins & access->origins && !are_ordered(judge, earlier->op, access->op))
            return true;
    }
    return false;
}
