// Copies through tensor maps, and the rings that they fill.
// Each stage of a ring has two barriers: `full` counts the bytes that arrive, `empty` the warps that are done.
#include "codegen/slow_copies.h"
#include "compiler/passes/memory/shared_memory.h"

// A map's loads may fetch a whole line into the second-level cache.
enum { ZEROS_ALIGNMENT = 128 };

#define BY_ONE_LANE(instruction) "{\n\t.reg .pred one;\n\telect.sync _|one, -1;\n\t@one " instruction "\n\t}"

static const char WAIT_FOR_PARITY[] = "{\n\t.reg .pred done;\n\twait:\n\t"
                                      "mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;\n\t"
                                      "@!done bra wait;\n\t}";

typedef struct Turn {
    LLVMValueRef buffer, barriers; // of its stage
    LLVMValueRef parity;           // of its round
} Turn;

static Turn emit_turn(Emitter *e, const Op *op) {
    const Op *roles = e->function->body.last;
    const Value *ring = op->operands[RING_BUFFER];
    int earlier_stages = 0;
    for (int i = 0; roles->operands[i] != ring; i++)
        earlier_stages += roles->operands[i]->type->stages;
    LLVMValueRef turn = scalar_operand(e, op, RING_TURN), stages = emit_i32(e, ring->type->stages);
    LLVMValueRef is_odd = emit_compare(e, LLVMIntSGE, turn, stages);
    LLVMValueRef stage = emit_select(e, is_odd, emit_binary(e, LLVMSub, turn, stages), turn);
    LLVMValueRef barriers = emit_binary_with(e, LLVMMul, stage, STAGE_BARRIER_BYTES);
    barriers = emit_binary(e, LLVMAdd, emit_shared_base(e, roles), barriers);
    LLVMValueRef offset = emit_binary_with(e, LLVMMul, stage, type_tile_bytes(ring->type));
    return (Turn){emit_binary(e, LLVMAdd, scalar_operand(e, op, RING_BUFFER), offset),
                  emit_binary_with(e, LLVMAdd, barriers, (int64_t)earlier_stages * STAGE_BARRIER_BYTES),
                  emit_cast(e, LLVMZExt, is_odd, e->i32)};
}

// The launch has checked that it fits in 31 bits.
static LLVMValueRef emit_row_bytes(Emitter *e, const TensorMap *map) {
    LLVMValueRef product = emit_i32(e, map->row_bytes.constant);
    for (int i = 0; i < map->row_bytes.count; i++) {
        const Value *parameter = e->function->body.arguments.items[map->row_bytes.parameters[i]];
        LLVMValueRef factor =
            emit_resize(e, *emit_registers(e, parameter), e->i32, dtype_is_signed(parameter->type->element));
        product = emit_binary(e, LLVMMul, factor, product);
    }
    return product;
}

// The map, then a corner's four coordinates.
enum { AT_MAP, AT_COLUMN, AT_ROW, AT_LOW, AT_HIGH, AT_COUNT };

// The i64 count of bytes that a row and a column, which are unsigned, come to.
static LLVMValueRef emit_map_offset(Emitter *e, const TensorMap *map, LLVMValueRef row, LLVMValueRef column) {
    LLVMValueRef rows = emit_binary(e, LLVMMul, emit_resize(e, row, e->i64, false),
                                    emit_resize(e, emit_row_bytes(e, map), e->i64, false));
    LLVMValueRef columns = emit_binary_with(e, LLVMMul, column, map->element_bytes);
    return emit_binary(e, LLVMAdd, rows, emit_resize(e, columns, e->i64, false));
}

// The last two coordinates say where the map must start for `address` to be at the first two.
static void emit_map_start(Emitter *e, const TensorMap *map, LLVMValueRef address, LLVMValueRef *at) {
    LLVMValueRef start = emit_binary(e, LLVMSub, address, emit_map_offset(e, map, at[AT_ROW], at[AT_COLUMN]));
    for (int digit = 0; digit < 2; digit++) {
        LLVMValueRef shifted = emit_binary_with(e, LLVMLShr, start, ADDRESS_UNIT_BITS + digit * ADDRESS_DIGIT_BITS);
        at[AT_LOW + digit] =
            emit_binary_with(e, LLVMAnd, emit_resize(e, shifted, e->i32, false), (int64_t)low_mask(ADDRESS_DIGIT_BITS));
    }
}

