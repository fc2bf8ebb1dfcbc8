#include "compiler/passes/layout/costs.h"

#include "compiler/analysis/registers.h"
#include "compiler/ir/commuting.h"
#include "compiler/passes/layout/dot_operands.h"
#include "compiler/target/occupancy.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

// Lanes along an axis of unknown stride are taken to share a line in fours.
enum { LIKELY_SHARING_BITS = 2 };

// A few copies more than a thread's share never spill by themselves.
enum { HARMLESS_WORDS = 16 };

// Of each word of an operand that is in registers all at once, for the room that it takes.
enum { FRAGMENT_PRICE = 2 };

// Floats are narrowed in pairs.
static int cast_price(DType from, DType to) {
    if (!dtype_is_float(from))
        return SLOW_PRICE;
    return !dtype_is_float(to)                   ? SPECIAL_FUNCTION_PRICE
           : dtype_bytes(to) < dtype_bytes(from) ? SLOW_PRICE / 2
                                                 : SLOW_PRICE;
}

static int word_price(const Op *op) {
    bool is_integer = !dtype_is_float(op->results[0]->type->element);
    switch (op->code) {
    case OP_CONSTANT:
    case OP_HINT:
    case OP_BITCAST: return 0;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHR:
    case OP_MIN:
    case OP_MAX:
    case OP_COMPARE:
    case OP_SELECT:
    case OP_ASM: return SLOW_PRICE;
    case OP_MULHI: return HIGH_PRODUCT_PRICE;
    case OP_CAST: return cast_price(op->operands[0]->type->element, op->results[0]->type->element);
    case OP_MUL: return is_integer ? SLOW_PRICE : 1;
    case OP_DIV:
    case OP_REM:
        return is_integer && !ir_made_by(op->operands[1], OP_CONSTANT) ? INTEGER_DIVISION_PRICE
                                                                       : SPECIAL_FUNCTION_PRICE;
    case OP_MATH:
        return op->attributes.function == MATH_EXP || op->attributes.function == MATH_EXP2 ? SPECIAL_FUNCTION_PRICE
                                                                                           : ROUTINE_PRICE;
    case OP_LIBDEVICE: return ROUTINE_PRICE;
    default: return 1;
    }
}

int element_price(const Op *op) {
    return word_price(op) << (dtype_bytes(op->results[0]->type->element) > 4);
}

AccessPattern access_pattern(const AddressFacts *facts, const Op *access) {
    const Value *pointers = access->operands[ACCESS_POINTERS];
    const Shape *shape = &pointers->type->shape;
    Vector vector = widest_vector(facts, access);
    AccessPattern pattern = {.vector = (uint32_t)low_mask(vector.bits) << shape_shift(shape, vector.axis),
                             .in_sector = close_index_bits(facts, pointers, SECTOR_BYTES),
                             .in_line = close_index_bits(facts, pointers, LINE_BYTES)};
    if (!(pattern.in_line & ~repeating_index_bits(facts, pointers)))
        pattern.likely = shape_axis_mask(shape, vector.axis) & ~strided_index_bits(facts, pointers);
    if (access->code == OP_LOAD && !access_rests_on(facts, access, RESTS_ON_EITHER))
        pattern.repeating = repeating_index_bits(facts, access->results[0]);
    return pattern;
}

Collective describe_collective(const Op *op) {
    Collective collective = {.axis = shape_axis_mask(&op->operands[0]->type->shape, op->attributes.axis),
                             .kind = op->code == OP_SCAN     ? SCAN
                                     : combiner_commutes(op) ? COMMUTING_REDUCTION
                                                             : ORDERED_REDUCTION,
                             .tiles = (uint8_t)min_int(op->operand_count, UINT8_MAX)};
    for (int i = 0; i < op->operand_count; i++)
        collective.element_bytes =
            (uint8_t)max_int(collective.element_bytes, dtype_bytes(op->operands[i]->type->element));
    int price = 0;
    for (const Op *step = op->blocks[0]->first; step && price < UINT8_MAX; step = step->next)
        price += step->result_count ? element_price(step) : 0;
    collective.combining_price = (uint8_t)min_int(price, UINT8_MAX);
    return collective;
}

static Price elements_held(Placement placement, uint32_t varying) {
    return (Price)1 << count_bits(placement.registers & varying);
}

static Price words_held(Placement placement, const Type *bare) {
    return (elements_held(placement, UINT32_MAX) * dtype_bytes(bare->element) + 3) / 4;
}

static BufferShape buffer_along(const Type *bare, int axis) {
    return (BufferShape){bare->shape, (uint8_t)axis, (uint8_t)dtype_bytes(bare->element)};
}

static BufferShape buffer_of_load(const Node *load) {
    int axis = load->bare->shape.rank - 1;
    while (load->pattern.vector & ~shape_axis_mask(&load->bare->shape, axis))
        axis--;
    return buffer_along(load->bare, axis);
}

