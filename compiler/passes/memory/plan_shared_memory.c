// Gives each buffer and each operation's scratch an offset, reusing what is not live.
// Needs: layout IR with counted groups. Leaves: shared_offset and shared_bytes set, or fails if the target has too
// little.
#include "compiler/ir/text.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/memory/leases.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/schedule.h"

static _Noreturn void fail_to_fit(Function *function, const Packing *packing) {
    const Lease *largest = packing->live.items[0];
    for (int i = 1; i < packing->live.count; i++)
        largest = packing->live.items[i]->bytes > largest->bytes ? packing->live.items[i] : largest;
    const Op *op = largest->op;
    const Type *type = op->result_count ? op->results[0]->type : op->operands[0]->type;
    const char *tile = ir_type_name(function->job, ir_tile_type(function, type->element, &type->shape, NULL));
    const char *stages = type->stages > 1 ? job_format(function->job, "%d stages of ", type->stages) : "";
    fail_at_with(function->job, STATUS_DOES_NOT_FIT, op->place ? op->place : function->place,
                 "the kernel needs at least %lld bytes of shared memory, but %s has %d; %lld are for %s%s here. "
                 "Use smaller blocks%s",
                 (long long)packing->bytes, target_name(&function->target), target_shared_limit(&function->target),
                 (long long)largest->bytes, stages, tile, type->stages > 1 ? " or a lower num_stages" : "");
}

static Packing place(Function *function, const LeaseList *leases) {
    Packing packing = place_leases(function->job, leases, target_shared_limit(&function->target));
    packing.bytes = function->tensor_columns ? with_tensor_record(packing.bytes) : packing.bytes;
    return packing;
}

// Scratch that lingers spares a barrier, which is not worth more room than the schedule has counted on.
static Packing place_within(Function *function, const LeaseList *leases, int room) {
    Packing packing = place(function, leases);
    return packing.bytes > room && end_lingering(leases) ? place(function, leases) : packing;
}

void plan_shared_memory(Function *function) {
    Timeline timeline = find_leases(function, measure_shared_bytes(function, ir_find_uses(function)));
    int limit = target_shared_limit(&function->target);
    const Schedule *schedule = function->schedule;
    int room = schedule && schedule->shared_bytes ? min_int(schedule->shared_bytes, limit) : limit;
    Packing packing = place_within(function, &timeline.leases, room);
    if (ir_verifies_passes() && schedule && schedule->shared_bytes && packing.bytes > schedule->shared_bytes)
        fail_at_with(function->job, STATUS_INTERNAL, function->place,
                     "internal error: the kernel takes %lld bytes of shared memory, and %d were predicted",
                     (long long)packing.bytes, schedule->shared_bytes);
    if (packing.bytes > limit)
        fail_to_fit(function, &packing);
    for (int i = 0; i < timeline.leases.count; i++)
        timeline.leases.items[i]->op->shared_offset = (int)timeline.leases.items[i]->offset;
    function->shared_bytes = (int)packing.bytes;
}
