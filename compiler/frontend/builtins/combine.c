// The language's functions that combine elements: reductions, scans and dots.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

Object call_elementwise(Reader *r, Object function, const Object *items, int count) {
    bool was_elementwise = r->is_elementwise;
    r->is_elementwise = true;
    Object result = call_with(r, function, items, count);
    r->is_elementwise = was_elementwise;
    return result;
}

static void mark_operands(Reader *r, const Op *op, Table *used) {
    for (int i = 0; i < op->operand_count; i++)
        *table_slot(r->job, used, &op->operands[i]->id, sizeof(int)) = used;
    for (int b = 0; b < ir_block_count(op); b++)
        FOR_EACH_OP (inner, op->blocks[b])
            mark_operands(r, inner, used);
}

// A combining block holds only scalars, but its function may make a tile just to ask for its type.
static void remove_unused_tiles(Reader *r, Block *block) {
    Table used = {0};
    FOR_EACH_OP_BACKWARD (op, block) {
        bool is_used = !op->result_count, has_tile = false;
        for (int i = 0; i < op->result_count; i++) {
            is_used |= table_get(&used, &op->results[i]->id, sizeof(int)) != NULL;
            has_tile |= rank_of(op->results[i]) > 0;
        }
        if (is_used && has_tile)
            fail_at(r->job, op->place, "a function that combines elements works on scalars, and cannot make a tile");
        if (is_used)
            mark_operands(r, op, &used);
        else
            ir_unlink(op);
    }
}

// Gives the operation one more input, of zeros, in which the numbers of failed assertions are combined.
static Value *combine_failures(Reader *r, Op *op, Value *failure) {
    Function *function = r->builder.function;
    Builder before = builder_at(function, op->parent, op);
    ir_add_operand(function, op,
                   build_constant(&before, ir_with_element(function, op->operands[0]->type, DTYPE_I32), 0));
    Value *left = ir_add_argument(function, op->blocks[0], failure->type);
    // The arguments for the earlier elements come first.
    Value **arguments = op->blocks[0]->arguments.items;
    for (int i = left->index; i >= op->operand_count; i--) {
        arguments[i] = arguments[i - 1];
        arguments[i]->index = i;
    }
    left->index = op->operand_count - 1;
    arguments[left->index] = left;
    Value *right = ir_add_argument(function, op->blocks[0], failure->type);
    return build_binary(&r->builder, OP_MAX, build_binary(&r->builder, OP_MAX, left, right), failure);
}

static Combiner build_combiner(Reader *r, Op *op, Object function) {
    int count = op->operand_count;
    Object *scalars = make_sequence(r, OBJECT_LIST, NULL, 2 * count).sequence->items;
    for (int i = 0; i < 2 * count; i++) {
        const Type *type = ir_scalar_type(r->builder.function, element_of(op->operands[i % count]));
        scalars[i] = make_tensor(ir_add_argument(r->builder.function, op->blocks[0], type));
    }
    int mark = start_region(r);
    r->builder.block = op->blocks[0];
    Combiner *combiner = NEW(r->job, Combiner);
    combiner->block = op->blocks[0];
    r->combiner = combiner;
    const Sequence *results = one_or_many(r, call_elementwise(r, function, scalars, 2 * count));
    r->combiner = NULL;
    if (results->count != count)
        fail(r, "`combine_fn` must return one value for each of the %d inputs, and returns %d", count, results->count);
    Value **values = NEW_ARRAY(r->job, Value *, count + 1);
    for (int i = 0; i < count; i++) {
        Object result = results->items[i];
        if (!is_tensor(result) || result.tensor->type != scalars[i].tensor->type)
            fail(r, "`combine_fn` takes %s, so it must return the same, not %s", describe(r, scalars[i]),
                 describe(r, result));
        values[i] = result.tensor;
    }
    if (combiner->failure)
        values[count++] = combine_failures(r, op, combiner->failure);
    build_op(&r->builder, OP_YIELD, values, count);
    remove_unused_tiles(r, op->blocks[0]);
    r->builder.block = op->parent;
    end_region(r, mark);
    return *combiner;
}

