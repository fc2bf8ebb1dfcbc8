// There are two kinds of map. A *true* one describes the box's tensor, and serves wherever the host can work out its
// base, extents and strides. The box's offsets are then the corner, and the hardware clips at every edge.
//
// A *null-based* one serves where the base or a bound is computed in the kernel; only the row stride must be the
// host's. It is one tile long, and the tile is placed to overhang its end by as much as is masked. With 64 rows of
// which 40 are inside the tensor, the corner's row is 24. It cannot clip at a lower bound: there the tile is no box.
#include "compiler/passes/pipeline/transfers.h"

#include "compiler/analysis/boxes.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/formula.h"

enum { FEWEST_FITTED_ROWS = 64 };

// The box's two axes of more than one element; -1 for both where it has no such pair.
typedef struct Plane {
    int rows, columns;
} Plane;

static Plane plane_of(const Box *box) {
    int axes[MAX_MAP_RANK], count = 0;
    for (int axis = 0; axis < box->rank; axis++)
        if (box->axes[axis].length > 1)
            axes[count++] = axis;
    for (int i = count - 1; count == 2 && i >= 0; i--)
        if (ir_is_constant(box->axes[axes[i]].stride, 1))
            return (Plane){.rows = axes[1 - i], .columns = axes[i]};
    return (Plane){-1, -1};
}

int box_column_axis(const Box *box) {
    Plane plane = plane_of(box);
    return plane.columns > plane.rows;
}

static bool is_described_by_host(const Box *box) {
    bool is_described = is_host_value(box->base);
    for (const BoxAxis *axis = box->axes; axis < box->axes + box->rank; axis++)
        is_described &= is_host_value(axis->extent) && is_host_value(axis->stride);
    return is_described;
}

static bool is_faulty_stride(const Value *stride, int element_bytes) {
    const Op *constant = ir_made_by(stride, OP_CONSTANT);
    int64_t elements = constant ? sign_extend(constant->attributes.bits, dtype_bits(stride->type->element)) : 1;
    return elements <= 0 || elements > INT32_MAX / element_bytes;
}

static int element_bytes_of(const Box *box) {
    return dtype_bytes(dtype_pointee(box->base->type->element));
}

const char *check_box_for_maps(Function *function, const AddressFacts *facts, const Op *access, const Box *box) {
    const Shape *shape = &access->operands[ACCESS_POINTERS]->type->shape;
    Plane plane = plane_of(box);
    if (plane.rows < 0 || shape->rank != 2 ||
        shape_extent(shape, box_column_axis(box)) != box->axes[plane.columns].length)
        return "the tile does not have two axes, of which one is contiguous";
    int rows = box->axes[plane.rows].length, bytes = element_bytes_of(box);
    if (rows < MIN_BOX_ROWS || (access->code == OP_LOAD && rows > MAX_BOX_ROWS))
        return "a box has from 8 to 256 rows";
    if (box->axes[plane.columns].length * bytes < MAP_ALIGNMENT || !is_host_value(box->remainder))
        return "its rows are shorter than 16 bytes";
    if (!is_host_value(box->axes[plane.rows].stride))
        return "its row stride does not follow from the parameters";
    if (is_faulty_stride(box->axes[plane.rows].stride, bytes))
        return "its row stride is zero, negative or too large";
    if (!collect_formulas(function->job, access->operands, USUAL_FORMULA_VALUES, &(ValueList){0}))
        return "its addresses and its mask take too many steps";
    if (is_described_by_host(box))
        return NULL;
    if (!target_has(&function->target, FEATURE_NULL_BASED_MAPS))
        return "its tensor's base or shape does not follow from the parameters";
    bool is_wide = bytes << widest_vector(facts, access).bits >= MAP_ALIGNMENT;
    return is_wide ? NULL : "its rows are not known to be aligned and masked in units of 16 bytes";
}

typedef struct Mapper {
    Builder builder;
    const AddressFacts *facts;
    const Op *access;
    Box box;
    Plane plane;
    Attributes attributes;
    Transfer transfer;
} Mapper;

static void require(Mapper *m, Predicate predicate, Value *value, int64_t constant) {
    Value *test = build_compare(&m->builder, predicate, value, build_integer(&m->builder, value->type, constant));
    m->transfer.holds = build_binary(&m->builder, OP_AND, m->transfer.holds, test);
}

// What is left of a count of elements after whole units of 16 bytes.
static Value *build_odd_elements(Mapper *m, Value *count) {
    int unit = MAP_ALIGNMENT / element_bytes_of(&m->box);
    return build_binary(&m->builder, OP_AND, count, build_integer(&m->builder, count->type, unit - 1));
}

static bool is_proven_aligned(const Mapper *m, const Value *count) {
    int bits = address_facts(m->facts, count, 0).divisible;
    return (int64_t)element_bytes_of(&m->box) << min_int(bits, ADDRESS_UNIT_BITS) >= MAP_ALIGNMENT &&
           !facts_rest_on(m->facts, count, RESTS_ON_EITHER);
}

// One that does not fit 32 bits is far outside. A store may not start below zero.
static Value *build_coordinate(Mapper *m, const BoxAxis *axis) {
    Builder *builder = &m->builder;
    const Op *widening = ir_made_by(axis->offset, OP_CAST);
    Value *offset =
        widening && widening->operands[0]->type->element == DTYPE_I32 ? widening->operands[0] : axis->offset;
    Value *narrow = build_cast(builder, offset, DTYPE_I32);
    if (narrow != offset) {
        Value *fits = build_compare(builder, COMPARE_EQ, build_cast(builder, narrow, DTYPE_I64), offset);
        narrow = build_select(builder, fits, narrow, build_i32(builder, INT32_MIN));
    }
    if (m->access->code == OP_STORE)
        require(m, COMPARE_LE, build_bitcast(builder, narrow, DTYPE_U32), INT32_MAX - axis->length);
    return narrow;
}

