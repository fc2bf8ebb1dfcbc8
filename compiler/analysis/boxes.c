// A map need not describe the user's tensor, only clip the tile as its mask does. So the map is just one tile long,
// and the tile is placed to overhang its end by as much as is masked. A bound may be any scalar, zero or loaded.
//
// Whether the access really is such a box can depend on run-time values. A lower bound that cuts the tile would need
// negative coordinates, which fault in a map whose base is no address; and an index may wrap within the tile. So a box
// comes with a test, and with the access's own pointers and mask for when that fails (codegen/slow_boxes.c).
#include "compiler/analysis/boxes.h"

#include "compiler/analysis/strided.h"
#include "compiler/ir/formula.h"

enum { MAX_MASK_TERMS = 64, COPY_ALIGNMENT = 16 };

typedef struct Bounds {
    StrideFinder finder;
    const Shape *shape;
    Value *ends[BOX_RANK]; // i32: how much of each axis the upper bounds let through; or null
    Value *enabled;        // the mask's scalar terms
    int terms;
} Bounds;

// How many of `length` numbers from `start` up are below `limit`, or at most that, as an i32. The producer's pace
// limits small tiles, so this stays in the operands' own width, where their distance fits only without a sign.
static Value *count_below(Builder *builder, Value *start, Value *limit, bool or_equal, int length) {
    DType wide = dtype_bytes(start->type->element) == 8 ? DTYPE_I64 : DTYPE_I32;
    start = build_cast(builder, start, wide);
    limit = build_cast(builder, limit, wide);
    Value *distance =
        build_bitcast(builder, build_binary(builder, OP_SUB, limit, start), wide == DTYPE_I64 ? DTYPE_U64 : DTYPE_U32);
    distance = build_binary(builder, OP_MIN, distance, build_integer(builder, distance->type, length - or_equal));
    Value *count =
        build_binary(builder, OP_ADD, build_cast(builder, distance, DTYPE_I32), build_i32(builder, or_equal));
    return build_select(builder, build_compare(builder, COMPARE_LE, start, limit), count, build_i32(builder, 0));
}

static void require(Bounds *bounds, Value *condition) {
    bounds->finder.holds = build_binary(bounds->finder.builder, OP_AND, bounds->finder.holds, condition);
}

// The comparison is of `start` plus the coordinate with `limit`.
static void add_bound(Bounds *bounds, int axis, Predicate predicate, Value *start, Value *limit) {
    Builder *builder = bounds->finder.builder;
    if (predicate == COMPARE_GT || predicate == COMPARE_GE) {
        require(bounds, build_compare(builder, predicate, start, limit));
        return;
    }
    Value *end = count_below(builder, start, limit, predicate == COMPARE_LE, shape_extent(bounds->shape, axis));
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
    int side = -1, axis = -1;
    for (int i = 0; i < 2 * BOX_RANK; i++) {
        const LaunchValue *step = &sides[i / BOX_RANK]->steps[i % BOX_RANK];
        if (!step->constant)
            continue;
        if (side >= 0 || !launch_value_is(step, 1))
            return false;
        side = i / BOX_RANK;
        axis = axes[i % BOX_RANK];
    }
    if (axis < 0)
        return false;
    require_no_wrap(&bounds->finder, compare->operands[side], sides[side]);
    add_bound(bounds, axis, side ? MIRRORED[predicate] : predicate, sides[side]->origin, sides[!side]->origin);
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
    int sources[BOX_RANK], inner[BOX_RANK] = {-1, -1};
    if (!source_axes(op, sources))
        return false;
    for (int axis = 0; axis < BOX_RANK; axis++)
        if (sources[axis] >= 0)
            inner[sources[axis]] = axes[axis];
    return add_mask(bounds, op->operands[0], inner);
}

// The first element's coordinate, in a map whose extent is `length`.
static Value *place_axis(Builder *builder, Value *end, Value *enabled, int length) {
    Value *outside = build_i32(builder, length);
    return build_select(builder, enabled, build_binary(builder, OP_SUB, outside, end ? end : outside), outside);
}

const char *find_box(Builder *builder, const AddressFacts *facts, const Op *access, Box *box) {
    Value *pointers = access->operands[ACCESS_POINTERS];
    const Shape *shape = &pointers->type->shape;
    if (shape->rank != BOX_RANK)
        return "the tile does not have two axes";
    int bytes = dtype_bytes(dtype_pointee(pointers->type->element));
    Vector vector = widest_vector(facts, access);
    if (bytes << vector.bits < COPY_ALIGNMENT)
        return "its rows are not known to be contiguous, and aligned and masked in units of 16 bytes";
    Value *always = build_constant(builder, ir_scalar_type(builder->function, DTYPE_I1), 1);
    Bounds bounds = {
        .finder = {.builder = builder, .facts = facts, .holds = always}, .shape = shape, .enabled = always};
    const Strided *address = find_strided(&bounds.finder, pointers);
    int columns = vector.axis, rows = 1 - columns;
    if (!address || !launch_value_is(&address->steps[columns], 1))
        return "its addresses are not a start plus row × stride plus column, with a stride made of parameters";
    *box = (Box){.column_axis = columns, .map = {.element_bytes = bytes, .row_bytes = address->steps[rows]}};
    LaunchValue *stride = &box->map.row_bytes;
    if (stride->constant <= 0 || stride->constant > INT32_MAX / bytes)
        return "its row stride is zero, negative or too large";
    stride->constant *= bytes;
    box->pointers = pointers;
    box->mask = access->operands[ACCESS_MASK];
    if (!add_mask(&bounds, box->mask, (const int[]){0, 1}))
        return "its mask is not made of bounds on its rows and columns";
    if (!collect_formulas(builder->function->job, access->operands, USUAL_FORMULA_VALUES, &(ValueList){0}))
        return "its addresses and its mask take too many steps";
    // A bound that was falsely promised to be aligned would shift the whole tile.
    if (bounds.ends[columns] && facts_rest_on(facts, box->mask, RESTS_ON_EITHER)) {
        Value *odd =
            build_binary(builder, OP_AND, bounds.ends[columns], build_i32(builder, COPY_ALIGNMENT / bytes - 1));
        require(&bounds, build_compare(builder, COMPARE_EQ, odd, build_i32(builder, 0)));
    }
    box->is_box = bounds.finder.holds;
    box->corner[0] = address->origin;
    box->map.rows = shape_extent(shape, rows);
    box->map.columns = shape_extent(shape, columns);
    box->corner[1] = place_axis(builder, bounds.ends[rows], bounds.enabled, box->map.rows);
    box->corner[2] = place_axis(builder, bounds.ends[columns], always, box->map.columns);
    return NULL;
}

Op *build_box_op(Builder *builder, Opcode code, Value *buffer, Value *second, const Box *box) {
    Value *operands[] = {buffer,         second,      box->corner[0], box->corner[1],
                         box->corner[2], box->is_box, box->pointers,  box->mask};
    return build_op(builder, code, operands, ir_is_constant(box->is_box, 1) ? BOX_IS_BOX : COUNT_OF(operands));
}

int plan_tensor_map(Function *function, const TensorMap *map) {
    LaunchPlan *plan = &function->plan;
    for (int i = 0; i < plan->tensor_map_count; i++)
        if (memcmp(&plan->tensor_maps[i], map, sizeof *map) == 0)
            return i;
    if (plan->tensor_map_count == MAX_TENSOR_MAPS)
        return -1;
    plan->tensor_maps[plan->tensor_map_count] = *map;
    return plan->tensor_map_count++;
}
