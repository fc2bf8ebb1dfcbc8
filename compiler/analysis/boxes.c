// The box that an access is raised to starts at the tile's first element, and its extents say how much of each axis the
// mask lets through. So a bound may be any scalar, zero or loaded:
//
//     load(a + (m + rows) * stride + columns, mask = m + rows < M)
//     base: a + m * stride     rows: extent M - m, stride `stride`     columns: extent all, stride 1
//
// Whether the access really is that box can depend on run-time values: a lower bound may cut the tile, or an index
// wrap within it. The box's `holds` tests that.
//
// A target that has no null-based maps needs the whole tensor instead. Where the bounds are parameters, and the
// addresses move as the bounded indices do, the box is moved back to where those indices are zero:
//
//     base: a     rows: offset m, extent M     columns: offset 0, extent all
#include "compiler/analysis/boxes.h"

#include "compiler/analysis/fingerprints.h"
#include "compiler/analysis/strided.h"
#include "compiler/ir/formula.h"

enum { MAX_MASK_TERMS = 64 };

typedef struct Bounds {
    StrideFinder finder;
    const Shape *shape;
    Value *ends[STRIDED_RANK]; // i32: how much of each axis the upper bounds let through; or null
    Edge edges[STRIDED_RANK];  // the bound of an axis that has just one; else null
    Value *enabled;            // the mask's scalar terms
    int terms;
} Bounds;

// The producer's pace limits small tiles, so this stays in the operands' own width, where their distance fits only
// without a sign.
static Value *count_up_to(Builder *builder, Value *start, Value *limit, bool or_equal, int length) {
    bool is_wide = dtype_bytes(start->type->element) == 8 || dtype_bytes(limit->type->element) == 8;
    start = build_cast(builder, start, is_wide ? DTYPE_I64 : DTYPE_I32);
    limit = build_cast(builder, limit, start->type->element);
    Value *distance = build_binary(builder, OP_SUB, limit, start);
    distance = build_bitcast(builder, distance, is_wide ? DTYPE_U64 : DTYPE_U32);
    distance = build_binary(builder, OP_MIN, distance, build_integer(builder, distance->type, length - or_equal));
    Value *extra = build_i32(builder, or_equal);
    Value *count = build_binary(builder, OP_ADD, build_cast(builder, distance, DTYPE_I32), extra);
    Value *none = build_i32(builder, 0);
    return build_select(builder, build_compare(builder, COMPARE_LE, start, limit), count, none);
}

Value *build_count_below(Builder *builder, Value *start, Value *limit, int length) {
    return count_up_to(builder, start, limit, false, length);
}

// The comparison is of `start` plus the coordinate with `limit`.
static void add_bound(Bounds *bounds, int axis, Predicate predicate, Value *start, Value *limit) {
    Builder *builder = bounds->finder.builder;
    if (predicate == COMPARE_GT || predicate == COMPARE_GE) {
        require_condition(&bounds->finder, build_compare(builder, predicate, start, limit));
        return;
    }
    Value *end = count_up_to(builder, start, limit, predicate == COMPARE_LE, shape_extent(bounds->shape, axis));
    bounds->edges[axis] = bounds->ends[axis] || predicate == COMPARE_LE ? (Edge){0} : (Edge){start, limit};
    bounds->ends[axis] = bounds->ends[axis] ? build_binary(builder, OP_MIN, bounds->ends[axis], end) : end;
}

// `axes` takes the comparison's axes to the access's.
static bool add_comparison(Bounds *bounds, const Op *compare, const int *axes) {
    static const Predicate MIRRORED[] = {
        [COMPARE_LT] = COMPARE_GT, [COMPARE_LE] = COMPARE_GE, [COMPARE_GT] = COMPARE_LT, [COMPARE_GE] = COMPARE_LE};
    Predicate predicate = compare->attributes.predicate;
    const Strided *sides[] = {find_strided(&bounds->finder, compare->operands[0]),
                              find_strided(&bounds->finder, compare->operands[1])};
    if (!sides[0] || !sides[1] || predicate < COMPARE_LT || !dtype_is_signed(compare->operands[0]->type->element))
        return false;
    int side = is_uniform(sides[0]), axis = counting_axis(sides[side]);
    if (axis < 0 || axes[axis] < 0 || !is_uniform(sides[!side]))
        return false;
    require_no_wrap(&bounds->finder, compare->operands[side], sides[side]);
    add_bound(bounds, axes[axis], side ? MIRRORED[predicate] : predicate, sides[side]->origin, sides[!side]->origin);
    return true;
}

static bool add_mask(Bounds *bounds, Value *mask, const int *axes) {
    Builder *builder = bounds->finder.builder;
    if (ir_is_splat(mask)) {
        bounds->enabled = build_binary(builder, OP_AND, bounds->enabled, build_unsplat(builder, mask));
        return true;
    }
    const Op *op = mask->op;
    if (!op || ++bounds->terms > MAX_MASK_TERMS)
        return false;
    if (op->code == OP_AND)
        return add_mask(bounds, op->operands[0], axes) && add_mask(bounds, op->operands[1], axes);
    if (op->code == OP_COMPARE)
        return add_comparison(bounds, op, axes);
    int sources[STRIDED_RANK], inner[STRIDED_RANK] = {-1, -1};
    if (!source_axes(op, sources))
        return false;
    for (int axis = 0; axis < STRIDED_RANK; axis++)
        if (sources[axis] >= 0)
            inner[sources[axis]] = axes[axis];
    return add_mask(bounds, op->operands[0], inner);
}

