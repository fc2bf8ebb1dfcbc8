#include "runtime/sim/fragments.h"

#include "runtime/sim/memory.h"
#include "runtime/sim/narrow_floats.h"

static bool is_factor(Type type, bool is_float) {
    if (type.count != 1 || type.kind == KIND_NARROW || (type.kind == KIND_FLOAT) != is_float)
        return false;
    return is_float ? type.format != FLOAT_FP32 && type.format != FLOAT_FP64 : type.bits == 8;
}

static bool is_accumulator(Type type, bool is_float) {
    if (type.count != 1 || (type.kind == KIND_FLOAT) != is_float)
        return false;
    return is_float ? type.format == FLOAT_FP32 || type.format == FLOAT_FP16 : type.bits == 32;
}

bool sim_has_tensor_types(const Product *product) {
    bool is_float = product->a.kind == KIND_FLOAT;
    return product->a.bits == product->b.bits && is_factor(product->a, is_float) && is_factor(product->b, is_float) &&
           is_accumulator(product->c, is_float) && is_accumulator(product->d, is_float);
}

static inline void unpack_floats(FloatFormat format, int width, const unsigned char *bytes, int size, float *out) {
    for (int at = 0; at < size; at += width)
        *out++ = (float)float_value(format, read_element(bytes + at, width));
}

void sim_unpack_elements(Type type, const void *bytes, int size, float *out) {
    if (type.kind == KIND_NARROW && type.bits == 8)
        sim_unpack_spaced(type.format, bytes, size, out);
    else if (type.kind == KIND_NARROW)
        sim_unpack_adjacent(type.format, bytes, 2 * size, out);
    else if (type.kind != KIND_FLOAT)
        for (int i = 0; i < size; i++)
            out[i] = (float)(int64_t)extend(type, ((const unsigned char *)bytes)[i]);
    else if (type.format == FLOAT_FP16)
        unpack_floats(FLOAT_FP16, 2, bytes, size, out);
    else if (type.format == FLOAT_BF16)
        unpack_floats(FLOAT_BF16, 2, bytes, size, out);
    else if (type.format == FLOAT_TF32)
        unpack_floats(FLOAT_TF32, 4, bytes, size, out);
    else
        unpack_floats(type.format, 1, bytes, size, out);
}

// Four neighbouring lanes hold 16 bytes of one row of A, or of one column of B.
static void unpack_group(Type type, const uint64_t *lanes, int group, float *out) {
    uint32_t words[4];
    for (int i = 0; i < 4; i++)
        words[i] = (uint32_t)lanes[4 * group + i];
    sim_unpack_elements(type, words, sizeof words, out);
}

// Registers step through the groups of 8 rows, and then along k.
void sim_read_a_fragment(const Warp *warp, const Product *product, const int *operands, Factors *factors) {
    for (int k = 0; k < product->k; k += 4 * elements_a_register(product->a))
        for (int m = 0; m < product->m; m += 8, operands++)
            for (int group = 0; group < 8; group++)
                unpack_group(product->a, operand_lanes(warp, *operands), group, &factors->a[m + group][k]);
}

void sim_read_b_fragment(const Warp *warp, const Product *product, const int *operands, Factors *factors) {
    int run = 4 * elements_a_register(product->b);
    float column[32] = {0};
    for (int k = 0; k < product->k; k += run, operands++) {
        for (int n = 0; n < 8; n++) {
            unpack_group(product->b, operand_lanes(warp, *operands), n, column);
            for (int i = 0; i < run; i++)
                factors->b[(k + i) * product->n + n] = column[i];
        }
    }
}

static inline void sum_products(const Product *product, const Factors *factors, int m, int n, Span depth,
                                float block[8][8]) {
    for (int row = 0; row < 8; row += 2) {
        float upper[8] = {0}, lower[8] = {0};
        const float *b = &factors->b[depth.offset * product->n + n];
        for (int k = depth.offset; k < depth.offset + depth.size; k++, b += product->n) {
            for (int i = 0; i < 8; i++) {
                upper[i] += factors->a[m + row][k] * b[i];
                lower[i] += factors->a[m + row + 1][k] * b[i];
            }
        }
        memcpy(block[row], upper, sizeof upper);
        memcpy(block[row + 1], lower, sizeof lower);
    }
}

// Scales apply to sums and in double, since a scaled factor alone may pass the range of fp32.
void sim_multiply_block(const Product *product, const Factors *factors, int m, int n, float block[8][8]) {
    if (!product->scale_count) {
        sum_products(product, factors, m, n, (Span){0, product->k}, block);
        return;
    }
    memset(block, 0, 8 * sizeof *block);
    for (int s = 0, depth = product->k / product->scale_count; s < product->scale_count; s++) {
        float part[8][8];
        sum_products(product, factors, m, n, (Span){s * depth, depth}, part);
        for (int i = 0; i < 8; i++)
            for (int j = 0; j < 8; j++)
                block[i][j] += (float)((double)part[i][j] * factors->a_scales[m + i][s] * factors->b_scales[n + j][s]);
    }
}

uint64_t sim_accumulate(const Product *product, uint64_t c, float term) {
    term = product->is_negated ? -term : term;
    if (product->d.kind == KIND_FLOAT)
        return float_bits(product->d, float_value(product->c.format, c) + term, ROUND_NEAREST_EVEN);
    int64_t sum = (int32_t)c + (int64_t)term;
    if (product->saturates)
        sum = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
    return (uint64_t)sum;
}

// A lane holds two neighbouring elements of a block: in two registers, or in the halves of one.
static void accumulate_block(Warp *warp, const Instruction *in, const float *terms, const int *c_operands, int block) {
    const Product *product = in->detail;
    bool c_is_packed = product->c.bits == 16, d_is_packed = product->d.bits == 16;
    bool is_fp32 = product->c.kind == KIND_FLOAT && !c_is_packed && !d_is_packed;
    float sign = product->is_negated ? -1 : 1;
    Lanes sums[2];
    for (int half = 0; half < 2; half++) {
        const uint64_t *c =
            operand_lanes(warp, c_operands ? c_operands[c_is_packed ? block : 2 * block + half] : ZERO_OPERAND);
        if (is_fp32)
            for (int lane = 0; lane < WARP_SIZE; lane++)
                sums[half][lane] = fp32_bits(as_fp32(c[lane]) + sign * terms[2 * lane + half]);
        else
            for (int lane = 0; lane < WARP_SIZE; lane++)
                sums[half][lane] = sim_accumulate(product, c[lane] >> 16 * half * c_is_packed, terms[2 * lane + half]);
    }
    for (int lane = 0; d_is_packed && lane < WARP_SIZE; lane++)
        sums[0][lane] |= sums[1][lane] << 16;
    set_result(warp, in, d_is_packed ? block : 2 * block, sums[0]);
    if (!d_is_packed)
        set_result(warp, in, 2 * block + 1, sums[1]);
}

void sim_multiply(Warp *warp, const Instruction *in, const Factors *factors, const int *c_operands) {
    const Product *product = in->detail;
    for (int n = 0, block = 0; n < product->n; n += 8) {
        for (int m = 0; m < product->m; m += 8, block++) {
            float terms[8 * 8];
            sim_multiply_block(product, factors, m, n, (float (*)[8])terms);
            accumulate_block(warp, in, terms, c_operands, block);
        }
    }
    warp->machine->counts->tensor_core_instructions++;
}
