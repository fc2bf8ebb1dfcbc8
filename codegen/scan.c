// Scans. The axis's lowest bits that lie together, in registers or in neighbouring lanes, make *groups*. Each group
// is scanned, the groups' totals are scanned in turn as a smaller tile, and what comes before a group is then
// combined into it. Totals cross warps when the lowest bit left is a warp's.
#include "codegen/tiles.h"
#include "compiler/ir/commuting.h"
#include "layouts/collective.h"

typedef struct Scanner {
    Emitter *e;
    uint32_t start;    // the bits of the first position: all zeros, or all ones in reverse
    bool has_identity; // which saves a select wherever nothing comes before
    Tiles identity;    // of one register
    int scratch_used;
} Scanner;

static LLVMValueRef find_identity(Emitter *e, const Op *op) {
    const Op *sole = sole_combining_op(op);
    if (!sole)
        return NULL;
    DType element = op->operands[0]->type->element;
    LLVMTypeRef type = emit_element_type(e, element);
    switch (sole->code) {
    case OP_OR:
    case OP_XOR:
    case OP_ADD: return dtype_is_float(element) ? LLVMConstReal(type, -0.0) : LLVMConstInt(type, 0, false);
    case OP_MUL: return dtype_is_float(element) ? LLVMConstReal(type, 1.0) : LLVMConstInt(type, 1, false);
    default: return NULL;
    }
}

// Whether an element comes first along some index bits: never, always, or in those threads where `test` holds.
typedef struct Firstness {
    bool always;
    LLVMValueRef test;
} Firstness;

static Firstness find_firstness(const Scanner *scanner, const Layout *layout, uint32_t bits, uint32_t r) {
    if ((r ^ scanner->start) & gather_bits(bits, layout_register_mask(layout)))
        return (Firstness){0};
    uint32_t threads = layout_threads_along(layout, bits);
    if (!threads)
        return (Firstness){.always = true};
    return (Firstness){.test = scanner->has_identity ? NULL : emit_thread_matches(scanner->e, threads, scanner->start)};
}

// The lowest bits of the axis, up to one that lies elsewhere.
static uint32_t lowest_group(const Layout *layout, uint32_t axis) {
    uint32_t group = axis & -axis, lane = layout_threads_along(layout, group);
    for (axis &= ~group; axis; axis &= axis - 1) {
        lane *= 2;
        if (layout_threads_along(layout, axis & -axis) != lane || lane == WARP_SIZE)
            break;
        group |= axis & -axis;
    }
    return group;
}

// A group's inclusive scan, with the two forms that follow from it where they are wanted.
typedef struct GroupScan {
    bool wants_exclusive, wants_totals;
    Tiles inclusive;
    Tiles exclusive; // a group's first element is the identity, if there is one; else it means nothing
    Tiles totals;
} GroupScan;

static void scan_registers(const Scanner *scanner, GroupScan *scan, uint32_t group) {
    const Tiles *tiles = &scan->inclusive;
    uint32_t along = gather_bits(group, layout_register_mask(&tiles->layout));
    for (uint32_t row = 0; row < (uint32_t)layout_registers(&scan->totals.layout); row++) {
        Slot previous = {scanner->has_identity ? &scanner->identity : tiles, 0};
        for (uint32_t i = 0; i < 1U << count_bits(along); i++) {
            Slot current = {tiles, scatter_bits(row, ~along) | scatter_bits(i ^ scanner->start, along)};
            slot_copy((Slot){&scan->exclusive, current.index}, previous);
            bool is_last = i + 1 == 1U << count_bits(along);
            if (i && (!is_last || scan->wants_totals || !scan->wants_exclusive))
                slot_combine(scanner->e, current, previous, current);
            previous = current;
        }
        slot_copy((Slot){&scan->totals, row}, previous);
    }
}

// The registers of the lane that comes `distance` places earlier in its group.
static Tiles shuffle_from_earlier(const Scanner *scanner, const Tiles *tiles, uint32_t lanes, int distance) {
    Emitter *e = scanner->e;
    int step = (scanner->start ? distance : WARP_SIZE - distance) << lowest_bit(lanes) & (WARP_SIZE - 1);
    // A shuffle reads only the low five bits of the lane's number.
    return tiles_shuffle_from(e, tiles, emit_binary_with(e, LLVMAdd, emit_thread_bits(e, WARP_SIZE - 1, 0), step));
}

