// Loads and stores through tensor maps.
#include "codegen/control_flow.h"
#include "codegen/demand.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/pairs.h"
#include "codegen/piecewise.h"
#include "codegen/rings.h"
#include "codegen/roles.h"
#include "codegen/slow_copies.h"
#include "codegen/state.h"
#include "compiler/ir/box.h"
#include "compiler/ir/roles.h"

// A map's loads may fetch a whole line into the second-level cache.
enum { ZEROS_ALIGNMENT = 128 };

// A null-based map's dimensions.
enum { AT_COLUMN, AT_ROW, AT_LOW, AT_HIGH };

typedef struct Corner {
    const Op *map;
    int rank;
    LLVMValueRef at[MAX_MAP_RANK];
} Corner;

LLVMValueRef emit_map_address(Emitter *e, int index) {
    LLVMValueRef parameter = LLVMGetParam(e->kernel, (unsigned)(e->function->parameters.count + index));
    return emit_cast(e, LLVMPtrToInt, parameter, e->i64);
}

static int constant_extent(const Op *map, int dimension) {
    return (int)map_extent(map, dimension)->op->attributes.bits;
}

// The last two coordinates say where a null-based map must start for `address` to be at the first two. The launch has
// checked that the stride's bytes fit in 31 bits.
static void spell_address(Emitter *e, Corner *corner, LLVMValueRef address) {
    const Value *stride = map_stride(corner->map, 1);
    int bytes = map_element_bytes(corner->map);
    LLVMValueRef row_bytes = emit_resize(e, *emit_registers(e, stride), e->i32, dtype_is_signed(stride->type->element));
    row_bytes = emit_resize(e, emit_binary_with(e, LLVMMul, row_bytes, bytes), e->i64, false);
    LLVMValueRef rows = emit_binary(e, LLVMMul, emit_resize(e, corner->at[AT_ROW], e->i64, false), row_bytes);
    LLVMValueRef columns = emit_resize(e, emit_binary_with(e, LLVMMul, corner->at[AT_COLUMN], bytes), e->i64, false);
    LLVMValueRef start = emit_binary(e, LLVMSub, address, emit_binary(e, LLVMAdd, rows, columns));
    for (int digit = 0; digit < 2; digit++) {
        LLVMValueRef shifted = emit_binary_with(e, LLVMLShr, start, ADDRESS_UNIT_BITS + digit * ADDRESS_DIGIT_BITS);
        corner->at[AT_LOW + digit] =
            emit_binary_with(e, LLVMAnd, emit_resize(e, shifted, e->i32, false), (int64_t)low_mask(ADDRESS_DIGIT_BITS));
    }
    corner->rank = NULL_BASED_RANK;
}

static Corner emit_corner(Emitter *e, const Op *op) {
    Corner corner = {.map = transfer_map(op), .rank = map_rank(transfer_map(op))};
    for (int i = 0; i < corner.rank; i++)
        corner.at[i] = scalar_operand(e, op, TRANSFER_CORNER + i);
    if (corner.map->attributes.map.is_null_based)
        spell_address(e, &corner, scalar_operand(e, op, TRANSFER_CORNER + corner.rank));
    return corner;
}

static Corner moved(Emitter *e, Corner corner, LLVMValueRef rows, LLVMValueRef columns) {
    int row_dimension = corner.map->attributes.map.row_dimension;
    corner.at[AT_COLUMN] = emit_binary(e, LLVMAdd, corner.at[AT_COLUMN], columns);
    corner.at[row_dimension] = emit_binary(e, LLVMAdd, corner.at[row_dimension], rows);
    return corner;
}

// Older PTX has only the cluster's spelling, for which ptxas calls a routine on a card that has no multicast.
static const char *load_destination(const Emitter *e) {
    enum { PTX_LOADS_INTO_CTA = 86 };
    return target_architecture(&e->function->target)->ptx_version >= PTX_LOADS_INTO_CTA ? "shared::cta"
                                                                                        : "shared::cluster";
}

typedef enum BoxCopy { STORE_BOX, LOAD_BOX, LOAD_BOX_FOR_PAIR } BoxCopy;