static Object combine(Reader *r, const Call *call) {
    Object input = argument(call, "input"), given_axis = argument(call, "axis"),
           combine_fn = argument(call, "combine_fn");
    bool is_scan = call->builtin->variant == OP_SCAN, flattens = !is_scan && is_none(given_axis);
    const Sequence *inputs = one_or_many(r, input);
    if (!inputs->count)
        fail_argument(r, "input", "a tile", input);
    if (r->is_elementwise)
        fail(r, "`%s` cannot be used in a function that combines or maps single elements", called_title(r));
    if (combine_fn.kind != OBJECT_FUNCTION && combine_fn.kind != OBJECT_BUILTIN)
        fail_argument(r, "combine_fn", "a function under @triton.jit", combine_fn);
    const Shape *shape = shape_of((flattens ? need_tensor : need_tile)(r, inputs->items[0], "input"));
    Shape flat = {.rank = 1, .bits = {(uint8_t)shape_bits(shape)}};
    Value **values = NEW_ARRAY(r->job, Value *, inputs->count);
    for (int i = 0; i < inputs->count; i++) {
        values[i] = need_tensor(r, inputs->items[i], "input");
        if (!shape_equal(shape_of(values[i]), shape))
            fail(r, "`%s` needs inputs of one shape, not %s and %s", called_title(r), spell_shape(r, shape),
                 spell_shape(r, shape_of(values[i])));
        values[i] = flattens ? reshape_to(r, values[i], &flat) : values[i];
    }
    int axis = flattens ? 0 : need_axis(r, given_axis, shape->rank);
    bool option = flag_argument(r, call, is_scan ? "reverse" : "keep_dims");
    Op *op = build_op(&r->builder, is_scan ? OP_SCAN : OP_REDUCE, values, inputs->count);
    op->attributes.scan.axis = axis;
    op->attributes.scan.reverse = is_scan && option;
    Combiner combiner = build_combiner(r, op, combine_fn);
    Shape result = is_scan ? *shape : shape_without_axis(shape_of(values[0]), axis);
    Shape kept = flattens ? (Shape){.rank = shape->rank} : *shape;
    kept.bits[axis] = 0;
    Object results = make_sequence(r, OBJECT_TUPLE, NULL, inputs->count);
    for (int i = 0; i < inputs->count; i++) {
        Value *value = ir_add_result(r->builder.function, op, tile_type(r, element_of(values[i]), &result));
        results.sequence->items[i] = make_tensor(!is_scan && option ? reshape_to(r, value, &kept) : value);
    }
    if (combiner.failure)
        assert_after_combining(r, &combiner, ir_add_result(r->builder.function, op, tile_type(r, DTYPE_I32, &result)));
    return is_list(input) ? results : results.sequence->items[0];
}

static Shape product_shape(Reader *r, const Shape *a, const Shape *b) {
    int rank = a->rank;
    if (rank < 2 || b->rank != rank || memcmp(a->bits, b->bits, (size_t)rank - 2) != 0)
        fail(r, "`%s` needs two matrices, or two equal batches of them, not the shapes %s and %s", called_title(r),
             spell_shape(r, a), spell_shape(r, b));
    if (a->bits[rank - 1] != b->bits[rank - 2])
        fail(r, "`%s` cannot multiply the shapes %s and %s: the first has %d columns and the second %d rows%s",
             called_title(r), spell_shape(r, a), spell_shape(r, b), shape_extent(a, rank - 1),
             shape_extent(b, rank - 2),
             a->bits[rank - 1] == b->bits[rank - 1] ? "; transpose the second with `tl.trans`" : "");
    Shape shape = *a;
    shape.bits[rank - 1] = b->bits[rank - 1];
    check_shape(r, &shape);
    return shape;
}