static BoxAxis bounded_axis(const Bounds *bounds, const Strided *address, int axis, bool takes_scalar_terms) {
    Builder *builder = bounds->finder.builder;
    int length = shape_extent(bounds->shape, axis);
    Value *zero = build_i32(builder, 0), *extent = bounds->ends[axis] ? bounds->ends[axis] : build_i32(builder, length);
    if (takes_scalar_terms)
        extent = build_select(builder, bounds->enabled, extent, zero);
    return (BoxAxis){length, zero, extent, address->steps[axis]};
}

static Value *require_not_negative(Builder *builder, Value *value, Value **holds) {
    Value *test = build_compare(builder, COMPARE_GE, value, build_constant(builder, value->type, 0));
    *holds = build_binary(builder, OP_AND, *holds, test);
    return value;
}

// Makes the axis that of a tensor, if its limit is the host's number or what is left of one, as in `k < K - k0`.
static bool reach_to_edge(Builder *builder, Edge edge, BoxAxis *axis, Value **holds) {
    if (!edge.limit)
        return false;
    const Op *rest = is_host_value(edge.limit) ? NULL : ir_made_by(edge.limit, OP_SUB);
    axis->extent = rest ? rest->operands[0] : edge.limit;
    axis->offset = require_not_negative(builder, edge.start, holds);
    if (rest) {
        Value *passed = require_not_negative(builder, rest->operands[1], holds);
        axis->offset = require_not_negative(builder, build_binary(builder, OP_ADD, edge.start, passed), holds);
    }
    return is_host_value(axis->extent);
}

// An index that is taken modulo the tensor's size needs no mask, and tells that size just as well. But offsets of 32
// bits are tested in every trip, and beside that a producer is quicker with a null-based map.
static bool takes_wrap_for_edge(const Bounds *bounds, const Box *box, int axis) {
    const Op *sum = ir_made_by(box->base, OP_ADDPTR);
    bool is_narrow = sum && dtype_bits(sum->operands[1]->type->element) < 64;
    return !bounds->ends[axis] && bounds->finder.wrap_length == box->axes[axis].length &&
           !(is_narrow && target_has(&bounds->finder.builder->function->target, FEATURE_NULL_BASED_MAPS));
}

// Leaves the box as it is if it is no part of a tensor that the host knows.
static void place_in_tensor(const Bounds *bounds, Box *box) {
    Builder *builder = bounds->finder.builder;
    Box placed = *box;
    while (!is_host_value(placed.base) && (ir_made_by(placed.base, OP_ADDPTR) || ir_made_by(placed.base, OP_HINT)))
        placed.base = placed.base->op->operands[0];
    for (int axis = 0; axis < STRIDED_RANK; axis++) {
        bool wraps = takes_wrap_for_edge(bounds, box, axis);
        Edge edge = wraps ? bounds->finder.wrap : bounds->edges[axis];
        if ((wraps || bounds->ends[axis]) && !reach_to_edge(builder, edge, &placed.axes[axis], &placed.holds))
            return;
    }
    Value *corner = build_box_corner(builder, &placed);
    if (!ir_is_constant(bounds->enabled, 1) || !are_likely_equal(builder->function->job, corner, box->base))
        return;
    placed.holds = build_binary(builder, OP_AND, placed.holds, build_compare(builder, COMPARE_EQ, corner, box->base));
    *box = placed;
}

const char *raise_to_box(Builder *builder, const AddressFacts *facts, const Op *access, Box *box) {
    Value *pointers = access->operands[ACCESS_POINTERS];
    const Shape *shape = &pointers->type->shape;
    if (shape->rank != STRIDED_RANK)
        return "the tile does not have two axes";
    Vector vector = widest_vector(facts, access);
    if (dtype_bytes(dtype_pointee(pointers->type->element)) << vector.bits < MAP_ALIGNMENT)
        return "its rows are not known to be contiguous, and aligned and masked in units of 16 bytes";
    Bounds bounds = {.finder = stride_finder(builder, facts), .shape = shape};
    bounds.enabled = bounds.finder.holds;
    const Strided *address = find_strided(&bounds.finder, pointers);
    int columns = vector.axis, rows = 1 - columns;
    if (!address || !address->steps[rows] || !address->steps[columns] || !ir_is_constant(address->steps[columns], 1))
        return "its addresses are not a start plus row × stride plus column";
    if (!add_mask(&bounds, access->operands[ACCESS_MASK], (const int[]){0, 1}))
        return "its mask is not made of bounds on its rows and columns";
    *box = (Box){bounds.finder.holds, bounds.finder.remainder, address->origin, .rank = STRIDED_RANK};
    for (int axis = 0; axis < STRIDED_RANK; axis++)
        box->axes[axis] = bounded_axis(&bounds, address, axis, axis == rows);
    place_in_tensor(&bounds, box);
    return NULL;
}