// One lane starts the copy. `barrier` is that of a load.
static void emit_bulk_copy(Emitter *e, BoxCopy kind, const Corner *corner, LLVMValueRef buffer, LLVMValueRef barrier) {
    LLVMValueRef arguments[3 + MAX_MAP_RANK] = {emit_map_address(e, corner->map->attributes.map.index), buffer};
    Text tensor = {.job = e->job}, constraints = {.job = e->job};
    text_add(&tensor, "[$0, {");
    text_add(&constraints, barrier ? "l,r,r" : "l,r");
    int count = 2;
    for (int i = 0; i < corner->rank; i++) {
        text_printf(&tensor, "$%d%s", count, i + 1 < corner->rank ? ", " : "}]");
        text_add(&constraints, ",r");
        arguments[count++] = corner->at[i];
    }
    const char *operands = text_string(&tensor), *copy = NULL;
    switch (kind) {
    case STORE_BOX: copy = job_format(e->job, "global.shared::cta.bulk_group %s, [$1]", operands); break;
    case LOAD_BOX:
        copy = job_format(e->job, "%s.global.mbarrier::complete_tx::bytes [$1], %s, [$%d]", load_destination(e),
                          operands, count);
        break;
    case LOAD_BOX_FOR_PAIR:
        copy = job_format(e->job,
                          "shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [$1], %s, [$%d], %d",
                          operands, count, BOTH_OF_A_PAIR);
        break;
    }
    const char *code = job_format(e->job, BY_ONE_LANE("cp.async.bulk.tensor.%dd.%s;"), corner->rank, copy);
    arguments[count] = barrier;
    emit_effect(e, code, text_string(&constraints), arguments, count + (barrier != NULL));
}

// Loads.

// The address of a constant of at least so many zero bytes.
static LLVMValueRef emit_zeros(Emitter *e, int bytes) {
    const char *name = job_format(e->job, "__zeros%d", bytes);
    LLVMValueRef zeros = LLVMGetNamedGlobal(e->module, name);
    if (!zeros) {
        LLVMTypeRef type = LLVMArrayType2(e->i8, (uint64_t)bytes);
        zeros = LLVMAddGlobalInAddressSpace(e->module, type, name, GLOBAL_SPACE);
        LLVMSetInitializer(zeros, LLVMConstNull(type));
        LLVMSetLinkage(zeros, LLVMInternalLinkage);
        LLVMSetAlignment(zeros, ZEROS_ALIGNMENT);
    }
    Position position = emit_leave_loops(e);
    LLVMValueRef address = emit_pure(e, LLVMBuildFreeze(e->builder, LLVMConstPtrToInt(zeros, e->i64), ""));
    emit_return_to(e, position);
    return address;
}

// A box that has only a null-based map's last 16 bytes, which it finds in a constant of zeros.
static Corner emit_blank_corner(Emitter *e, const Op *map) {
    Corner blank = {.map = map};
    blank.at[AT_ROW] = emit_i32(e, constant_extent(map, AT_ROW) - 1);
    blank.at[AT_COLUMN] = emit_i32(e, constant_extent(map, AT_COLUMN) - MAP_ALIGNMENT / map_element_bytes(map));
    spell_address(e, &blank, emit_zeros(e, MAP_ALIGNMENT));
    return blank;
}

// Loading a box that starts outside a map faults where the map's base is no address.
static void blank_if_outside(Emitter *e, Corner *corner, const Corner *blank) {
    LLVMValueRef is_outside = LLVMConstNull(e->i1);
    for (int i = AT_COLUMN; i <= AT_ROW; i++) {
        LLVMValueRef is_past = emit_compare(e, LLVMIntUGE, corner->at[i], emit_i32(e, constant_extent(corner->map, i)));
        is_outside = emit_binary(e, LLVMOr, is_outside, is_past);
    }
    for (int i = 0; i < corner->rank; i++)
        corner->at[i] = emit_select(e, is_outside, blank->at[i], corner->at[i]);
}

// The rest of each strip is one plain copy of zeros. Each strip has zeros of its own, since all programs would
// otherwise queue up for the same few lines.
static void fill_below_box(Emitter *e, const Op *map, Stage stage, int bytes) {
    int rows = map->attributes.map.rows, row_bytes = map->attributes.map.swizzle_bytes, strip_bytes = rows * row_bytes;
    LLVMValueRef extent = emit_resize(e, *emit_registers(e, map_row_extent(map)), e->i32, false);
    LLVMBasicBlockRef after = emit_begin_when(e, emit_compare(e, LLVMIntULT, extent, emit_i32(e, rows)));
    LLVMValueRef filled = emit_binary_with(e, LLVMMul, extent, row_bytes);
    LLVMValueRef arguments[] = {emit_binary(e, LLVMAdd, stage.buffer, filled), emit_zeros(e, bytes),
                                emit_binary(e, LLVMSub, emit_i32(e, strip_bytes), filled), stage.barriers};
    for (int at = 0; at < bytes; at += strip_bytes)
        emit_effect(
            e,
            job_format(e->job,
                       BY_ONE_LANE("cp.async.bulk.%s.global.mbarrier::complete_tx::bytes [$0+%d], [$1+%d], $2, [$3];"),
                       load_destination(e), at, at),
            "r,l,r,r", arguments, COUNT_OF(arguments));
    emit_end_when(e, after);
}

static LLVMValueRef emit_not(Emitter *e, LLVMValueRef condition) {
    return emit_binary_with(e, LLVMXor, condition, 1);
}