static void emit_corner(Emitter *e, const Op *op, LLVMValueRef *at) {
    LLVMValueRef parameter = LLVMGetParam(e->kernel, (unsigned)(e->function->parameters.count + op->attributes.map));
    at[AT_MAP] = emit_cast(e, LLVMPtrToInt, parameter, e->i64);
    at[AT_ROW] = scalar_operand(e, op, RING_CORNER + 1);
    at[AT_COLUMN] = scalar_operand(e, op, RING_CORNER + 2);
    emit_map_start(e, &e->function->plan.tensor_maps[op->attributes.map], scalar_operand(e, op, RING_CORNER), at);
}

static LLVMValueRef is_past(Emitter *e, LLVMValueRef coordinate, int extent) {
    return emit_compare(e, LLVMIntUGE, coordinate, emit_i32(e, extent));
}

// A box that has only the map's last 16 bytes, which it finds in a constant of zeros.
static void emit_blank_corner(Emitter *e, const TensorMap *map, LLVMValueRef *at) {
    enum { UNIT = 1 << ADDRESS_UNIT_BITS };
    LLVMValueRef zeros = LLVMGetNamedGlobal(e->module, "__zeros");
    if (!zeros) {
        LLVMTypeRef type = LLVMArrayType2(e->i8, UNIT);
        zeros = LLVMAddGlobalInAddressSpace(e->module, type, "__zeros", GLOBAL_SPACE);
        LLVMSetInitializer(zeros, LLVMConstNull(type));
        LLVMSetLinkage(zeros, LLVMInternalLinkage);
        LLVMSetAlignment(zeros, ZEROS_ALIGNMENT);
    }
    Position position = emit_leave_loops(e);
    at[AT_ROW] = emit_i32(e, map->rows - 1);
    at[AT_COLUMN] = emit_i32(e, map->columns - UNIT / map->element_bytes);
    emit_map_start(e, map, emit_pure(e, LLVMBuildFreeze(e->builder, LLVMConstPtrToInt(zeros, e->i64), "")), at);
    emit_return_to(e, position);
}

// Loading a box that starts outside a map faults where the map's base is no address, so such a strip is loaded
// from the blank corner.
static void load_strips(Emitter *e, const Op *op, Turn turn, const LLVMValueRef *corner) {
    const TensorMap *map = &e->function->plan.tensor_maps[op->attributes.map];
    LLVMValueRef blank[AT_COUNT];
    emit_blank_corner(e, map, blank);
    int bytes = type_tile_bytes(op->operands[RING_BUFFER]->type), strip_bytes = map->box_rows * map->swizzle_bytes;
    emit_effect(e, job_format(e->job, BY_ONE_LANE("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], %d;"), bytes),
                "r", &turn.barriers, 1);
    for (int strip = 0; strip < bytes / strip_bytes; strip++) {
        LLVMValueRef at[AT_COUNT + 2] = {corner[AT_MAP], NULL, corner[AT_ROW], corner[AT_LOW], corner[AT_HIGH]};
        at[AT_COLUMN] = emit_binary_with(e, LLVMAdd, corner[AT_COLUMN], (int64_t)strip * map->box_columns);
        LLVMValueRef is_outside = is_past(e, at[AT_ROW], map->rows);
        is_outside = emit_binary(e, LLVMOr, is_outside, is_past(e, at[AT_COLUMN], map->columns));
        for (int i = AT_COLUMN; i < AT_COUNT; i++)
            at[i] = emit_select(e, is_outside, blank[i], at[i]);
        at[AT_COUNT] = emit_binary_with(e, LLVMAdd, turn.buffer, (int64_t)strip * strip_bytes);
        at[AT_COUNT + 1] = turn.barriers;
        emit_effect(e,
                    BY_ONE_LANE("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
                                "[$5], [$0, {$1, $2, $3, $4}], [$6];"),
                    "l,r,r,r,r,r,r", at, COUNT_OF(at));
    }
}

static LLVMValueRef emit_not(Emitter *e, LLVMValueRef condition) {
    return emit_binary_with(e, LLVMXor, condition, 1);
}

