// The rules for producers, rings and tensor maps. A ring that is misused hangs the GPU, so these are strict.
#include "compiler/ir/box_store.h"
#include "compiler/ir/formula.h"
#include "compiler/ir/verifier.h"
#include "compiler/ir/verify.h"

enum { MAX_BOX_EXTENT = 256, MIN_BOX_ROWS = 8 };

static bool is_product_of_parameters(const Function *function, const LaunchValue *value) {
    const ValueList *parameters = &function->body.arguments;
    if (value->count < 0 || value->count > MAX_LAUNCH_FACTORS)
        return false;
    for (int i = 0; i < value->count; i++)
        if (value->parameters[i] < 0 || value->parameters[i] >= parameters->count ||
            !dtype_is_integer(parameters->items[value->parameters[i]]->type->element))
            return false;
    return true;
}

static bool is_power_of_two_within(int value, int least, int most) {
    return value >= least && value <= most && is_power_of_two((uint64_t)value);
}

static const char *map_fault(const Function *function, const TensorMap *map) {
    if (map->columns < 1 || map->rows < 1)
        return "a tensor map needs at least one row and one column";
    if (!is_power_of_two_within(map->element_bytes, 1, 8) || !is_power_of_two_within(map->swizzle_bytes, 16, 128))
        return "a tensor map's elements have 1, 2, 4 or 8 bytes, and its swizzle 16, 32, 64 or 128";
    if (map->box_columns != map->swizzle_bytes / map->element_bytes || map->box_rows < 1 ||
        map->box_rows > MAX_BOX_EXTENT)
        return "a tensor map's box must be as wide as its swizzle, and have 1 to 256 rows";
    return is_product_of_parameters(function, &map->row_bytes) ? NULL
                                                               : "a tensor map may depend only on integer parameters";
}

const char *ir_plan_fault(const Function *function, const LaunchPlan *plan) {
    const Target *target = &function->target;
    if (!plan->producer_warps && (plan->is_persistent || plan->tensor_map_count))
        return "only a kernel with producer warps can be persistent or have tensor maps";
    bool has_room =
        plan->producer_warps == 1 ? target->num_warps <= 8 : plan->producer_warps == 4 && target->num_warps == 8;
    if (plan->producer_warps && (!target_has(target, FEATURE_NULL_BASED_MAPS) || !has_room))
        return "sm_90 allows one producer warp beside at most eight, or four beside eight";
    if (plan->tensor_map_count < 0 || plan->tensor_map_count > MAX_TENSOR_MAPS)
        return "there are too many tensor maps";
    const char *fault = NULL;
    for (int i = 0; !fault && i < plan->tensor_map_count; i++)
        fault = map_fault(function, &plan->tensor_maps[i]);
    return fault;
}

void verify_plan(const Verifier *verifier) {
    const Function *function = verifier->function;
    bool has_roles = function->body.last && function->body.last->code == OP_SPECIALISE;
    VERIFY(verifier, has_roles == (function->plan.producer_warps > 0),
           "producer warps and a final `specialise` go together");
    const char *fault = ir_plan_fault(function, &function->plan);
    VERIFY(verifier, !fault, "%s", fault);
}

// ROLE_PRODUCER or ROLE_CONSUMERS; -1 outside both.
static int role_of(const Op *op) {
    for (const Block *block = op->parent; block->owner; block = block->owner->parent)
        if (block->owner->code == OP_SPECIALISE)
            return block == block->owner->blocks[ROLE_CONSUMERS];
    return -1;
}

static void require_scalar(const Verifier *verifier, int operand, DType element) {
    VERIFY(verifier, verifier->op->operands[operand]->type == ir_scalar_type(verifier->function, element),
           "operand %d must be a scalar %s", operand, dtype_name(element));
}

