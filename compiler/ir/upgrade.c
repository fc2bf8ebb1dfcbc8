// Version 1 differs in these ways:
//
//   - A `launch` line gave the producer's warps and said whether the kernel is persistent. `specialise` had two blocks.
//   - Each tensor map was a `map` line, all were null-based, and a transfer named one by its number.
//   - A corner was (pointer, row, column). Two *margins* could follow: how many first rows and columns were masked.
//   - There were no tokens: a wait left the last `pending` commits, or async dots, unfinished.
//   - An assertion could be `silent`, and give no text.
#include "compiler/ir/upgrade.h"

#include "compiler/ir/box.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/roles.h"

enum { OLD_FACTORS = 3, OLD_PRODUCER_REGISTERS = 40, OLD_CONSUMER_REGISTERS = 232, MOST_TOKENS = 64 };
enum { OLD_POINTER = 2, OLD_ROW, OLD_COLUMN, OLD_ROW_MARGIN, OLD_COLUMN_MARGIN, OLD_OPERANDS };

typedef struct OldMap {
    const Place *place;
    int element_bytes, swizzle_bytes, box_columns, box_rows, columns, rows;
    int row_bytes, factor_count, factors[OLD_FACTORS]; // the stride is a constant times some parameters
} OldMap;

struct OldLaunch {
    int producer_warps;
    LIST(OldMap) maps;
};

const char *attributes_in_version(Opcode code, int version) {
    switch (version == OLDEST_IR_VERSION ? code : OPCODE_COUNT) {
    case OP_ASSERT: return "silent";
    case OP_PRODUCE: return "map";
    case OP_BOX_STORE: return "map column_axis";
    default: return OP_INFO[code].attributes;
    }
}

// Reading.

static OldMap read_old_map(Parser *parser) {
    OldMap map = {.place = parser_place(parser, parser->at)};
    map.element_bytes = parser_read_setting(parser, "element_bytes");
    map.swizzle_bytes = parser_read_setting(parser, "swizzle_bytes");
    map.box_columns = parser_read_setting(parser, "box_columns");
    map.box_rows = parser_read_setting(parser, "box_rows");
    map.columns = parser_read_setting(parser, "columns");
    map.rows = parser_read_setting(parser, "rows");
    map.row_bytes = parser_read_setting(parser, "row_bytes");
    while (map.factor_count < OLD_FACTORS && parser_accept(parser, '*'))
        map.factors[map.factor_count++] = parser_read_setting(parser, "parameter");
    if (map.element_bytes < 1 || map.box_columns != map.swizzle_bytes / map.element_bytes)
        fail_at(parser->job, map.place, "a tensor map's box must be as wide as its swizzle");
    return map;
}

void read_old_launch(Parser *parser) {
    OldLaunch *launch = parser->old_launch = NEW(parser->job, OldLaunch);
    if (!parser_accept_word(parser, "launch"))
        return;
    launch->producer_warps = parser_read_setting(parser, "producer_warps");
    parser->function->is_persistent = parser_read_setting(parser, "persistent") != 0;
    for (parser_end_line(parser); parser_accept_word(parser, "map"); parser_end_line(parser)) {
        OldMap map = read_old_map(parser);
        PUSH(parser->job, launch->maps, map);
    }
}

// Each role goes in front of those that were read before it.
static void read_old_role(Parser *parser, Op *specialise, const char *keyword, int warps, int registers) {
    Op *role = ir_op(parser->function, OP_ROLE, NULL, 0);
    role->place = specialise->place;
    role->attributes.role.warps = warps;
    role->attributes.role.registers = parser->old_launch->producer_warps == WARPGROUP_WARPS ? registers : 0;
    ir_insert(specialise->blocks[0], specialise->blocks[0]->first, role);
    parser_read_block(parser, role->blocks[0], keyword);
}

void read_old_roles(Parser *parser, Op *specialise) {
    ir_insert(specialise->blocks[0], NULL, ir_op(parser->function, OP_YIELD, NULL, 0));
    read_old_role(parser, specialise, "producer", 1, OLD_PRODUCER_REGISTERS);
    read_old_role(parser, specialise, "consumers", parser->function->target.num_warps, OLD_CONSUMER_REGISTERS);
}

// Transfers.

static const Type *transferred_tile(const Op *op) {
    return op->operands[op->code == OP_PRODUCE ? RING_BUFFER : STORED_TILE]->type;
}