// Parity 1 passes on a barrier that has never been used: the first round finds all stages empty.
void emit_produce(Emitter *e, const Op *op) {
    Turn turn = emit_turn(e, op);
    LLVMValueRef corner[AT_COUNT], is_box = emit_is_box(e, op);
    emit_corner(e, op, corner);
    LLVMValueRef empty[] = {emit_binary_with(e, LLVMAdd, turn.barriers, EMPTY_BARRIER_OFFSET), NULL};
    empty[1] = emit_binary_with(e, LLVMXor, turn.parity, 1);
    emit_effect(e, WAIT_FOR_PARITY, "r,r", empty, 2);
    if (!is_box) {
        load_strips(e, op, turn, corner);
        return;
    }
    LLVMBasicBlockRef after = emit_begin_when(e, is_box);
    load_strips(e, op, turn, corner);
    emit_end_when(e, after);
    after = emit_begin_when(e, emit_not(e, is_box));
    LLVMValueRef zero = emit_i32(e, 0);
    emit_slow_box(e, op, turn.buffer, type_tile_bytes(op->operands[RING_BUFFER]->type), zero, zero);
    emit_effect(e, "cp.async.wait_all;\n\tfence.proxy.async.shared::cta;\n\tbar.warp.sync -1;", "", NULL, 0);
    emit_effect(e, BY_ONE_LANE("mbarrier.arrive.shared::cta.b64 _, [$0];"), "r", &turn.barriers, 1);
    emit_end_when(e, after);
}

void emit_acquire(Emitter *e, const Op *op) {
    Turn turn = emit_turn(e, op);
    emit_effect(e, WAIT_FOR_PARITY, "r,r", (LLVMValueRef[]){turn.barriers, turn.parity}, 2);
    *emit_define(e, op->results[0]) = turn.buffer;
}

// One lane speaks for its warp, once all have read what they need.
void emit_release(Emitter *e, const Op *op) {
    LLVMValueRef is_held = emit_compare(e, LLVMIntSGE, scalar_operand(e, op, RING_TURN), emit_i32(e, 0));
    LLVMValueRef arguments[] = {emit_binary_with(e, LLVMAdd, emit_turn(e, op).barriers, EMPTY_BARRIER_OFFSET), NULL};
    arguments[1] = emit_binary(e, LLVMAnd, emit_thread_is_first(e, WARP_SIZE - 1), is_held);
    emit_effect(e, "bar.warp.sync -1;\n\t@$1 mbarrier.arrive.shared::cta.b64 _, [$0];", "r,b", arguments, 2);
}

// The layout of one piece of each warp, as a tile of the staging buffer's shape.
static Layout piece_layout(const Type *tile, const Type *staging, uint32_t rows, uint32_t columns) {
    const uint32_t *threads = layout_thread_columns(&tile->layout);
    uint32_t moved[MAX_THREAD_BITS];
    for (int lane = 0; lane < LANE_BITS; lane++)
        moved[lane] = gather_bits(threads[lane], rows) << count_bits(columns) | gather_bits(threads[lane], columns);
    for (int warp = 0; warp < tile->layout.warp_bits; warp++)
        moved[LANE_BITS + warp] = 1U << (count_bits(rows | columns) + warp);
    return layout_distribute(shape_bits(&staging->shape), moved, tile->layout.warp_bits);
}

// `start` plus a linear function of the warp's number.
static LLVMValueRef add_for_warp(Emitter *e, LLVMValueRef start, const Layout *layout, uint32_t index_bits, int scale) {
    uint32_t columns[MAX_THREAD_BITS] = {0};
    for (int bit = LANE_BITS; bit < LANE_BITS + layout->warp_bits; bit++)
        columns[bit] = gather_bits(layout_thread_columns(layout)[bit], index_bits) * (uint32_t)scale;
    return emit_binary(e, LLVMAdd, start, emit_warp_function(e, columns));
}

