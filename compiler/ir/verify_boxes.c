// The rules for boxes, tensor maps, and the transfers that go through them.
#include "compiler/ir/box.h"
#include "compiler/ir/formula.h"
#include "compiler/ir/verifier.h"

static bool is_integer_scalar(const Value *value) {
    return type_is_scalar(value->type) && dtype_is_integer(value->type->element) && !value->type->is_token;
}

static bool is_pointer_scalar(const Value *value) {
    return type_is_scalar(value->type) && dtype_is_pointer(value->type->element);
}

static bool is_power_of_two_within(int64_t value, int least, int most) {
    return value >= least && value <= most && is_power_of_two((uint64_t)value);
}

static void verify_box(const Verifier *verifier) {
    const Op *op = verifier->op;
    int for_axes = op->operand_count - BOX_FIRST_AXIS;
    VERIFY(verifier, for_axes > 0 && for_axes % OPERANDS_AN_AXIS == 0 && for_axes / OPERANDS_AN_AXIS <= MAX_MAP_RANK,
           "takes %d operands, and %d for each of up to %d axes", BOX_FIRST_AXIS, OPERANDS_AN_AXIS, MAX_MAP_RANK);
    verifier_require_scalar(verifier, BOX_HOLDS, DTYPE_I1);
    verifier_require_scalar(verifier, BOX_REMAINDER, DTYPE_I64);
    VERIFY(verifier, is_pointer_scalar(op->operands[BOX_BASE]), "its base must be one pointer");
    for (int i = BOX_FIRST_AXIS; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        DType element = operand->type->element;
        VERIFY(verifier, type_is_scalar(operand->type) && (element == DTYPE_I32 || element == DTYPE_I64),
               "operand %d must be a scalar i32 or i64", i);
        bool is_length = (i - BOX_FIRST_AXIS) % OPERANDS_AN_AXIS == AXIS_LENGTH;
        VERIFY(verifier,
               !is_length || (ir_made_by(operand, OP_CONSTANT) &&
                              is_power_of_two_within((int64_t)operand->op->attributes.bits, 1, 1 << MAX_TILE_BITS)),
               "operand %d is a length, and must be a constant power of two", i);
    }
}

static void verify_boxed_access(const Verifier *verifier) {
    const Op *op = verifier->op;
    VERIFY(verifier, ir_made_by(op->operands[ACCESS_BOX], OP_BOX), "operand %d must come from `box`", ACCESS_BOX);
    Box box = box_of(op);
    const Type *pointers = op->operands[ACCESS_POINTERS]->type;
    int bits = 0;
    for (int axis = 0; axis < box.rank; axis++)
        bits += lowest_bit((uint64_t)box.axes[axis].length);
    VERIFY(verifier, box.base->type->element == pointers->element && bits == shape_bits(&pointers->shape),
           "its box must have as many elements as its tile, and of the same type");
}

static void verify_tensor_map(const Verifier *verifier) {
    const Op *op = verifier->op;
    bool is_null_based = op->attributes.map.is_null_based;
    const Target *target = &verifier->function->target;
    VERIFY(verifier, target_has(target, is_null_based ? FEATURE_NULL_BASED_MAPS : FEATURE_TMA),
           "%s has no tensor maps of this kind", target_name(target));
    VERIFY(verifier, !is_null_based || !op->attributes.map.is_fitted, "a null-based map cannot be fitted");
    int rank = map_rank(op);
    VERIFY(verifier, op->operand_count % 2 && rank >= 2 && rank <= (is_null_based ? 2 : MAX_MAP_RANK),
           "takes a base, a remainder, 2 to %d extents, and one stride fewer", is_null_based ? 2 : MAX_MAP_RANK);
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        VERIFY(verifier, i == MAP_BASE ? is_pointer_scalar(operand) : is_integer_scalar(operand),
               "operand %d must be one %s", i, i == MAP_BASE ? "pointer" : "integer");
        VERIFY(verifier, is_host_value(operand), "operand %d must follow from the parameters by plain arithmetic", i);
    }
    VERIFY(verifier, op->results[0]->type == ir_scalar_type(verifier->function, DTYPE_U64), "gives a u64");
    VERIFY(verifier,
           is_power_of_two_within(op->attributes.map.swizzle_bytes, 16, 128) &&
               is_power_of_two_within(op->attributes.map.rows, MIN_BOX_ROWS, MAX_BOX_ROWS),
           "its swizzle must be 16, 32, 64 or 128, and its rows a power of two from %d to %d", MIN_BOX_ROWS,
           MAX_BOX_ROWS);
    VERIFY(verifier, op->attributes.map.row_dimension > 0 && op->attributes.map.row_dimension < rank,
           "`row_dimension` must be from 1 to %d", rank - 1);
    for (int dimension = 0; is_null_based && dimension < rank; dimension++) {
        const Op *extent = ir_made_by(map_extent(op, dimension), OP_CONSTANT);
        VERIFY(verifier, extent && extent->attributes.bits - 1 < MAX_MAP_EXTENT,
               "a null-based map's extents must be positive constants");
    }
}