static bool is_sound_transfer(const Op *op) {
    if (op->operand_count != OLD_ROW_MARGIN && op->operand_count != OLD_OPERANDS)
        return false;
    const Type *pointer = op->operands[OLD_POINTER]->type;
    bool is_sound = transferred_tile(op)->shape.rank == 2 && type_is_scalar(pointer) &&
                    dtype_is_pointer(pointer->element) && (unsigned)transfer_column_axis(op) < 2;
    for (int i = OLD_ROW; i < op->operand_count; i++)
        is_sound &= type_is_scalar(op->operands[i]->type) && op->operands[i]->type->element == DTYPE_I32;
    return is_sound;
}

// In elements.
static Value *build_row_stride(Builder *builder, const OldMap *map) {
    const ValueList *parameters = &builder->function->body.arguments;
    const Type *wide = ir_scalar_type(builder->function, DTYPE_I64);
    Value *bytes = build_integer(builder, wide, map->row_bytes);
    for (int i = 0; i < map->factor_count; i++) {
        int index = map->factors[i];
        if (index < 0 || index >= parameters->count || !dtype_is_integer(parameters->items[index]->type->element))
            fail_at(builder->function->job, map->place, "a tensor map may depend only on integer parameters");
        bytes = build_binary(builder, OP_MUL, bytes, build_cast(builder, parameters->items[index], DTYPE_I64));
    }
    return build_binary(builder, OP_DIV, bytes, build_integer(builder, wide, map->element_bytes));
}

static Value *build_coordinates(Builder *builder, const Shape *shape, int axis) {
    Function *function = builder->function;
    const Shape line = {.rank = 1, .bits = {(uint8_t)shape_bits(shape)}};
    Encoding encoding = encoding_blocked(&line, (const uint8_t[]){0}, 0, warp_bits_in(function, builder->block));
    const Type *line_type = ir_tile_type(function, DTYPE_I32, &line, &encoding);
    Value *index = build(builder, OP_ARANGE, line_type, NULL, 0, NO_ATTRIBUTES);
    encoding = encoding_linear(&line_type->layout);
    index = build(builder, OP_RESHAPE, ir_tile_type(function, DTYPE_I32, shape, &encoding), &index, 1, NO_ATTRIBUTES);
    index = build_binary(builder, OP_SHR, index, build_integer(builder, index->type, shape_shift(shape, axis)));
    return build_binary(builder, OP_AND, index, build_integer(builder, index->type, shape_extent(shape, axis) - 1));
}

// Whether coordinates within the tile are past the margin, and within the map.
static Value *build_bounds(Builder *builder, Value *coordinates, Value *margin, Value *first, int extent) {
    Value *room = build_binary(builder, OP_SUB, build_i32(builder, extent), first);
    Value *is_past = build_compare(builder, COMPARE_GE, coordinates, build_splat(builder, margin, coordinates->type));
    Value *is_within = build_compare(builder, COMPARE_LT, coordinates, build_splat(builder, room, coordinates->type));
    return build_binary(builder, OP_AND, is_past, is_within);
}

static void add_slow_way(Builder *builder, Op *op, Value *const *old, const OldMap *map, Value *stride) {
    const Shape *shape = &transferred_tile(op)->shape;
    Value *rows = build_coordinates(builder, shape, 1 - transfer_column_axis(op));
    Value *columns = build_coordinates(builder, shape, transfer_column_axis(op));
    Value *row_mask = build_bounds(builder, rows, old[OLD_ROW_MARGIN], old[OLD_ROW], map->rows);
    Value *column_mask = build_bounds(builder, columns, old[OLD_COLUMN_MARGIN], old[OLD_COLUMN], map->columns);

    Value *offsets = build_cast(builder, rows, DTYPE_I64);
    offsets = build_binary(builder, OP_MUL, offsets, build_splat(builder, stride, rows->type));
    Value *pointers = build_splat(builder, old[OLD_POINTER], rows->type);
    pointers = build_binary(builder, OP_ADDPTR, build_binary(builder, OP_ADDPTR, pointers, offsets), columns);

    Value *margins = build_binary(builder, OP_OR, old[OLD_ROW_MARGIN], old[OLD_COLUMN_MARGIN]);
    ir_add_operand(builder->function, op, build_compare(builder, COMPARE_EQ, margins, build_i32(builder, 0)));
    ir_add_operand(builder->function, op, pointers);
    ir_add_operand(builder->function, op, build_binary(builder, OP_AND, row_mask, column_mask));
}