// The piece that the warp has just staged at `buffer`, from this row and column of the tile.
static void store_piece(Emitter *e, const Op *op, const LLVMValueRef *corner, LLVMValueRef buffer, LLVMValueRef row,
                        LLVMValueRef column) {
    const TensorMap *map = &e->function->plan.tensor_maps[op->attributes.box.map];
    emit_effect(e, "fence.proxy.async.shared::cta;\n\tbar.warp.sync -1;", "", NULL, 0);
    LLVMValueRef is_box = emit_is_box(e, op);
    LLVMBasicBlockRef after = NULL;
    if (is_box) {
        after = emit_begin_when(e, emit_not(e, is_box));
        emit_slow_box(e, op, buffer, map->box_rows * map->swizzle_bytes, row, column);
        // A later box may go to the same place.
        emit_effect(e, "fence.proxy.async.global;", "", NULL, 0);
        emit_end_when(e, after);
        after = emit_begin_when(e, is_box);
    }
    LLVMValueRef arguments[] = {corner[AT_MAP], NULL, NULL, corner[AT_LOW], corner[AT_HIGH], buffer};
    arguments[AT_COLUMN] = emit_binary(e, LLVMAdd, corner[AT_COLUMN], column);
    arguments[AT_ROW] = emit_binary(e, LLVMAdd, corner[AT_ROW], row);
    emit_effect(e, BY_ONE_LANE("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [$0, {$1, $2, $3, $4}], [$5];"),
                "l,r,r,r,r,r", arguments, COUNT_OF(arguments));
    if (after)
        emit_end_when(e, after);
    emit_effect(e, "cp.async.bulk.commit_group;", "", NULL, 0);
}

static bool has_ordinary_accesses(const Function *function) {
    return ir_has_op(function, OP_LOAD) || ir_has_op(function, OP_STORE) || ir_has_op(function, OP_ATOMIC) ||
           ir_has_op(function, OP_ASYNC_COPY);
}

void emit_box_store(Emitter *e, const Op *op) {
    const TensorMap *map = &e->function->plan.tensor_maps[op->attributes.box.map];
    const Type *staging = op->operands[RING_BUFFER]->type, *tile = op->operands[BOX_TILE]->type;
    int column_axis = op->attributes.box.column_axis;
    uint32_t all_rows = shape_axis_mask(&tile->shape, 1 - column_axis),
             all_columns = shape_axis_mask(&tile->shape, column_axis);
    uint32_t rows = scatter_bits((uint32_t)map->box_rows - 1, all_rows);
    uint32_t columns = scatter_bits((uint32_t)map->box_columns - 1, all_columns);
    Layout piece = piece_layout(tile, staging, rows, columns);
    uint32_t tile_registers = layout_register_mask(&tile->layout), piece_registers = layout_register_mask(&piece);

    // Another parameter may name the same memory, as a residual that is added in place does.
    if (has_ordinary_accesses(e->function))
        emit_effect(e, "fence.proxy.async.global;", "", NULL, 0);
    LLVMValueRef corner[AT_COUNT], buffer = scalar_operand(e, op, RING_BUFFER);
    emit_corner(e, op, corner);
    LLVMValueRef own_row = add_for_warp(e, emit_i32(e, 0), &tile->layout, all_rows, 1);
    LLVMValueRef own_column = add_for_warp(e, emit_i32(e, 0), &tile->layout, all_columns, 1);
    LLVMValueRef own_buffer = add_for_warp(e, buffer, &piece, UINT32_MAX, map->element_bytes);
    const LLVMValueRef *registers = emit_registers(e, op->operands[BOX_TILE]);
    LLVMValueRef *elements = NEW_ARRAY(e->job, LLVMValueRef, layout_registers(&piece));
    uint32_t first = 0, pieces = tile_registers & ~(rows | columns);
    int number = 0;
    do {
        for (int r = 0; r < layout_registers(&piece); r++) {
            uint32_t within = scatter_bits((uint32_t)r, piece_registers);
            uint32_t flat = scatter_bits(within >> count_bits(columns), rows) | scatter_bits(within, columns);
            elements[r] = registers[gather_bits(first | flat, tile_registers)];
        }
        int offset = number++ % staging->stages * type_tile_bytes(staging);
        emit_effect(e,
                    job_format(e->job, "cp.async.bulk.wait_group.read %d;\n\tbar.warp.sync -1;", staging->stages - 1),
                    "", NULL, 0);
        emit_tile_store(e, emit_binary_with(e, LLVMAdd, buffer, offset), &staging->layout, &piece, tile->element,
                        elements);
        store_piece(e, op, corner, emit_binary_with(e, LLVMAdd, own_buffer, offset),
                    emit_binary_with(e, LLVMAdd, own_row, gather_bits(first, all_rows)),
                    emit_binary_with(e, LLVMAdd, own_column, gather_bits(first, all_columns)));
    } while ((first = next_within(first, pieces)));
}

void emit_box_wait(Emitter *e, const Op *op) {
    emit_effect(e, op->attributes.until_written ? "cp.async.bulk.wait_group 0;" : "cp.async.bulk.wait_group.read 0;",
                "", NULL, 0);
}