static Price access_price(const LayoutGraph *graph, const Node *node, Placement placement) {
    const AccessPattern *pattern = &node->pattern;
    uint32_t split = pattern->vector & ~placement.registers, vector = pattern->vector & ((split & -split) - 1);
    uint32_t lanes = placement_columns(&placement, 0, LANE_BITS);
    int sharing_bits = min_int(count_bits(lanes & pattern->likely), LIKELY_SHARING_BITS);
    int lines = 1 << (count_bits(lanes & ~pattern->in_line) - sharing_bits);
    int sectors = 1 << count_bits(lanes & ~pattern->in_sector);
    Opcode code = node->op->code;
    int traffic = lines * PASS_PRICE + (code == OP_LOAD ? 0 : sectors * WRITTEN_SECTOR_PRICE);
    Price instructions = elements_held(placement, ~vector & ~pattern->repeating);
    // Of the warps that hold copies, all load, but only one writes.
    int idle_bits = code == OP_LOAD
                        ? 0
                        : placement.warp_bits - count_bits(placement_columns(&placement, LANE_BITS, MAX_THREAD_BITS));
    Price price = instructions * (ACCESS_PRICE + (traffic >> idle_bits));
    if (instructions > 1 && atomic_acquires(node->op))
        price += ROUND_TRIP_PRICE;
    if (pattern->shares && !pattern->is_staged) {
        BufferShape buffer = buffer_of_load(node);
        price += price_buffer_store(graph->pricing, &buffer, placement);
    }
    return price;
}

// Threads that hold copies need more registers than their share of a tile.
static Price spill_price(LayoutGraph *graph, const Node *node, Placement placement) {
    Function *function = graph->function;
    int copy_bits =
        count_bits(placement.registers) - max_int(0, placement.index_bits - LANE_BITS - placement.warp_bits);
    Price words = words_held(placement, node->bare), extra = words - (words >> copy_bits);
    if (extra <= HARMLESS_WORDS)
        return 0;
    if (graph->spare_registers < 0) {
        int needed = registers_in_block(estimate_registers(function, graph->facts), &function->body).wish;
        graph->spare_registers = max_int(0, register_budget(&function->target, function->target.num_warps, 1) - needed);
    }
    return extra > graph->spare_registers ? (extra - graph->spare_registers) * SPILL_PRICE : 0;
}

// A buffer is filled as often as its tile is made, and read as often as the dot runs.
static Price buffer_price(const LayoutGraph *graph, const Node *node, Placement placement, int axis) {
    BufferShape buffer = buffer_along(node->bare, axis);
    Price fills = node->read_count ? tile_of(graph, node->reads[0].value)->runs : 1;
    Price price = fills * (BARRIERS_PRICE + price_buffer_store(graph->pricing, &buffer, placement));
    if (node->operand.fragments.origin)
        price += node->runs * price_buffer_load(graph->pricing, &buffer, node->operand.fragments.placement);
    return price;
}

int operand_buffer_axis(const LayoutGraph *graph, const Node *operand, Placement placement) {
    int depth = dot_depth_axis(operand->op, operand->operand.index);
    if (needs_depth_major(graph->function, operand->op, operand->operand.index))
        return depth;
    int across = transposition(operand->bare->shape.rank).order[depth];
    return buffer_price(graph, operand, placement, across) < buffer_price(graph, operand, placement, depth) ? across
                                                                                                            : depth;
}

// Fragments are all live at once. Those that are kept through a loop cost it no less than reading them would.
static Price operand_price(LayoutGraph *graph, const Node *node, Placement placement) {
    if (!placement_equal(placement, node->operand.fragments.placement))
        return buffer_price(graph, node, placement, operand_buffer_axis(graph, node, placement));
    bool is_kept = node->read_count && tile_of(graph, node->reads[0].value)->runs < node->runs;
    Price word_price = is_kept ? SHUFFLE_PRICE : FRAGMENT_PRICE;
    return node->runs * (words_held(placement, node->bare) * word_price + spill_price(graph, node, placement));
}

static Price price_of_one_run(LayoutGraph *graph, const Node *node, Placement placement) {
    switch (node->kind) {
    case NODE_OTHER:
    case NODE_COMPUTE: return node->elements.price * elements_held(placement, node->elements.varying);
    case NODE_ACCESS: return access_price(graph, node, placement);
    case NODE_COLLECTIVE: return price_collective(graph->pricing, node->collective, placement);
    case NODE_CARRIED: return words_held(placement, node->bare) + spill_price(graph, node, placement);
    default: return 0;
    }
}

Price node_price(LayoutGraph *graph, const Node *node, Placement placement) {
    if (node->kind == NODE_OPERAND)
        return operand_price(graph, node, placement);
    return node->runs * price_of_one_run(graph, node, placement);
}

Price demand_price(LayoutGraph *graph, const Value *value, Placement placement) {
    const Tile *tile = tile_of(graph, value);
    const Node *node = tile->maker->node;
    if (node->is_recomputed)
        return node_price(graph, node, placement);
    if (node->kind == NODE_ACCESS && node->pattern.is_staged) {
        BufferShape buffer = buffer_of_load(node);
        return tile->runs * price_buffer_load(graph->pricing, &buffer, placement);
    }
    int bytes = dtype_bytes(value->type->element);
    return tile->runs * price_conversion(graph->pricing, port_placement(tile->maker), placement, bytes);
}
