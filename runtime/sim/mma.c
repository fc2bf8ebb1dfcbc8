// mma.sync. The sources are the fragments of A, B and C, in that order. Scales follow, each with its two selectors.
#include "runtime/sim/decoder.h"
#include "runtime/sim/narrow_floats.h"

enum { SCALE_SOURCES = 3, MAX_PLAIN_K = 32 };

// Of each four threads, two hold the scales of two rows of A that are 8 apart, and one those of a column of B.
static void read_scales(const Warp *warp, const Product *product, const int *operands, int lines,
                        float (*scales)[MAX_SCALES]) {
    uint16_t byte = (uint16_t)operand_lanes(warp, operands[1])[0],
             group = (uint16_t)operand_lanes(warp, operands[2])[0];
    int holders = lines / 8;
    if (byte >= MAX_SCALES || byte % product->scale_count || group * holders >= 4)
        sim_fault(warp, -1, "an mma cannot select its scales with {%d, %d}", byte, group);
    for (int line = 0; line < lines; line++) {
        uint64_t word = operand_lanes(warp, operands[0])[4 * (line % 8) + group * holders + line / 8];
        sim_unpack_scales(product, (uint32_t)word >> 8 * byte, scales[line]);
    }
}

static void run_mma(Warp *warp, const Instruction *in) {
    const Product *product = in->detail;
    const int *a = in->operands + in->result_count, *b = a + fragment_registers(product->a, product->m, product->k);
    Factors factors;
    sim_read_a_fragment(warp, product, a, &factors);
    sim_read_b_fragment(warp, product, b, &factors);
    if (product->scale_count) {
        const int *b_scales = in->operands + in->operand_count - SCALE_SOURCES;
        read_scales(warp, product, b_scales - SCALE_SOURCES, product->m, factors.a_scales);
        read_scales(warp, product, b_scales, product->n, factors.b_scales);
    }
    sim_multiply(warp, in, &factors, b + fragment_registers(product->b, product->k, product->n));
}

// A chain of fused multiply-adds along k.
static void run_mma_fp64(Warp *warp, const Instruction *in) {
    const Product *product = in->detail;
    int row_groups = product->m / 8, first_b = row_groups * product->k / 4, first_c = first_b + product->k / 4;
    Lanes sums[4];
    for (int i = 0; i < in->result_count; i++) {
        for (int lane = 0; lane < WARP_SIZE; lane++) {
            int row = lane / 4, column = lane % 4 * 2 + i % 2;
            double sum = as_fp64(source(warp, in, first_c + i)[lane]);
            for (int k = 0; k < product->k; k++)
                sum = fma(as_fp64(source(warp, in, k / 4 * row_groups + i / 2)[4 * row + k % 4]),
                          as_fp64(source(warp, in, first_b + k / 4)[4 * column + k % 4]), sum);
            sums[i][lane] = fp64_bits(sum);
        }
    }
    for (int i = 0; i < in->result_count; i++)
        set_result(warp, in, i, sums[i]);
    warp->machine->counts->tensor_core_instructions++;
}

static bool is_supported(const Product *p) {
    int run = 4 * elements_a_register(p->a);
    if (p->n != 8 || (p->m != 8 && p->m != 16) || p->k % run || p->k > MAX_PLAIN_K || p->a.bits != p->b.bits)
        return false;
    if (p->a.bits == 64)
        return p->c.bits == 64 && p->d.bits == 64;
    return sim_has_tensor_types(p);
}

static bool is_small_float(Type type, int bits) {
    return (type.kind == KIND_FLOAT || type.kind == KIND_NARROW) && type.count == 1 && type.bits == bits;
}

static bool is_sum_of_small_floats(Type type, const Product *p) {
    return type.kind == KIND_FLOAT && type.count == 1 &&
           (type.format == FLOAT_FP32 || (type.format == FLOAT_FP16 && !p->scale_count));
}

// The forms of sm_120a, which name a .kind.
static bool take_small_floats(Decoder *d, Product *p, ProductKind kind) {
    int bits = kind >= PRODUCT_MXF4 ? 4 : 8;
    p->a = sim_type_in_kind(p->a, kind);
    p->b = sim_type_in_kind(p->b, kind);
    p->scale_count = ptx_take_scale_count(d, kind);
    p->scales_are_powers = !p->scale_count || ptx_take_choice(d, "ue4m3 ue8m0", -1);
    return kind >= PRODUCT_F8F6F4 && p->m == 16 && p->n == 8 && p->k * bits == 256 && is_small_float(p->a, bits) &&
           is_small_float(p->b, bits) && is_sum_of_small_floats(p->c, p) && is_sum_of_small_floats(p->d, p) &&
           sim_has_scales_of_kind(p, kind);
}

static void decode_mma(Decoder *d, int types) {
    Product *product = NEW(d->job, Product);
    ptx_take_types(d, types);
    *product = (Product){
        .d = d->statement.types[0], .a = d->statement.types[1], .b = d->statement.types[2], .c = d->statement.types[3]};
    ptx_take_shape(d, &product->m, &product->n, &product->k);
    ptx_ignore(d, "sync aligned rn");
    product->saturates = ptx_take(d, "satfinite");
    ptx_require(d, ptx_take(d, "row") && ptx_take(d, "col"));
    ProductKind kind = ptx_take_product_kind(d);
    ptx_require(d, kind == PRODUCT_PLAIN ? is_supported(product) : take_small_floats(d, product, kind));
    d->in.run = product->a.bits == 64 ? run_mma_fp64 : run_mma;
    d->in.gathering = GATHER_WARP;
    d->in.detail = product;
    ptx_add_results(d, fragment_registers(product->d, product->m, product->n));
    ptx_add_vector(d, product->a, fragment_registers(product->a, product->m, product->k));
    ptx_add_vector(d, product->b, fragment_registers(product->b, product->k, product->n));
    ptx_add_vector(d, product->c, fragment_registers(product->c, product->m, product->n));
    for (int i = 0; i < 2 && product->scale_count; i++) {
        ptx_add_sources(d, BITS_TYPE(32), 1);
        ptx_add_vector(d, BITS_TYPE(16), 2);
    }
}

const Opcode SIM_MMA_OPCODES[] = {{"mma", decode_mma, 4, NULL, NULL, 0}, {0}};