static void scan_lanes(const Scanner *scanner, GroupScan *scan, uint32_t lanes) {
    Emitter *e = scanner->e;
    const Tiles *tiles = &scan->inclusive;
    uint32_t registers = (uint32_t)layout_registers(&tiles->layout);
    LLVMValueRef place = emit_thread_bits(e, lanes, gather_bits(scanner->start, lanes));
    for (int distance = 1; distance < 1 << count_bits(lanes); distance *= 2) {
        Tiles earlier = shuffle_from_earlier(scanner, tiles, lanes, distance);
        LLVMValueRef exists = emit_compare(e, LLVMIntUGE, place, emit_i32(e, distance));
        for (uint32_t r = 0; r < registers; r++) {
            Slot own = {tiles, r}, joined = {&earlier, r};
            slot_combine(e, joined, joined, own);
            slot_select(e, own, exists, joined, own);
        }
    }
    if (scan->wants_exclusive)
        scan->exclusive = shuffle_from_earlier(scanner, tiles, lanes, 1);
    for (uint32_t r = 0; scan->wants_exclusive && scanner->has_identity && r < registers; r++)
        slot_select(e, (Slot){&scan->exclusive, r}, emit_thread_matches(e, lanes, scanner->start),
                    (Slot){&scanner->identity, 0}, (Slot){&scan->exclusive, r});
    if (scan->wants_totals) {
        LLVMValueRef lane = emit_binary_with(e, LLVMAnd, emit_thread_bits(e, WARP_SIZE - 1, 0), ~lanes & 31);
        LLVMValueRef last = emit_binary_with(e, LLVMOr, lane, ~scanner->start & lanes);
        scan->totals.values = tiles_shuffle_from(e, tiles, last).values;
    }
}

// Puts what comes before each group in front of its elements. `rest` is the axis above the group.
static void apply_carries(const Scanner *scanner, const Tiles *tiles, const Tiles *carries, uint32_t group,
                          uint32_t rest, bool is_exclusive) {
    Emitter *e = scanner->e;
    uint32_t along = gather_bits(group, layout_register_mask(&tiles->layout));
    Tiles spare = tiles_new(e, tiles->op, &(Layout){0});
    for (uint32_t r = 0; r < (uint32_t)layout_registers(&tiles->layout); r++) {
        Slot own = {tiles, r}, carry = {carries, gather_bits(r, ~along)}, joined = {&spare, 0};
        Firstness lacks_carry = find_firstness(scanner, &tiles->layout, rest, r);
        if (lacks_carry.always)
            continue;
        Firstness lacks_own = is_exclusive ? find_firstness(scanner, &tiles->layout, group, r) : (Firstness){0};
        if (lacks_own.always) {
            slot_copy(own, carry);
            continue;
        }
        slot_combine(e, joined, carry, own);
        if (lacks_carry.test)
            slot_select(e, joined, lacks_carry.test, own, joined);
        if (lacks_own.test)
            slot_select(e, joined, lacks_own.test, carry, joined);
        slot_copy(own, joined);
    }
}

// Overwrites `tiles`. At least every other level of recursion takes a bit off the axis.
static Tiles scan_axis(Scanner *scanner, const Tiles *tiles, uint32_t axis, bool is_exclusive) {
    Emitter *e = scanner->e;
    const Layout *layout = &tiles->layout;
    if (axis & -axis & layout_warp_mask(layout)) {
        Crossing crossing = scan_crossing(layout, axis);
        Tiles gathered = tiles_convert(e, tiles, &crossing.gathered, &scanner->scratch_used);
        gathered = scan_axis(scanner, &gathered, axis, is_exclusive);
        return tiles_convert(e, &gathered, &crossing.final, &scanner->scratch_used);
    }

    uint32_t group = lowest_group(layout, axis), rest = axis & ~group, lanes = layout_threads_along(layout, group);
    Layout totals_layout = layout_drop_bits(layout, group);
    GroupScan scan = {.wants_exclusive = is_exclusive,
                      .wants_totals = rest != 0,
                      .inclusive = *tiles,
                      .exclusive = tiles_new(e, tiles->op, layout),
                      .totals = tiles_new(e, tiles->op, &totals_layout)};
    if (lanes)
        scan_lanes(scanner, &scan, lanes);
    else
        scan_registers(scanner, &scan, group);

    const Tiles *result = is_exclusive ? &scan.exclusive : &scan.inclusive;
    if (rest) {
        Tiles carries = scan_axis(scanner, &scan.totals, gather_bits(rest, ~group), true);
        apply_carries(scanner, result, &carries, group, rest, is_exclusive);
    }
    return *result;
}

void emit_scan(Emitter *e, const Op *op) {
    Scanner scanner = {
        .e = e, .start = op->attributes.scan.reverse ? UINT32_MAX : 0, .identity = tiles_new(e, op, &(Layout){0})};
    scanner.identity.values[0] = find_identity(e, op);
    scanner.has_identity = scanner.identity.values[0];

    uint32_t axis = shape_axis_mask(&op->operands[0]->type->shape, op->attributes.scan.axis);
    Tiles tiles = tiles_of_operands(e, op);
    if (axis)
        tiles = scan_axis(&scanner, &tiles, axis, false);
    tiles_define_results(e, &tiles);
}
