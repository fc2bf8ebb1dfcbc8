// mma.sync. The sources are the fragments of A, B and C, in that order.
#include "runtime/sim/decoder.h"
#include "runtime/sim/fragments.h"

static void run_mma(Warp *warp, const Instruction *in) {
    const Product *product = in->detail;
    const int *a = in->operands + in->result_count, *b = a + fragment_registers(product->a, product->m, product->k);
    Factors factors;
    sim_read_a_fragment(warp, product, a, &factors);
    sim_read_b_fragment(warp, product, b, &factors);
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
    if (p->n != 8 || (p->m != 8 && p->m != 16) || p->k % run || p->k > MAX_K || p->a.bits != p->b.bits)
        return false;
    if (p->a.bits == 64)
        return p->c.bits == 64 && p->d.bits == 64;
    return sim_has_tensor_types(p);
}

static void decode_mma(Decoder *d, int types) {
    Product *product = NEW(d->job, Product);
    ptx_take_types(d, types);
    *product = (Product){
        .d = d->statement.types[0], .a = d->statement.types[1], .b = d->statement.types[2], .c = d->statement.types[3]};
    ptx_take_shape(d, &product->m, &product->n, &product->k);
    ptx_ignore(d, "sync aligned rn");
    ptx_take_flag(d, "satfinite", FLAG_FINITE);
    ptx_require(d, ptx_take(d, "row") && ptx_take(d, "col") && is_supported(product));
    d->in.run = product->a.bits == 64 ? run_mma_fp64 : run_mma;
    d->in.gathering = GATHER_WARP;
    d->in.detail = product;
    ptx_add_results(d, fragment_registers(product->d, product->m, product->n));
    ptx_add_vector(d, product->a, fragment_registers(product->a, product->m, product->k));
    ptx_add_vector(d, product->b, fragment_registers(product->b, product->k, product->n));
    ptx_add_vector(d, product->c, fragment_registers(product->c, product->m, product->n));
}

const Opcode SIM_MMA_OPCODES[] = {{"mma", decode_mma, 4, NULL, NULL, 0}, {0}};
