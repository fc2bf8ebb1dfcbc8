// Dots by plain multiply-adds: for exact fp32, for fp64, and where K is too short for the tensor cores.
#include "codegen/dot.h"

// Fewer multiply-adds than this are not worth a loop.
enum { SMALLEST_LOOP_BODY = 256 };

typedef struct Product {
    Matrix operands[2], result;
    int depth;      // of one trip
    int strides[2]; // in bytes, from one trip's part of each buffer to the next
} Product;

static LLVMValueRef multiply_add(Emitter *e, DType element, LLVMValueRef *terms) {
    if (dtype_is_integer(element))
        return emit_binary(e, LLVMAdd, emit_binary(e, LLVMMul, terms[0], terms[1]), terms[2]);
    const char *name = element == DTYPE_FP64 ? "llvm.fma.f64" : element == DTYPE_FP32 ? "llvm.fma.f32" : "llvm.fma.f16";
    return emit_intrinsic(e, name, emit_element_type(e, element), terms, 3);
}

static void accumulate(Emitter *e, Product *product, LLVMValueRef *sums) {
    Matrix *left = &product->operands[DOT_LEFT], *right = &product->operands[DOT_RIGHT];
    DType element = product->result.element;
    for (int k = 0; k < product->depth; k++)
        for (int i = 0; i < layout_registers(&product->result.layout); i++) {
            Cell cell = matrix_cell(&product->result, i);
            LLVMValueRef terms[3] = {matrix_element(e, left, (Cell){cell.batch, cell.row, k}), NULL, sums[i]};
            terms[1] = matrix_element(e, right, (Cell){cell.batch, k, cell.column});
            if (left->element != element) {
                terms[0] = emit_number_cast(e, terms[0], left->element, element);
                terms[1] = emit_number_cast(e, terms[1], right->element, element);
            }
            sums[i] = multiply_add(e, element, terms);
        }
}

static void accumulate_trip(Emitter *e, LLVMValueRef counter, LLVMValueRef *sums, void *data) {
    Product *product = data;
    for (int i = DOT_LEFT; i <= DOT_RIGHT; i++) {
        LLVMValueRef step = emit_binary_with(e, LLVMMul, counter, product->strides[i]);
        product->operands[i].address = emit_binary(e, LLVMAdd, product->operands[i].address, step);
    }
    accumulate(e, product, sums);
}

// The distance in bytes between successive parts of a buffer, each `depth` deep; 0 if a swizzle makes it vary.
static int part_stride(const Op *dot, int operand, int depth) {
    const Type *type = dot->operands[operand]->type;
    if (!type_is_buffer(type))
        return 0;
    Layout offsets = layout_invert(&type->layout);
    int axis = dot_depth_axis(dot, operand), first = shape_shift(&type->shape, axis) + lowest_bit((uint64_t)depth);
    int count = lowest_bit((uint64_t)(dot_depth(dot) / depth));
    uint32_t stride = offsets.columns[first], trip_bits = stride * (uint32_t)low_mask(count);
    for (int bit = 0; bit < offsets.register_bits; bit++) {
        bool counts_trips = bit >= first && bit < first + count;
        if (counts_trips ? offsets.columns[bit] != stride << (bit - first) : offsets.columns[bit] & trip_bits)
            return 0;
    }
    int bytes = (int)stride * dtype_bytes(type->element);
    // Nearer parts could come in one vector with the first.
    return is_power_of_two(stride) && bytes >= 16 ? bytes : 0;
}

void emit_fma_dot(Emitter *e, const Op *dot) {
    Product product = {.operands = {dot_operand_matrix(e, dot, DOT_LEFT), dot_operand_matrix(e, dot, DOT_RIGHT)},
                       .result = dot_result_matrix(e, dot)};
    int count = layout_registers(&product.result.layout);
    for (product.depth = max_int(1, SMALLEST_LOOP_BODY / count); product.depth < dot_depth(dot); product.depth *= 2) {
        for (int i = DOT_LEFT; i <= DOT_RIGHT; i++)
            product.strides[i] = part_stride(dot, i, product.depth);
        if (product.strides[DOT_LEFT] && product.strides[DOT_RIGHT]) {
            emit_counted_loop(e, dot_depth(dot) / product.depth, product.result.registers, count, accumulate_trip,
                              &product);
            return;
        }
    }
    product.depth = dot_depth(dot);
    accumulate(e, &product, product.result.registers);
}
