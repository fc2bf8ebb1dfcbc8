#include "compiler/passes/pipeline/candidates.h"

#include "compiler/ir/dot.h"
#include "compiler/ir/tensor_dot.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/passes/pipeline/multiplier.h"
#include "compiler/passes/pipeline/shares.h"
#include "compiler/passes/pipeline/transfers.h"
#include "compiler/passes/plan_launch.h"
#include "compiler/target/occupancy.h"

enum { NARROWEST_DIRECT_STORE = 8 };

// The plan, with its layouts.

static Purpose purpose_of(const Fitter *fitter, const StagedLoad *staged) {
    bool is_operand = false;
    for (const Use *use = fitter->uses[staged->load->results[0]->id]; use; use = use->next)
        is_operand |= reads_stage_in_place(staged, use->op);
    if (!staged->loop)
        return is_operand ? PURPOSE_RESIDENT : PURPOSE_EPILOGUE;
    if (is_operand)
        return PURPOSE_OPERAND;
    return staged->load->attributes.access.is_optional ? PURPOSE_OTHER : PURPOSE_WANTED;
}

// Scales that tcgen05 reads in place lie in an order of their own, which copies of one word can give and TMA cannot.
static void suit_scales(const Fitter *fitter, StagedLoad *staged) {
    const Op *user = fitter->uses[staged->load->results[0]->id]->op;
    if (user->code != OP_SHARE || user->results[0]->type->encoding.kind != ENCODING_LINEAR || !staged->can_be_copied ||
        staged->vector.axis != 1)
        return;
    staged->stage_type = user->results[0]->type;
    staged->vector.bits = lowest_bit(SCALES_IN_A_WORD);
    staged->transport = staged->transport == TRANSPORT_TMA ? TRANSPORT_PRODUCER_COPY : staged->transport;
}

static bool is_shared_skewed(const Fitter *fitter, const Op *load) {
    for (const Use *use = fitter->uses[load->results[0]->id]; use; use = use->next) {
        const Encoding *encoding = use->op->code == OP_SHARE ? &use->op->results[0]->type->encoding : NULL;
        if (encoding && encoding->kind == ENCODING_SHARED && encoding->shared.is_skewed)
            return true;
    }
    return false;
}

void fitter_add_load(Fitter *fitter, Op *load) {
    Function *function = fitter->function;
    const Type *type = load->results[0]->type;
    int bytes = dtype_bytes(type->element), stages = load->attributes.access.stages;
    StagedLoad staged = {load, stages > 1 ? load->parent->owner : NULL, .transport = load->attributes.access.transport,
                         .stages = stages, .vector = vector_in_layout(fitter->facts, load, &type->layout)};
    if (staged.transport == TRANSPORT_TMA) {
        Box box = box_of(load);
        staged.vector.bits = staged.vector.axis == box_column_axis(&box) ? staged.vector.bits : 0;
        staged.vector.axis = box_column_axis(&box);
    }
    Encoding encoding = encoding_shared(&type->shape, staged.vector.axis, bytes);
    encoding.shared.is_skewed = is_shared_skewed(fitter, load);
    staged.stage_type = ir_buffer_type(function, type->element, &type->shape, &encoding, 1);
    bool may_be_copied = staged.loop || staged.transport == TRANSPORT_PRODUCER_COPY;
    staged.can_be_copied = may_be_copied && bytes << staged.vector.bits >= NARROWEST_COPY;
    suit_scales(fitter, &staged);
    staged.purpose = purpose_of(fitter, &staged);
    if (staged.transport == TRANSPORT_TMA) {
        int rows = shape_extent(&type->shape, 1 - staged.vector.axis);
        staged.transfer = build_transfer(function, fitter->facts, load, rows, encoding.shared.swizzle_bytes);
        if (plan_tensor_map(&fitter->maps, staged.transfer.map->op) < 0) {
            remark(function, load->place, "not TMA", "the kernel would need too many tensor maps");
            staged.transport = TRANSPORT_PRODUCER_COPY;
        }
    }
    fitter->most_stages = max_int(fitter->most_stages, stages);
    PUSH(function->job, fitter->planned.loads, staged);
}

// A store gains by TMA where that spares it a conversion, or narrow accesses.
static Value *tile_for_box_store(const Fitter *fitter, const Op *store) {
    Value *stored = store->operands[ACCESS_VALUES];
    const Op *convert = ir_made_by(stored, OP_CONVERT);
    if (convert)
        return convert->operands[0]->op && is_staged_load(convert->operands[0]->op) ? NULL : convert->operands[0];
    int bytes = dtype_bytes(stored->type->element)
                << vector_in_layout(fitter->facts, store, &stored->type->layout).bits;
    return bytes < NARROWEST_DIRECT_STORE ? stored : NULL;
}