static void require_turn(const Verifier *verifier, int role) {
    const Op *op = verifier->op, *roles = verifier->function->body.last;
    VERIFY(verifier, role_of(op) == role, "belongs only in the %s block of `specialise`",
           role == ROLE_PRODUCER ? "producer" : "consumers");
    bool is_ring = false;
    for (int i = 0; i < roles->operand_count; i++)
        is_ring |= roles->operands[i] == op->operands[RING_BUFFER];
    VERIFY(verifier, is_ring, "its buffer must be an operand of `specialise`");
    require_scalar(verifier, RING_TURN, DTYPE_I32);
}

static const TensorMap *require_corner(const Verifier *verifier) {
    const Op *op = verifier->op;
    DType element = op->operands[RING_BUFFER]->type->element;
    require_scalar(verifier, RING_CORNER, dtype_pointer_to(element));
    for (int i = RING_CORNER + 1; i < BOX_IS_BOX; i++)
        require_scalar(verifier, i, DTYPE_I32);
    const LaunchPlan *plan = &verifier->function->plan;
    VERIFY(verifier, op->attributes.map < plan->tensor_map_count, "there is no tensor map %d", op->attributes.map);
    const TensorMap *map = &plan->tensor_maps[op->attributes.map];
    VERIFY(verifier, map->element_bytes == dtype_bytes(element), "its tensor map's elements have another size");
    return map;
}

static void require_box_operands(const Verifier *verifier) {
    const Op *op = verifier->op;
    VERIFY(verifier, op->operand_count == BOX_IS_BOX || op->operand_count == BOX_MASK + 1,
           "takes %d operands, or %d if its tile may be no box", BOX_IS_BOX, BOX_MASK + 1);
    if (op->operand_count == BOX_IS_BOX)
        return;
    require_scalar(verifier, BOX_IS_BOX, DTYPE_I1);
    const Shape *shape = &op->operands[op->code == OP_PRODUCE ? RING_BUFFER : BOX_TILE]->type->shape;
    const Type *pointers = op->operands[BOX_POINTERS]->type, *mask = op->operands[BOX_MASK]->type;
    VERIFY(verifier,
           pointers->element == op->operands[RING_CORNER]->type->element && shape_equal(&pointers->shape, shape) &&
               mask->element == DTYPE_I1 && shape_equal(&mask->shape, shape),
           "its last two operands must be the tile's pointers and its mask");
}

static void verify_produce(const Verifier *verifier) {
    require_box_operands(verifier);
    require_turn(verifier, ROLE_PRODUCER);
    const TensorMap *map = require_corner(verifier);
    const Type *ring = verifier->op->operands[RING_BUFFER]->type;
    const SharedEncoding *shared = &ring->encoding.shared;
    VERIFY(verifier,
           ring->encoding.kind == ENCODING_SHARED && ring->shape.rank == 2 &&
               shared->swizzle_bytes == map->swizzle_bytes &&
               map->box_columns == map->swizzle_bytes / map->element_bytes &&
               map->box_columns <= shape_extent(&ring->shape, shared->contiguous_axis) &&
               map->box_rows == shape_extent(&ring->shape, 1 - shared->contiguous_axis) &&
               map->box_rows >= MIN_BOX_ROWS && map->box_rows <= MAX_BOX_EXTENT,
           "its tensor map's swizzle and box must be those of one strip of the ring, of %d to %d rows", MIN_BOX_ROWS,
           MAX_BOX_EXTENT);
}