static void verify_slow_way(const Verifier *verifier, const Type *tile) {
    Value *const *slow = transfer_slow_way(verifier->op);
    if (!slow)
        return;
    verifier_require_scalar(verifier, transfer_slow_start(verifier->op) + SLOW_HOLDS, DTYPE_I1);
    const Type *pointers = slow[SLOW_POINTERS]->type, *mask = slow[SLOW_MASK]->type;
    VERIFY(verifier,
           pointers->element == dtype_pointer_to(tile->element) && shape_equal(&pointers->shape, &tile->shape) &&
               mask->element == DTYPE_I1 && shape_equal(&mask->shape, &tile->shape),
           "its last two operands must be the tile's pointers and its mask");
}

// Returns the map.
static const Op *verify_transfer(const Verifier *verifier, int tile_operand) {
    const Op *op = verifier->op;
    VERIFY(verifier, op->operand_count > TRANSFER_MAP && ir_made_by(op->operands[TRANSFER_MAP], OP_TENSOR_MAP),
           "operand %d must come from `tensor_map`", TRANSFER_MAP);
    const Op *map = transfer_map(op);
    const Type *tile = op->operands[tile_operand]->type;
    int end = transfer_slow_start(op);
    VERIFY(verifier, op->operand_count == end || op->operand_count == end + SLOW_OPERANDS,
           "takes %d operands with this map, or %d if its tile may be no box", end, end + SLOW_OPERANDS);
    VERIFY(verifier, tile->shape.rank == 2 && transfer_column_axis(op) < 2, "moves a tile with two axes");
    VERIFY(verifier, map_element_bytes(map) == dtype_bytes(tile->element), "its map's elements have another size");
    for (int i = TRANSFER_CORNER; i < transfer_corner_end(op); i++)
        verifier_require_scalar(verifier, i,
                                i < TRANSFER_CORNER + map_rank(map) ? DTYPE_I32 : dtype_pointer_to(tile->element));
    for (int i = transfer_corner_end(op); i < end; i++)
        verifier_require_scalar(verifier, i, DTYPE_I1);
    VERIFY(verifier, !map->attributes.map.is_fitted || op->code == OP_PRODUCE, "a fitted map is only for loads");
    verify_slow_way(verifier, tile);
    return map;
}

static void verify_produce(const Verifier *verifier) {
    const Op *map = verify_transfer(verifier, RING_BUFFER);
    const Type *ring = verifier->op->operands[RING_BUFFER]->type;
    const SharedEncoding *shared = &ring->encoding.shared;
    VERIFY(verifier,
           encoding_suits_hardware(&ring->encoding) && shared->swizzle_bytes == map->attributes.map.swizzle_bytes &&
               map_box_columns(map) <= shape_extent(&ring->shape, shared->contiguous_axis) &&
               map->attributes.map.rows == shape_extent(&ring->shape, 1 - shared->contiguous_axis),
           "its map's swizzle and rows must be those of one strip of the ring");
    VERIFY(verifier, !is_paired_load(verifier->op) || verifier->function->is_paired,
           "is paired, but the kernel's workers are not");
}

static void verify_box_store(const Verifier *verifier) {
    const Op *op = verifier->op, *map = verify_transfer(verifier, STORED_TILE);
    BoxPieces pieces =
        box_store_pieces(verifier->function, op->operands[STORED_TILE]->type, op->attributes.column_axis);
    VERIFY(verifier, pieces.staging, "no warp holds a whole box of the tile in this layout");
    Type staging = *op->operands[RING_BUFFER]->type;
    staging.stages = staging.stages == 1 ? pieces.staging->stages : staging.stages; // one piece at a time always does
    VERIFY(verifier,
           types_agree(pieces.staging, &staging) && pieces.rows == map->attributes.map.rows &&
               pieces.row_bytes == map->attributes.map.swizzle_bytes,
           "this layout needs %s, and a tensor map with swizzle_bytes=%d rows=%d",
           verifier_type_name(verifier, pieces.staging), pieces.row_bytes, pieces.rows);
}

void verify_boxes(const Verifier *verifier) {
    const Target *target = &verifier->function->target;
    switch (verifier->op->code) {
    case OP_BOX: verify_box(verifier); break;
    case OP_TENSOR_MAP: verify_tensor_map(verifier); break;
    case OP_PRODUCE: verify_produce(verifier); break;
    case OP_BOX_STORE: verify_box_store(verifier); break;
    case OP_BOX_WAIT: VERIFY(verifier, target_has(target, FEATURE_TMA), "%s has no TMA", target_name(target)); break;
    default:
        if (access_has_box(verifier->op))
            verify_boxed_access(verifier);
    }
}
