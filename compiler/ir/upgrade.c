#include "compiler/ir/upgrade.h"

#include "compiler/ir/box_store.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/verify.h"

// Version 1 had `silent` assertions, which gave no text. And after its corner a box could have two *margins*: how many
// of its first rows and columns were masked.
enum { VERSION_1_MARGINS = BOX_IS_BOX, VERSION_1_BOX_OPERANDS = VERSION_1_MARGINS + 2 };

const char *attributes_in_version(Opcode code, int version) {
    return version == 1 && code == OP_ASSERT ? "silent" : OP_INFO[code].attributes;
}

static bool is_sound_box(const Function *function, const Op *op) {
    const Type *tile = op->operands[op->code == OP_PRODUCE ? RING_BUFFER : BOX_TILE]->type;
    const Type *corner = op->operands[RING_CORNER]->type;
    bool is_sound = tile->shape.rank == 2 && type_is_scalar(corner) && dtype_is_pointer(corner->element) &&
                    (unsigned)op->attributes.map < (unsigned)function->plan.tensor_map_count &&
                    (unsigned)box_column_axis(op) < 2 && !ir_plan_fault(function, &function->plan);
    for (int i = RING_CORNER + 1; i < op->operand_count; i++)
        is_sound &= type_is_scalar(op->operands[i]->type) && op->operands[i]->type->element == DTYPE_I32;
    return is_sound;
}

static Value *build_row_stride(Builder *builder, const TensorMap *map) {
    const Type *wide = ir_scalar_type(builder->function, DTYPE_I64);
    Value *bytes = build_integer(builder, wide, map->row_bytes.constant);
    for (int i = 0; i < map->row_bytes.count; i++) {
        Value *factor = builder->function->body.arguments.items[map->row_bytes.parameters[i]];
        bytes = build_binary(builder, OP_MUL, bytes, build_cast(builder, factor, DTYPE_I64));
    }
    return build_binary(builder, OP_SHR, bytes, build_integer(builder, wide, lowest_bit((uint64_t)map->element_bytes)));
}

static Value *build_coordinates(Builder *builder, const Shape *shape, int axis) {
    Function *function = builder->function;
    const Shape line = {.rank = 1, .bits = {(uint8_t)shape_bits(shape)}};
    Encoding encoding = encoding_blocked(&line, (const uint8_t[]){0}, 0, ir_warp_bits(function));
    const Type *line_type = ir_tile_type(function, DTYPE_I32, &line, &encoding);
    Value *index = build(builder, OP_ARANGE, line_type, NULL, 0, NO_ATTRIBUTES);
    encoding = encoding_linear(&line_type->layout);
    index = build(builder, OP_RESHAPE, ir_tile_type(function, DTYPE_I32, shape, &encoding), &index, 1, NO_ATTRIBUTES);
    index = build_binary(builder, OP_SHR, index, build_integer(builder, index->type, shape_shift(shape, axis)));
    return build_binary(builder, OP_AND, index, build_integer(builder, index->type, shape_extent(shape, axis) - 1));
}

// Whether the coordinates along the rows (0) or the columns (1) are past the margin, and within the map.
static Value *build_bounds(Builder *builder, const Op *op, int side, Value *coordinates, int extent) {
    const Type *type = coordinates->type;
    Value *margin = build_splat(builder, op->operands[VERSION_1_MARGINS + side], type);
    Value *room = build_binary(builder, OP_SUB, build_i32(builder, extent), op->operands[RING_CORNER + 1 + side]);
    return build_binary(builder, OP_AND, build_compare(builder, COMPARE_GE, coordinates, margin),
                        build_compare(builder, COMPARE_LT, coordinates, build_splat(builder, room, type)));
}

static void replace_margins(Function *function, Op *op) {
    const TensorMap *map = &function->plan.tensor_maps[op->attributes.map];
    const Shape *shape = &op->operands[op->code == OP_PRODUCE ? RING_BUFFER : BOX_TILE]->type->shape;
    Builder builder = builder_at(function, op->parent, op);
    builder.place = op->place;
    Value *rows = build_coordinates(&builder, shape, 1 - box_column_axis(op));
    Value *columns = build_coordinates(&builder, shape, box_column_axis(op));
    Value *mask = build_binary(&builder, OP_AND, build_bounds(&builder, op, 0, rows, map->rows),
                               build_bounds(&builder, op, 1, columns, map->columns));

    Value *stride = build_splat(&builder, build_row_stride(&builder, map), rows->type);
    Value *offsets = build_binary(&builder, OP_MUL, build_cast(&builder, rows, DTYPE_I64), stride);
    Value *pointers = build_splat(&builder, op->operands[RING_CORNER], rows->type);
    pointers = build_binary(&builder, OP_ADDPTR, build_binary(&builder, OP_ADDPTR, pointers, offsets), columns);

    Value *either = build_binary(&builder, OP_OR, op->operands[VERSION_1_MARGINS], op->operands[VERSION_1_MARGINS + 1]);
    op->operands[BOX_IS_BOX] = build_compare(&builder, COMPARE_EQ, either, build_i32(&builder, 0));
    op->operands[BOX_POINTERS] = pointers;
    ir_add_operand(function, op, mask);
}

void ir_upgrade(Function *function, int version) {
    for (Op *op = function->body.first; op && version == 1; op = ir_walk_next(&function->body, op)) {
        if (op->code == OP_ASSERT)
            op->attributes = NO_ATTRIBUTES;
        bool is_box = op->code == OP_PRODUCE || op->code == OP_BOX_STORE;
        if (is_box && function->has_layouts && op->operand_count == VERSION_1_BOX_OPERANDS &&
            is_sound_box(function, op))
            replace_margins(function, op);
    }
}
