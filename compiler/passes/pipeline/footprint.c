// It takes the function's own leases, drops those that a ring makes needless, adds the ones that lowering will make in
// the order in which it makes them, and places them all as plan_shared_memory will.
#include "compiler/passes/pipeline/footprint.h"

#include "compiler/ir/carried.h"
#include "compiler/ir/roles.h"
#include "compiler/ir/tensor_dot.h"
#include "compiler/ir/tensor_scales.h"
#include "compiler/passes/memory/leases.h"
#include "compiler/passes/memory/scratch.h"
#include "compiler/passes/pipeline/lowering.h"

typedef struct Prediction {
    const Footprint *footprint;
    Schedule *schedule;
    Timeline timeline;
    LeaseList added;
} Prediction;

Footprint footprint_of(Function *function, Use **uses) {
    return (Footprint){function, uses, measure_shared_bytes(function, uses), ir_has_op(function, OP_TENSOR_DOT)};
}

static int64_t *bytes_under(const Footprint *footprint, const Schedule *schedule) {
    Function *function = footprint->function;
    int64_t *bytes = job_copy(function->job, footprint->bytes, (size_t)function->op_count * sizeof *bytes);
    for (const StagedLoad *staged = schedule->loads.items; staged < schedule->loads.items + schedule->loads.count;
         staged++)
        for (const Use *use = footprint->uses[staged->load->results[0]->id]; use; use = use->next)
            if (staged->transport && (use->op->code == OP_CONVERT || reads_stage_in_place(staged, use->op)))
                bytes[use->op->id] = 0;
    for (int i = 0; i < schedule->stores.count; i++) {
        const BoxStore *planned = &schedule->stores.items[i];
        const Value *stored = planned->store->operands[ACCESS_VALUES];
        if (stored != planned->tile && !footprint->uses[stored->id]->next)
            bytes[stored->op->id] = 0;
    }
    return bytes;
}

static Lease *add_lease(Prediction *p, int64_t bytes, int alignment, int start, int end) {
    Job *job = p->footprint->function->job;
    Lease *lease = NEW(job, Lease);
    *lease = (Lease){.bytes = bytes, .alignment = alignment, .start = start, .end = end};
    PUSH(job, p->added, lease);
    return lease;
}

static Lease *add_ring(Prediction *p, const StagedLoad *staged, int start, int end) {
    int64_t bytes = (int64_t)staged->stages * type_tile_bytes(staged->stage_type);
    return add_lease(p, bytes, buffer_alignment(staged->stage_type), start, end);
}

static int end_with_loops(const Timeline *timeline, const Op *op) {
    const Op *last = op;
    for (const Op *owner = op->parent->owner; owner; owner = owner->parent->owner)
        last = is_loop(owner) ? owner : last;
    return timeline->ends[last->id];
}

// A stage is released after the last operation of the load's own block that reads it.
static int end_of_reads(const Prediction *p, const StagedLoad *staged) {
    const Timeline *timeline = &p->timeline;
    if (p->schedule->is_persistent || staged->readers & READ_BY_MULTIPLIER)
        return timeline->end;
    if (staged->loop)
        return end_with_loops(timeline, staged->loop);
    int last_read = 0;
    for (const Use *use = p->footprint->uses[staged->load->results[0]->id]; use; use = use->next) {
        const Lease *view = reads_stage_in_place(staged, use->op) ? timeline->lease_of[use->op->id] : NULL;
        last_read = max_int(last_read, view ? view->end : timeline->starts[use->op->id]);
    }
    const Op *op = staged->load;
    while (timeline->ends[op->id] < last_read)
        op = op->next;
    return timeline->ends[op->id];
}

// Such rings last from the kernel's start, so successive loops take turns on the same ones.
static int choose_ring(const Schedule *schedule, int index) {
    const StagedLoad *loads = schedule->loads.items, *own = &loads[index];
    for (int ring = 0; own->loop && ring < index; ring++) {
        const StagedLoad *first = &loads[ring];
        bool is_free = first->ring == ring && first->loop && first->transport == own->transport &&
                       first->stage_type == own->stage_type && first->stages == own->stages &&
                       first->readers == own->readers;
        for (int other = index - 1; is_free && other >= 0 && loads[other].loop == own->loop; other--)
            is_free = !is_by_producer(loads[other].transport) || loads[other].ring != ring;
        if (is_free)
            return ring;
    }
    return index;
}

static void add_producer_rings(Prediction *p) {
    Schedule *schedule = p->schedule;
    Lease **rings = NEW_ARRAY(p->footprint->function->job, Lease *, schedule->loads.count);
    int64_t stages = 0;
    for (int i = 0; i < schedule->loads.count; i++) {
        StagedLoad *staged = &schedule->loads.items[i];
        if (!is_by_producer(staged->transport))
            continue;
        staged->ring = choose_ring(schedule, i);
        if (staged->ring == i) {
            rings[i] = add_ring(p, staged, 0, 0);
            stages += staged->stages;
        }
        rings[staged->ring]->end = max_int(rings[staged->ring]->end, end_of_reads(p, staged));
    }
    for (int i = 0; i < schedule->sums.count; i++)
        stages += schedule->sums.items[i].ring == i ? schedule->sums.items[i].stages : 0;
    if (stages)
        add_lease(p, stages * STAGE_BARRIER_BYTES, SCRATCH_ALIGNMENT, 0, p->timeline.end);
}