static void verify_box_store(const Verifier *verifier) {
    require_box_operands(verifier);
    const Op *op = verifier->op;
    const Type *tile = op->operands[BOX_TILE]->type;
    VERIFY(verifier, role_of(op) == ROLE_CONSUMERS, "belongs only in the consumers block of `specialise`");
    VERIFY(verifier, tile->shape.rank == 2 && op->attributes.box.column_axis < 2, "stores a tile with two axes");
    const TensorMap *map = require_corner(verifier);
    TensorMap wanted = *map;
    const Type *staging = box_store_staging(verifier->function, tile, op->attributes.box.column_axis, &wanted);
    VERIFY(verifier, staging, "no warp holds a whole box of the tile in this layout");
    VERIFY(verifier, types_agree(staging, op->operands[RING_BUFFER]->type) && memcmp(&wanted, map, sizeof wanted) == 0,
           "this layout needs %s, and a tensor map with swizzle_bytes=%d box_columns=%d box_rows=%d",
           verifier_type_name(verifier, staging), wanted.swizzle_bytes, wanted.box_columns, wanted.box_rows);
}

static void verify_specialise(const Verifier *verifier) {
    const Op *op = verifier->op;
    VERIFY(verifier, op == verifier->function->body.last, "must be the kernel's last operation");
    for (int i = 0; i < op->operand_count; i++)
        VERIFY(verifier, ir_made_by(op->operands[i], OP_ALLOCATE), "operand %d must come from `allocate`", i);
    for (int i = 0; i < 2; i++)
        VERIFY(verifier, !op->blocks[i]->arguments.count && !op->blocks[i]->last->operand_count,
               "its blocks take and yield nothing");
}

void verify_roles(const Verifier *verifier) {
    const Op *op = verifier->op;
    bool is_persistent = verifier->function->plan.is_persistent;
    if (verifier->function->plan.producer_warps && role_of(op) != ROLE_CONSUMERS && op->code != OP_SPECIALISE) {
        bool is_shared_work = op->code == OP_PRODUCE || op->code == OP_AWAIT_PREREQUISITES ||
                              (op->code == OP_ALLOCATE && role_of(op) < 0) ||
                              (role_of(op) == ROLE_PRODUCER && is_formula_step(op));
        bool is_scalar_work = !(ir_own_effects(op) & WRITES);
        for (int i = 0; i < op->result_count; i++)
            is_scalar_work &= type_is_scalar(op->results[i]->type);
        for (int i = 0; i < op->operand_count; i++)
            is_scalar_work &= type_is_scalar(op->operands[i]->type);
        VERIFY(verifier, is_shared_work || is_scalar_work, "only the consumers may have tiles or write");
    }
    bool takes_turns =
        op->code == OP_AWAIT_TURN || op->code == OP_HAND_OVER || (op->code == OP_DOT && op->attributes.dot.hands_over);
    VERIFY(verifier, !takes_turns || verifier->function->shared_bytes,
           "turns are tilec's to place, after the barriers");
    switch (op->code) {
    case OP_PROGRAM_ID:
        VERIFY(verifier, op->operand_count == is_persistent, "takes the program's number in a persistent kernel alone");
        if (is_persistent)
            require_scalar(verifier, 0, DTYPE_I32);
        break;
    case OP_WORKER:
        VERIFY(verifier, is_persistent && op->results[0]->type == ir_scalar_type(verifier->function, DTYPE_I32),
               "gives an i32, in a persistent kernel");
        break;
    case OP_GRID_SYNC: VERIFY(verifier, role_of(op) < 0, "cannot go with producer warps"); break;
    case OP_BOX_WAIT:
    case OP_DOT_WAIT: VERIFY(verifier, target_has_unit(&verifier->function->target, UNIT_WGMMA), "needs sm=90"); break;
    case OP_SPECIALISE: verify_specialise(verifier); break;
    case OP_PRODUCE: verify_produce(verifier); break;
    case OP_RELEASE: require_turn(verifier, ROLE_CONSUMERS); break;
    case OP_BOX_STORE: verify_box_store(verifier); break;
    case OP_ACQUIRE: {
        require_turn(verifier, ROLE_CONSUMERS);
        Type stage = *op->operands[RING_BUFFER]->type;
        stage.stages = 1;
        VERIFY(verifier, types_agree(&stage, op->results[0]->type), "gives one stage of its ring");
        break;
    }
    default: break;
    }
}