// A stage is a row of strips, each as wide as the swizzle.
static void load_strips(Emitter *e, BoxCopy kind, Stage stage, const Corner *corner, int bytes) {
    const Op *map = corner->map;
    Corner blank = map->attributes.map.is_null_based ? emit_blank_corner(e, map) : (Corner){0};
    int strip_bytes = map->attributes.map.rows * map->attributes.map.swizzle_bytes;
    for (int strip = 0; strip < bytes / strip_bytes; strip++) {
        Corner own = moved(e, *corner, emit_i32(e, 0), emit_i32(e, (int64_t)strip * map_box_columns(map)));
        if (blank.map)
            blank_if_outside(e, &own, &blank);
        emit_bulk_copy(e, kind, &own, emit_binary_with(e, LLVMAdd, stage.buffer, (int64_t)strip * strip_bytes),
                       stage.barriers);
    }
}

static void load_strips_when(Emitter *e, LLVMValueRef condition, BoxCopy kind, Stage stage, const Corner *corner,
                             int bytes) {
    LLVMBasicBlockRef after = emit_begin_when(e, condition);
    load_strips(e, kind, stage, corner, bytes);
    emit_end_when(e, after);
}

static void load_box(Emitter *e, const Op *op, Stage stage, const Corner *corner) {
    int bytes = type_tile_bytes(op->operands[RING_BUFFER]->type);
    emit_effect(e, job_format(e->job, BY_ONE_LANE("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], %d;"), bytes),
                "r", &stage.barriers, 1);
    if (is_paired_load(op)) {
        LLVMValueRef is_common = scalar_operand(e, op, transfer_corner_end(op) + PAIR_IS_COMMON);
        load_strips_when(e, emit_not(e, is_common), LOAD_BOX, stage, corner, bytes);
        load_strips_when(e, emit_binary(e, LLVMAnd, is_common, emit_leads_pair(e)), LOAD_BOX_FOR_PAIR, stage, corner,
                         bytes);
    } else {
        load_strips(e, LOAD_BOX, stage, corner, bytes);
    }
    if (corner->map->attributes.map.is_fitted)
        fill_below_box(e, corner->map, stage, bytes);
}

// Null if the tile is always a box.
static LLVMValueRef emit_is_box(Emitter *e, const Op *op) {
    LLVMValueRef holds = transfer_slow_way(op) ? *emit_registers(e, transfer_slow_way(op)[SLOW_HOLDS]) : NULL;
    return holds == LLVMConstAllOnes(e->i1) ? NULL : holds;
}

static void fill_stage(Emitter *e, const Op *op, Stage stage, const Corner *corner, LLVMValueRef is_box) {
    if (!is_box) {
        load_box(e, op, stage, corner);
        return;
    }
    LLVMBasicBlockRef after = emit_begin_when(e, is_box);
    load_box(e, op, stage, corner);
    emit_end_when(e, after);
    after = emit_begin_when(e, emit_not(e, is_box));
    LLVMValueRef zero = emit_i32(e, 0);
    emit_slow_box(e, op, stage.buffer, type_tile_bytes(op->operands[RING_BUFFER]->type), zero, zero);
    emit_effect(e, "cp.async.wait_all;\n\tfence.proxy.async.shared::cta;\n\tbar.warp.sync -1;", "", NULL, 0);
    emit_effect(e, BY_ONE_LANE("mbarrier.arrive.shared::cta.b64 _, [$0];"), "r", &stage.barriers, 1);
    emit_end_when(e, after);
}

static void produce_by_one_warp(Emitter *e, const Op *op) {
    Stage stage = emit_stage_of(e, op);
    Corner corner = emit_corner(e, op);
    LLVMValueRef is_box = emit_is_box(e, op);
    LLVMValueRef has_partner =
        is_paired_load(op) ? scalar_operand(e, op, transfer_corner_end(op) + PAIR_HAS_PARTNER) : NULL;
    if (has_partner)
        emit_wait_for_partner(e, stage, has_partner);
    else
        emit_wait_until_empty(e, stage);
    fill_stage(e, op, stage, &corner, is_box);
    if (has_partner)
        emit_signal_partner(e, stage, has_partner);
}

// A role's warps share its rings out, from the last warp down, since the first ones make the smallest copies.
void emit_produce(Emitter *e, const Op *op) {
    const Op *specialise = ir_specialise(e->function);
    int warp = -1;
    for (int i = 0; specialise->operands[i] != op->operands[RING_BUFFER]; i++)
        warp--;
    LLVMBasicBlockRef after =
        e->warp_bits ? emit_begin_when(e, emit_is_warp(e, warp & (int)low_mask(e->warp_bits))) : NULL;
    produce_by_one_warp(e, op);
    if (after)
        emit_end_when(e, after);
}

