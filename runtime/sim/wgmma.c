// wgmma. Each warp computes its 16 rows at once. Until the wait, it is a fault to change what the product reads, or
// to use what it writes, so the moment at which the hardware would compute it makes no difference.
#include "runtime/sim/decoder.h"
#include "runtime/sim/memory.h"
#include "runtime/sim/shared_operands.h"

enum { A_REGISTERS = 4 };

static uint64_t uniform_source(const Warp *warp, const Instruction *in, int index, uint64_t mask) {
    const uint64_t *lanes = source(warp, in, index);
    for (int lane = 1; lane < WARP_SIZE; lane++)
        if ((lanes[lane] ^ lanes[0]) & mask)
            sim_fault(warp, lane, "the lanes of a warp give wgmma different descriptors or scales");
    return lanes[0] & mask;
}

static void hold_chunk(Warp *warp, uint32_t address) {
    sim_note_hold(warp, address, CHUNK_BYTES);
    sim_enqueue(warp, QUEUE_WGMMA, 0, address, CHUNK_BYTES);
}

static void read_described(Warp *warp, int index, Type type, bool is_transposed, Span extent, Destination to) {
    uint64_t descriptor = uniform_source(warp, warp->current, index, UINT64_MAX);
    SharedOperand operand = sim_shared_operand(descriptor, is_transposed, hold_chunk);
    sim_read_shared_operand(warp, &operand, type, extent, to);
}

// The results are the accumulator. The sources are A's `width` registers or else its descriptor, B's descriptor,
// and whether to accumulate.
static void run_product(Warp *warp, const Instruction *in) {
    const Product *product = in->detail;
    int b_source = in->width ? in->width : 1;
    if (!warp->has_fenced_wgmma)
        sim_fault(warp, -1, "a warp's first wgmma has no wgmma.fence before it");
    Factors factors;
    if (in->width)
        sim_read_a_fragment(warp, product, in->operands + in->result_count, &factors);
    else
        read_described(warp, 0, product->a, product->transposes_a, (Span){warp->index % WARPGROUP_WARPS * MAX_M, MAX_M},
                       (Destination){(float *)factors.a, MAX_K, 1});
    read_described(warp, b_source, product->b, product->transposes_b, (Span){0, product->n},
                   (Destination){factors.b, 1, product->n});
    sim_multiply(warp, in, &factors, uniform_source(warp, in, b_source + 1, 1) ? in->operands : NULL);
}

static void run_fence(Warp *warp, const Instruction *in) {
    (void)in;
    warp->has_fenced_wgmma = true;
}

// Compilers copy accumulators that are in flight and rely on the assembler to merge the copies, so a move only gives
// the value another name.
void sim_check_wgmma_registers(Warp *warp, const Instruction *in) {
    RegisterUse *uses = warp->register_uses;
    const Queue *queue = &warp->queues[QUEUE_WGMMA];
    if (in->flags & FLAG_COPY) {
        uses[in->operands[0]] = (RegisterUse){.written = in->operands[1] < 0 ? 0 : uses[in->operands[1]].written};
        return;
    }
    for (int i = 0; i < in->operand_count; i++) {
        if (in->operands[i] < 0)
            continue;
        RegisterUse *use = &uses[in->operands[i]];
        bool is_result = i < in->result_count, is_wgmma = in->flags & FLAG_WGMMA;
        if (use->written > queue->finished[0] && !(is_wgmma && is_result))
            sim_fault(warp, -1, "an accumulator register is %s before the wait for its wgmma",
                      is_result ? "written" : "read");
        if (use->read > queue->finished[0] && is_result)
            sim_fault(warp, -1, "a register is written before the wait for a wgmma that reads it");
        if (is_wgmma && i < in->result_count + in->width)
            *(is_result ? &use->written : &use->read) = queue->committed[0] + 1;
    }
}

static bool take_switch(Decoder *d, uint64_t off, uint64_t on) {
    uint64_t value = ptx_take_integer(d);
    ptx_require(d, value == off || value == on);
    return value == on;
}

static Product *take_product(Decoder *d) {
    Product *p = NEW(d->job, Product);
    ptx_take_types(d, 3);
    const Type *types = d->statement.types;
    *p = (Product){.d = types[0], .c = types[0], .a = types[1], .b = types[2]};
    ptx_take_shape(d, &p->m, &p->n, &p->k);
    p->saturates = ptx_take(d, "satfinite");
    ptx_require(d, p->m == WARPGROUP_WARPS * MAX_M && p->n % 8 == 0 && p->n <= MAX_N &&
                       p->k * type_bytes(p->a) == K_BYTES && sim_has_tensor_types(p));
    p->m = MAX_M;
    return p;
}

static void decode_product(Decoder *d) {
    Instruction *in = &d->in;
    Product *product = take_product(d);
    in->run = run_product;
    in->detail = product;
    in->flags |= FLAG_WGMMA;
    ptx_add_results(d, fragment_registers(product->d, product->m, product->n));
    in->width = ptx_peek_operand(d).count == A_REGISTERS ? A_REGISTERS : 0;
    ptx_add_vector(d, BITS_TYPE(64), in->width ? in->width : 1);
    ptx_add_sources(d, BITS_TYPE(64), 1);
    ptx_add_sources(d, PREDICATE_TYPE, 1);
    for (int i = 0; i < 2 && product->a.kind == KIND_FLOAT; i++)
        product->is_negated ^= take_switch(d, 1, UINT64_MAX);
    if (product->a.bits == 16) {
        product->transposes_a = !in->width && take_switch(d, 0, 1);
        product->transposes_b = take_switch(d, 0, 1);
    }
}

static void decode_wgmma(Decoder *d, int sources) {
    (void)sources;
    ptx_ignore(d, "sync aligned");
    d->in.gathering = GATHER_WARP;
    d->in.flags |= FLAG_WARPGROUP;
    if (ptx_take(d, "mma_async"))
        decode_product(d);
    else if (!ptx_decode_group(d, QUEUE_WGMMA))
        ptx_require(d, ptx_take(d, "fence"));
}

const Opcode SIM_WGMMA_OPCODES[] = {{"wgmma", decode_wgmma, 0, run_fence, NULL, 0}, {0}};