static DType accumulator_type(Reader *r, const Value *left, const Value *right, Object accumulator, Object wanted) {
    DType type = element_of(left);
    bool is_byte = type == DTYPE_I8 || type == DTYPE_U8;
    if (type != element_of(right) && !(dtype_is_fp8(type) && dtype_is_fp8(element_of(right))))
        fail(r, "`tl.dot` needs operands of one type, not %s and %s; convert one with `.to(...)`", type_text(r, left),
             type_text(r, right));
    if (!dtype_is_float(type) && !is_byte)
        fail(r, "`tl.dot` takes floats or 8-bit integers, not %s", type_text(r, left));
    if (is_byte)
        return DTYPE_I32;
    DType out = !is_none(wanted) ? need_dtype(r, wanted, "out_dtype") : DTYPE_FP32;
    if (is_none(wanted) && is_tensor(accumulator) && element_of(accumulator.tensor) == DTYPE_FP16)
        out = DTYPE_FP16;
    if (out == DTYPE_BF16)
        fail(r, "`out_dtype=tl.bfloat16` is not supported; accumulate in fp32, and convert the result");
    if (type == DTYPE_FP64 || type == DTYPE_FP32 || type == DTYPE_BF16)
        return type == DTYPE_FP64 ? DTYPE_FP64 : DTYPE_FP32;
    if (out != DTYPE_FP16 && out != DTYPE_FP32)
        fail_argument(r, "out_dtype", "tl.float32 or tl.float16", wanted);
    return out;
}

// bf16x3 and bf16x6 get the nearest precision that is at least as high.
static Precision dot_precision(Reader *r, const Call *call, DType type) {
    static const Choice PRECISIONS[] = {{"tf32", PRECISION_TF32},   {"tf32x3", PRECISION_TF32X3},
                                        {"ieee", PRECISION_IEEE},   {"bf16x3", PRECISION_TF32X3},
                                        {"bf16x6", PRECISION_IEEE}, {0}};
    Object name = argument(call, "input_precision");
    if (!is_none(name) && is_given(call, "allow_tf32"))
        fail(r, "`tl.dot` takes `input_precision` or `allow_tf32`, not both");
    const char *source = "input_precision";
    if (is_none(name) && type == DTYPE_FP32) {
        source = "TRITON_F32_DEFAULT";
        name = take_side(r, triton_setting(r, source));
    }
    if (is_unknown(name))
        fail_for_unknown(r, name);
    if (name.kind == OBJECT_STRING)
        name = call_with(r, get_attribute(r, name, "lower"), NULL, 0);
    bool allows_tf32 = !is_given(call, "allow_tf32") || flag_argument(r, call, "allow_tf32");
    Precision chosen =
        (Precision)need_choice(r, name, source, PRECISIONS, allows_tf32 ? PRECISION_TF32 : PRECISION_IEEE);
    return type == DTYPE_FP32 ? chosen : PRECISION_TF32;
}

static Attributes dot_attributes(Reader *r, const Call *call, const Value *left) {
    Attributes attributes = NO_ATTRIBUTES;
    attributes.dot.precision = dot_precision(r, call, element_of(left));
    if (!dtype_is_fp8(element_of(left)) || !is_given(call, "max_num_imprecise_acc"))
        return attributes;
    int64_t steps = integer_argument(r, call, "max_num_imprecise_acc");
    int depth = shape_extent(shape_of(left), rank_of(left) - 1);
    if (steps < 0 || steps > depth)
        fail(r, "`max_num_imprecise_acc` is %lld, and must be at most the inner extent, %d", (long long)steps, depth);
    // Triton's default on sm_90 is never to leave the tensor cores' short accumulator, and its 0 means the same.
    attributes.dot.imprecise = target_has_unit(&r->builder.function->target, UNIT_WGMMA) ? (int32_t)steps : 0;
    return attributes;
}

// Several batch axes become one.
static Value *with_one_batch_axis(Reader *r, Value *value) {
    const Shape *shape = shape_of(value);
    if (shape->rank <= 3)
        return value;
    uint8_t rows = shape->bits[shape->rank - 2], columns = shape->bits[shape->rank - 1];
    return reshape_to(r, value, &(Shape){3, {(uint8_t)(shape_bits(shape) - rows - columns), rows, columns}});
}