// TMA is slow to fill a row that lies outside the tensor, and a thin product's tile has many of those in every
// trip. A row below zero needs the whole box, so a fitted one is used only where there is a slow way for that anyway.
static void fit_box_to_tensor(Mapper *m) {
    const BoxAxis *rows = &m->box.axes[m->plane.rows];
    const Op *loop = m->access->parent->owner;
    bool keeps_its_rows =
        m->access->code == OP_LOAD && loop && is_loop(loop) && !ir_is_inside(ir_home(rows->offset), loop);
    bool may_overhang = rows->length >= FEWEST_FITTED_ROWS && !ir_made_by(rows->extent, OP_CONSTANT);
    if (!keeps_its_rows || !may_overhang || ir_is_constant(m->transfer.holds, 1))
        return;
    require(m, COMPARE_GE, rows->offset, 0);
    m->attributes.map.is_fitted = true;
}

static void map_tensor(Mapper *m) {
    const Box *box = &m->box;
    Value *operands[MAP_FIRST_EXTENT + 2 * MAX_MAP_RANK] = {box->base, box->remainder};
    int order[MAX_MAP_RANK] = {m->plane.columns}, rank = 1;
    for (int axis = box->rank - 1; axis >= 0; axis--)
        if (axis != m->plane.columns)
            order[rank++] = axis;
    for (int dimension = 0; dimension < rank; dimension++) {
        const BoxAxis *axis = &box->axes[order[dimension]];
        operands[MAP_FIRST_EXTENT + dimension] = axis->extent;
        if (dimension)
            operands[MAP_FIRST_EXTENT + rank + dimension - 1] = axis->stride;
        if (order[dimension] == m->plane.rows)
            m->attributes.map.row_dimension = dimension;
        m->transfer.corner[m->transfer.corner_count++] = build_coordinate(m, axis);
    }
    fit_box_to_tensor(m);
    // NVIDIA does not say how a store ends within 16 bytes, so such a tensor takes another variant.
    if (m->access->code == OP_STORE) {
        Value *odd = build_cast(&m->builder, build_odd_elements(m, box->axes[m->plane.columns].extent), DTYPE_I64);
        operands[MAP_REMAINDER] = build_binary(&m->builder, OP_ADD, box->remainder, odd);
    }
    m->transfer.map = build(&m->builder, OP_TENSOR_MAP, ir_scalar_type(m->builder.function, DTYPE_U64), operands,
                            MAP_FIRST_EXTENT + 2 * rank - 1, m->attributes);
}

// How many of the axis's elements are inside the tensor.
static Value *build_inside(Mapper *m, const BoxAxis *axis) {
    require(m, COMPARE_GE, axis->offset, 0);
    return build_count_below(&m->builder, axis->offset, axis->extent, axis->length);
}

static void map_tile(Mapper *m) {
    Builder *builder = &m->builder;
    const BoxAxis *rows = &m->box.axes[m->plane.rows], *columns = &m->box.axes[m->plane.columns];
    Value *columns_inside = build_inside(m, columns), *rows_inside = build_inside(m, rows);
    for (const BoxAxis *axis = m->box.axes; axis < m->box.axes + m->box.rank; axis++)
        if (axis->length == 1)
            rows_inside = build_binary(builder, OP_MUL, rows_inside, build_inside(m, axis));
    // A bound that was falsely promised to be aligned would shift the whole tile.
    if (facts_rest_on(m->facts, m->access->operands[ACCESS_MASK], RESTS_ON_EITHER))
        require(m, COMPARE_EQ, build_odd_elements(m, columns_inside), 0);
    Transfer *transfer = &m->transfer;
    transfer->corner[0] = build_binary(builder, OP_SUB, build_i32(builder, columns->length), columns_inside);
    transfer->corner[1] = build_binary(builder, OP_SUB, build_i32(builder, rows->length), rows_inside);
    transfer->corner[2] = build_box_corner(builder, &m->box);
    transfer->corner_count = 3;
    transfer->map = build_null_based_map(builder, m->box.base->type, m->box.remainder, columns->length, rows->length,
                                         rows->stride, m->attributes);
}

Transfer build_transfer(Function *function, const AddressFacts *facts, Op *access, int rows, int row_bytes) {
    Mapper m = {builder_at(function, access->parent, access), facts, access, box_of(access),
                .attributes = NO_ATTRIBUTES};
    m.builder.place = access->place;
    m.plane = plane_of(&m.box);
    m.attributes.map.rows = rows;
    m.attributes.map.swizzle_bytes = row_bytes;
    m.transfer.holds = m.box.holds;
    Value *column = m.box.axes[m.plane.columns].offset;
    if (!is_proven_aligned(&m, column))
        require(&m, COMPARE_EQ, build_odd_elements(&m, column), 0);
    if (is_described_by_host(&m.box))
        map_tensor(&m);
    else
        map_tile(&m);
    return m.transfer;
}

Op *build_transfer_op(Builder *builder, Opcode code, Value *buffer, Value *second, const Op *access,
                      const Transfer *transfer) {
    Function *function = builder->function;
    Op *op = build_op(builder, code, (Value *[]){buffer, second, transfer->map}, TRANSFER_CORNER);
    for (int i = 0; i < transfer->corner_count; i++)
        ir_add_operand(function, op, transfer->corner[i]);
    if (!ir_is_constant(transfer->holds, 1)) {
        ir_add_operand(function, op, transfer->holds);
        ir_add_operand(function, op, access->operands[ACCESS_POINTERS]);
        ir_add_operand(function, op, access->operands[ACCESS_MASK]);
    }
    return op;
}