static void add_staging(Prediction *p, const BoxStore *planned) {
    const Type *staging = planned->pieces.staging;
    const Op *first = first_user_of_staging(p->schedule, planned), *owner = first->parent->owner;
    add_lease(p, (int64_t)staging->stages * type_tile_bytes(staging), buffer_alignment(staging),
              p->schedule->is_persistent ? 0 : p->timeline.starts[first->id],
              owner ? p->timeline.ends[owner->id] : p->timeline.end);
}

// The largest small scratch that the loop takes on the way to a load's operands.
static int64_t small_scratch_ahead(const Footprint *footprint, const StagedLoad *staged) {
    Function *function = footprint->function;
    Table seen = {0}; // an array by value id for each load would grow as the square of the kernel
    ValueList pending = {0};
    PUSH(function->job, pending, staged->load->results[0]);
    int64_t most = 0;
    while (pending.count) {
        Value *value = pending.items[--pending.count];
        void **mark = table_slot(function->job, &seen, &value->id, sizeof value->id);
        if (*mark)
            continue;
        *mark = value;
        int index = 0;
        const Op *owner = slot_of_value(value, &index), *op = owner ? owner : value->op;
        if (!op || (op != staged->loop && !ir_is_inside(op->parent, staged->loop)))
            continue;
        Slot slot = owner ? slot_values(owner, index) : (Slot){0};
        for (int i = 0; i < (owner ? slot.count : op->operand_count); i++)
            PUSH(function->job, pending, owner ? slot.values[i] : op->operands[i]);
        if (footprint->bytes[op->id] <= SMALL_SCRATCH && footprint->bytes[op->id] > most)
            most = footprint->bytes[op->id];
    }
    return most;
}

// The trips ahead of the loop repeat the work on the addresses, so its scratch may follow itself, in a second place.
static void add_copy_rings(Prediction *p) {
    const Schedule *schedule = p->schedule;
    const Op *repeating = NULL;
    for (const StagedLoad *staged = schedule->loads.items; staged < schedule->loads.items + schedule->loads.count;
         staged++) {
        if (staged->transport != TRANSPORT_COPY)
            continue;
        const Op *loop = staged->is_flattened ? staged->loop->parent->owner : staged->loop;
        int start = p->timeline.starts[loop->id], end = p->timeline.ends[loop->id];
        add_ring(p, staged, start, end);
        int64_t repeated = loop == repeating ? 0 : small_scratch_ahead(p->footprint, staged);
        if (repeated) {
            add_lease(p, repeated, SCRATCH_ALIGNMENT, start + 1, end);
            repeating = loop;
        }
    }
}

// Of two that start together, the added one goes first, and added ones keep their order.
static LeaseList merge_by_start(Job *job, LeaseList *added, const LeaseList *own) {
    for (int i = 1; i < added->count; i++)
        for (int at = i; at > 0 && added->items[at - 1]->start > added->items[at]->start; at--) {
            Lease *later = added->items[at - 1];
            added->items[at - 1] = added->items[at];
            added->items[at] = later;
        }
    LeaseList all = {0};
    for (int a = 0, b = 0; a < added->count || b < own->count;) {
        bool takes_added = b == own->count || (a < added->count && added->items[a]->start <= own->items[b]->start);
        // Scratch does not linger past the making of a buffer.
        if (takes_added && b && own->items[b - 1]->end < added->items[a]->start)
            own->items[b - 1]->lingers_to = 0;
        Lease *next = takes_added ? added->items[a++] : own->items[b++];
        PUSH(job, all, next);
    }
    return all;
}

// Where the real scratch lingers otherwise, plan_shared_memory has none linger. First fit may then take more room, not
// less, so both ways count.
static int64_t bytes_either_way(Function *function, const LeaseList *leases) {
    int limit = target_shared_limit(&function->target);
    int64_t lingering = place_leases(function->job, leases, limit).bytes;
    if (!end_lingering(leases))
        return lingering;
    int64_t prompt = place_leases(function->job, leases, limit).bytes;
    return lingering > prompt ? lingering : prompt;
}

int64_t predict_shared_bytes(const Footprint *footprint, Schedule *schedule) {
    Function *function = footprint->function;
    Prediction p = {footprint, schedule, .timeline = find_leases(function, bytes_under(footprint, schedule))};
    add_producer_rings(&p);
    for (int i = 0; i < schedule->stores.count; i++)
        add_staging(&p, &schedule->stores.items[i]);
    add_copy_rings(&p);
    LeaseList all = merge_by_start(function->job, &p.added, &p.timeline.leases);
    int64_t bytes = bytes_either_way(function, &all);
    return footprint->uses_tensor_memory ? with_tensor_record(bytes) : bytes;
}

// The slots for scales and the multiplier's rings come first, and last as long as the kernel.
int64_t predict_tensor_columns(const Footprint *footprint, const Schedule *schedule) {
    Function *function = footprint->function;
    if (!footprint->uses_tensor_memory)
        return 0;
    int64_t *columns = measure_tensor_columns(function), in_rings = columns_for_slots(function);
    for (int i = 0; i < schedule->sums.count; i++) {
        const Sums *sums = &schedule->sums.items[i];
        in_rings += sums->ring == i ? sums->stages * columns[sums->allocation->id] : 0;
        columns[sums->allocation->id] = 0;
    }
    LeaseList others = find_leases(function, columns).leases;
    return in_rings + place_leases(function->job, &others, TENSOR_COLUMNS).bytes;
}