static Value *accumulator_argument(Reader *r, const Call *call, DType element, const Shape *shape) {
    const Type *type = tile_type(r, element, shape);
    Value *sum = is_none(argument(call, "acc")) ? build_constant(&r->builder, type, 0) : tile_argument(r, call, "acc");
    if (sum->type != type)
        fail(r, "this `%s` gives %s, so `acc` must be the same, not %s", called_title(r),
             spell_type(r, (TypeObject){.element = element, .shape = shape}), type_text(r, sum));
    return sum;
}

static Object dot(Reader *r, const Call *call) {
    Object acc = argument(call, "acc");
    Value *left = tile_argument(r, call, "input"), *right = tile_argument(r, call, "other");
    if (element_of(left) == DTYPE_FP8E4B15 || element_of(right) == DTYPE_FP8E4B15) {
        left = dtype_is_fp8(element_of(left)) ? cast_to(r, left, DTYPE_FP16) : left;
        right = dtype_is_fp8(element_of(right)) ? cast_to(r, right, DTYPE_FP16) : right;
    }
    DType element = accumulator_type(r, left, right, acc, argument(call, "out_dtype"));
    Shape shape = product_shape(r, shape_of(left), shape_of(right));
    Value *sum = accumulator_argument(r, call, element, &shape);
    Attributes attributes = dot_attributes(r, call, left);
    Value *operands[] = {with_one_batch_axis(r, left), with_one_batch_axis(r, right), with_one_batch_axis(r, sum)};
    return make_tensor(reshape_to(r, build(&r->builder, OP_DOT, operands[2]->type, operands, 3, attributes), &shape));
}

// A byte holds two numbers along K, which is `from_last` axes before the last.
static Shape unpacked_shape(const Value *operand, int from_last) {
    Shape shape = *shape_of(operand);
    if (element_of(operand) == DTYPE_U8 && shape.rank > from_last)
        shape.bits[shape.rank - 1 - from_last]++;
    return shape;
}

Object scaled_product(Reader *r, const Call *call) {
    Value *left = tile_argument(r, call, "left"), *right = tile_argument(r, call, "right");
    Shape left_shape = unpacked_shape(left, 0), right_shape = unpacked_shape(right, 1);
    check_shape(r, &left_shape);
    check_shape(r, &right_shape);
    Shape shape = product_shape(r, &left_shape, &right_shape);
    Value *operands[] = {left, right, accumulator_argument(r, call, DTYPE_FP32, &shape),
                         argument(call, "left_scales").tensor, argument(call, "right_scales").tensor};
    for (int i = 0; i < COUNT_OF(operands); i++)
        operands[i] = with_one_batch_axis(r, operands[i]);
    const Type *type = operands[DOT_ACCUMULATOR]->type;
    Value *sums = build(&r->builder, OP_DOT_SCALED, type, operands, COUNT_OF(operands), NO_ATTRIBUTES);
    return make_tensor(reshape_to(r, sums, &shape));
}

const Builtin COMBINE_BUILTINS[] = {
    {"tl", "reduce",
     "input axis combine_fn keep_dims= -> Any\n"
     "Folds a tile along `axis`, or along all axes if that is None, with an associative jit function of two "
     "elements. For a tuple of tiles, the function takes two such tuples, spread out, and returns one.",
     combine, BUILDS_IR, OP_REDUCE},
    {"tl", "associative_scan",
     "input axis combine_fn reverse= -> Any\n"
     "The running results of `combine_fn` along `axis`, each including its own element. `combine_fn` is as for "
     "`reduce`.",
     combine, BUILDS_IR, OP_SCAN},
    {"tl", "dot",
     "input other acc= input_precision= allow_tf32= max_num_imprecise_acc= out_dtype=\n"
     "The matrix product of two tiles, plus `acc`. Each may have a batch axis first. For fp32, `input_precision` "
     "is 'tf32', which is the default, 'tf32x3' or 'ieee'.",
     dot, BUILDS_IR, 0},
    {0},
};