void fitter_add_store(Fitter *fitter, Op *store) {
    Function *function = fitter->function;
    Box box = box_of(store);
    BoxStore planned = {store, tile_for_box_store(fitter, store), .column_axis = box_column_axis(&box)};
    if (planned.tile)
        planned.pieces = box_store_pieces(function, planned.tile->type, planned.column_axis);
    if (!planned.pieces.staging)
        return;
    planned.transfer = build_transfer(function, fitter->facts, store, planned.pieces.rows, planned.pieces.row_bytes);
    if (plan_tensor_map(&fitter->maps, planned.transfer.map->op) >= 0)
        PUSH(function->job, fitter->planned.stores, planned);
}

// Candidates.

static Transport transport_in(const Candidate *candidate, const StagedLoad *staged) {
    if (!(candidate->keeps >> staged->purpose & 1) || (staged->loop && staged->stages - candidate->spared_stages < 2))
        return TRANSPORT_REGISTERS;
    Transport transport = candidate->has_producer ? staged->transport : TRANSPORT_COPY;
    return transport == TRANSPORT_TMA || staged->can_be_copied ? transport : TRANSPORT_REGISTERS;
}

// A wgmma may still be reading its stage when the trip ends.
bool can_refill_late(const StagedLoad *staged) {
    if (staged->transport != TRANSPORT_COPY || staged->stages < 3)
        return false;
    const Block *body = staged->loop->blocks[0];
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        if (is_wgmma(op) || op->code == OP_TENSOR_DOT)
            return false;
    return true;
}

static Schedule schedule_for(const Fitter *fitter, const Candidate *candidate) {
    const Schedule *planned = &fitter->planned;
    Schedule schedule = {0};
    for (int i = 0; i < planned->loads.count; i++) {
        StagedLoad staged = planned->loads.items[i];
        schedule.has_residents |=
            staged.purpose == PURPOSE_RESIDENT && target_has_unit(&fitter->function->target, UNIT_WGMMA);
        staged.transport = transport_in(candidate, &staged);
        staged.stages -= staged.loop ? candidate->spared_stages : 0;
        staged.is_refilled_late = candidate->refills_late && can_refill_late(&staged);
        staged.stages -= staged.is_refilled_late;
        schedule.has_producer |= staged.loop && is_by_producer(staged.transport);
        if (staged.transport != TRANSPORT_REGISTERS)
            PUSH(fitter->function->job, schedule.loads, staged);
    }
    schedule.is_persistent = schedule.has_producer && planned->is_persistent && candidate->keeps & KEEPS_PERSISTENCE;
    schedule.is_paired = schedule.is_persistent && planned->is_paired;
    if (schedule.has_producer && candidate->keeps & KEEPS_BOX_STORES)
        schedule.stores = planned->stores;
    if (candidate->keeps & KEEPS_STAGING_SMALL)
        shrink_staging(fitter->function, &schedule);
    if (schedule.has_producer && candidate->keeps & KEEPS_MULTIPLIER)
        give_sums_to_multiplier(fitter->function, fitter->footprint.uses, &schedule, &planned->sums,
                                candidate->keeps & KEEPS_SECOND_SUMS ? 2 : 1);
    return schedule;
}

Verdict judge_candidate(const Fitter *fitter, const Candidate *candidate) {
    const Target *target = &fitter->function->target;
    Verdict verdict = {.schedule = schedule_for(fitter, candidate),
                       .reason = "its rings would not fit in shared memory"};
    if (verdict.schedule.has_producer != candidate->has_producer)
        return verdict;
    int64_t bytes = predict_shared_bytes(&fitter->footprint, &verdict.schedule);
    if (bytes > target_shared_limit(target))
        return verdict;
    verdict.schedule.shared_bytes = (int)bytes;
    verdict.programs = min_int(occupancy_by_shared_memory(target, (int)bytes), ENOUGH_PROGRAMS);
    int columns = allocated_columns((int)predict_tensor_columns(&fitter->footprint, &verdict.schedule));
    verdict.programs = columns ? min_int(verdict.programs, TENSOR_COLUMNS / columns) : verdict.programs;
    if (candidate->has_producer && verdict.programs) {
        verdict.programs = share_out_registers(target, &verdict.schedule, fitter->registers, verdict.programs);
        verdict.reason = "its registers would leave no room for a second resident program";
    }
    return verdict;
}