static void upgrade_transfer(Function *function, const OldLaunch *launch, Op *op) {
    int number = op->attributes.words[0], column_axis = op->attributes.words[1];
    op->attributes = NO_ATTRIBUTES;
    op->attributes.column_axis = column_axis;
    if (number < 0 || number >= launch->maps.count)
        fail_at(function->job, op->place, "there is no tensor map %d", number);
    if (!is_sound_transfer(op))
        fail_at(function->job, op->place, "this needs a tile with two axes, a pointer, and an i32 row and column");
    const OldMap *map = &launch->maps.items[number];
    Value *old[OLD_OPERANDS] = {0};
    memcpy((void *)old, (void *)op->operands, (size_t)op->operand_count * sizeof(Value *));
    if (map->element_bytes != dtype_bytes(dtype_pointee(old[OLD_POINTER]->type->element)))
        fail_at(function->job, op->place, "its tensor map's elements have another size");

    Builder builder = builder_at(function, op->parent, op);
    builder.place = op->place;
    Value *stride = build_row_stride(&builder, map);
    Attributes attributes = NO_ATTRIBUTES;
    attributes.map.swizzle_bytes = map->swizzle_bytes;
    attributes.map.rows = map->box_rows;
    op->operand_count = TRANSFER_MAP;
    Value *remainder = build_integer(&builder, stride->type, 0);
    ir_add_operand(
        function, op,
        build_null_based_map(&builder, old[OLD_POINTER]->type, remainder, map->columns, map->rows, stride, attributes));
    ir_add_operand(function, op, old[OLD_COLUMN]);
    ir_add_operand(function, op, old[OLD_ROW]);
    ir_add_operand(function, op, old[OLD_POINTER]);
    if (old[OLD_ROW_MARGIN])
        add_slow_way(&builder, op, old, map, stride);
}

// Tokens. The latest few of a kind are threaded through the function, the newest first.

typedef struct TokenKind {
    Opcode giver, wait;
    int count;
} TokenKind;

static bool gives_or_waits(const Op *op, const void *data) {
    const TokenKind *kind = data;
    return op->code == kind->wait || (op->code == kind->giver && (op->code != OP_DOT || op->attributes.dot.async));
}

static void give_or_take_token(Function *function, Op *op, Value **latest, const void *data) {
    const TokenKind *kind = data;
    if (op->code == kind->wait) {
        ir_add_operand(function, op, latest[min_int(max_int(op->attributes.pending, 0), kind->count - 1)]);
        op->attributes = NO_ATTRIBUTES;
        return;
    }
    memmove((void *)(latest + 1), (void *)latest, (size_t)(kind->count - 1) * sizeof(Value *));
    latest[0] = ir_add_result(function, op, &TOKEN_TYPE);
}

static void add_tokens(Function *function, Opcode giver, Opcode wait) {
    TokenKind kind = {giver, wait, 0};
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (gives_or_waits(op, &kind))
            kind.count = max_int(kind.count, 1 + (op->code == wait ? min_int(op->attributes.pending, MOST_TOKENS) : 0));
    if (kind.count < 1)
        return;
    Builder builder = builder_at(function, &function->body, function->body.first);
    Value *latest[MOST_TOKENS + 1];
    for (int i = 0; i < kind.count; i++)
        latest[i] = build_token(&builder);
    thread_variables(&(Threading){function, kind.count, gives_or_waits, give_or_take_token, &kind}, &function->body,
                     latest);
}

// Threading adds to each block's yield.
static bool blocks_end_in_yields(const Function *function) {
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        for (int i = 0; i < ir_block_count(op); i++)
            if (!op->blocks[i]->last || op->blocks[i]->last->code != OP_YIELD)
                return false;
    return true;
}

void upgrade_function(Parser *parser) {
    Function *function = parser->function;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code == OP_ASSERT)
            op->attributes = NO_ATTRIBUTES;
        if (OP_INFO[op->code].traits & THROUGH_MAP && function->has_layouts)
            upgrade_transfer(function, parser->old_launch, op);
    }
    if (!function->has_layouts || !blocks_end_in_yields(function))
        return;
    add_tokens(function, OP_ASYNC_COMMIT, OP_ASYNC_WAIT);
    add_tokens(function, OP_DOT, OP_DOT_WAIT);
}