// Stores.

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
static void store_piece(Emitter *e, const Op *op, const Corner *corner, LLVMValueRef buffer, LLVMValueRef row,
                        LLVMValueRef column) {
    const Op *map = corner->map;
    emit_effect(e, "fence.proxy.async.shared::cta;\n\tbar.warp.sync -1;", "", NULL, 0);
    LLVMValueRef is_box = emit_is_box(e, op);
    LLVMBasicBlockRef after = NULL;
    if (is_box) {
        after = emit_begin_when(e, emit_not(e, is_box));
        emit_slow_box(e, op, buffer, map->attributes.map.rows * map->attributes.map.swizzle_bytes, row, column);
        // A later box may go to the same place.
        emit_effect(e, "fence.proxy.async.global;", "", NULL, 0);
        emit_end_when(e, after);
        after = emit_begin_when(e, is_box);
    }
    Corner own = moved(e, *corner, row, column);
    emit_bulk_copy(e, STORE_BOX, &own, buffer, NULL);
    if (after)
        emit_end_when(e, after);
    emit_effect(e, "cp.async.bulk.commit_group;", "", NULL, 0);
}

static bool has_ordinary_accesses(const Emitter *e) {
    const bool *has = e->state->has_op;
    return has[OP_LOAD] || has[OP_STORE] || has[OP_ATOMIC] || has[OP_ASYNC_COPY];
}

void emit_box_store(Emitter *e, const Op *op) {
    const Op *map = transfer_map(op);
    const Type *staging = op->operands[RING_BUFFER]->type, *tile = op->operands[STORED_TILE]->type;
    int column_axis = op->attributes.column_axis;
    uint32_t all_rows = shape_axis_mask(&tile->shape, 1 - column_axis),
             all_columns = shape_axis_mask(&tile->shape, column_axis);
    uint32_t rows = scatter_bits((uint32_t)map->attributes.map.rows - 1, all_rows);
    uint32_t columns = scatter_bits((uint32_t)map_box_columns(map) - 1, all_columns);
    Layout piece = piece_layout(tile, staging, rows, columns);
    uint32_t tile_registers = layout_register_mask(&tile->layout), piece_registers = layout_register_mask(&piece);

    // Another parameter may name the same memory, as a residual that is added in place does.
    if (has_ordinary_accesses(e))
        emit_effect(e, "fence.proxy.async.global;", "", NULL, 0);
    LLVMValueRef buffer = scalar_operand(e, op, RING_BUFFER);
    Corner corner = emit_corner(e, op);
    LLVMValueRef own_row = add_for_warp(e, emit_i32(e, 0), &tile->layout, all_rows, 1);
    LLVMValueRef own_column = add_for_warp(e, emit_i32(e, 0), &tile->layout, all_columns, 1);
    LLVMValueRef own_buffer = add_for_warp(e, buffer, &piece, UINT32_MAX, map_element_bytes(map));
    uint32_t *sources = NEW_ARRAY(e->job, uint32_t, layout_registers(&piece));
    LLVMValueRef *elements = NEW_ARRAY(e->job, LLVMValueRef, layout_registers(&piece));
    uint32_t first = 0, pieces = tile_registers & ~(rows | columns);
    int number = 0;
    do {
        for (int r = 0; r < layout_registers(&piece); r++) {
            uint32_t within = scatter_bits((uint32_t)r, piece_registers);
            uint32_t flat = scatter_bits(within >> count_bits(columns), rows) | scatter_bits(within, columns);
            sources[r] = gather_bits(first | flat, tile_registers);
        }
        const LLVMValueRef *registers = emit_piece(e, op, sources, layout_registers(&piece));
        for (int r = 0; r < layout_registers(&piece); r++)
            elements[r] = registers[sources[r]];
        int offset = number++ % staging->stages * type_tile_bytes(staging);
        emit_effect(e,
                    job_format(e->job, "cp.async.bulk.wait_group.read %d;\n\tbar.warp.sync -1;", staging->stages - 1),
                    "", NULL, 0);
        emit_tile_store(e, emit_binary_with(e, LLVMAdd, buffer, offset), &staging->layout, &piece, tile->element,
                        elements);
        LLVMValueRef column = emit_binary_with(e, LLVMAdd, own_column, gather_bits(first, all_columns));
        LLVMValueRef row = emit_binary_with(e, LLVMAdd, own_row, gather_bits(first, all_rows));
        store_piece(e, op, &corner, emit_binary_with(e, LLVMAdd, own_buffer, offset), row, column);
    } while ((first = next_within(first, pieces)));
}

void emit_box_wait(Emitter *e, const Op *op) {
    emit_effect(e, op->attributes.until_written ? "cp.async.bulk.wait_group 0;" : "cp.async.bulk.wait_group.read 0;",
                "", NULL, 0);
}
