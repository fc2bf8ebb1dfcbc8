#include "compiler/analysis/affine.h"

// The greatest stride that still counts as a small step, for guesses.
enum { NEAR_STEP = 8 };

static void normalise(Affine *a) {
    a->modulus = min_int(a->modulus, a->width);
    a->residue &= low_mask(a->modulus);
    a->near &= ~a->known;
    FOR_EACH_BIT (bit, a->known)
        a->stride[bit] &= low_mask(a->width);
}

Affine affine_unknown(int width, uint32_t constant) {
    return (Affine){.known = constant, .width = width};
}

Affine affine_constant(int width, uint32_t all_bits, uint64_t value) {
    return (Affine){.known = all_bits, .width = width, .modulus = width, .residue = value & low_mask(width)};
}

// The known bits whose strides, read as unsigned, are below 2^limit.
static uint32_t bits_below(const Affine *a, int limit) {
    uint32_t bits = 0;
    FOR_EACH_BIT (bit, a->known)
        bits |= (uint32_t)(a->stride[bit] <= low_mask(limit)) << bit;
    return bits;
}

uint32_t affine_constant_bits(const Affine *a) {
    return bits_below(a, 0);
}

static uint64_t step_size(const Affine *a, uint32_t bit) {
    int64_t step = sign_extend(a->stride[bit], a->width);
    return step < 0 ? -(uint64_t)step : (uint64_t)step;
}

static uint32_t near_bits(const Affine *a) {
    uint32_t near = a->near;
    FOR_EACH_BIT (bit, a->known)
        near |= (uint32_t)(a->stride[bit] && step_size(a, bit) <= NEAR_STEP) << bit;
    return near;
}

// Bits along which one of the two takes small steps, and neither takes large ones.
static uint32_t near_in_both(const Affine *a, const Affine *b) {
    uint32_t near_a = near_bits(a), near_b = near_bits(b);
    return (near_a | near_b) & (near_a | affine_constant_bits(a)) & (near_b | affine_constant_bits(b));
}

// Stops knowing these bits' strides.
static void affine_forget(Affine *a, uint32_t bits) {
    a->near |= near_bits(a) & bits;
    FOR_EACH_BIT (bit, a->known & bits) {
        a->modulus = min_int(a->modulus, lowest_bit(a->stride[bit]));
        a->stride[bit] = 0;
    }
    a->known &= ~bits;
    normalise(a);
}

static Affine keep_only(const Affine *a, uint32_t bits) {
    Affine kept = *a;
    if (a->known & ~bits)
        affine_forget(&kept, ~bits);
    return kept;
}

int affine_alignment(const Affine *a, uint32_t skipped) {
    uint64_t terms = a->residue;
    FOR_EACH_BIT (bit, a->known & ~skipped)
        terms |= a->stride[bit];
    return min_int(a->modulus, lowest_bit(terms));
}

Affine affine_either(const Affine *a, const Affine *b, uint32_t constant) {
    uint32_t same = 0;
    FOR_EACH_BIT (bit, a->known & b->known & constant)
        same |= (uint32_t)(a->stride[bit] == b->stride[bit]) << bit;
    Affine either = keep_only(a, same), other = keep_only(b, same);
    either.modulus = min_int(min_int(either.modulus, other.modulus), lowest_bit(either.residue ^ other.residue));
    either.near |= other.near;
    normalise(&either);
    return either;
}

Affine affine_add(const Affine *a, const Affine *b) {
    Affine sum = keep_only(a, b->known), other = keep_only(b, a->known);
    FOR_EACH_BIT (bit, sum.known)
        sum.stride[bit] += other.stride[bit];
    sum.modulus = min_int(sum.modulus, other.modulus);
    sum.residue += other.residue;
    sum.near = near_in_both(a, b);
    normalise(&sum);
    return sum;
}

Affine affine_scale(const Affine *a, uint64_t factor) {
    Affine product = *a;
    FOR_EACH_BIT (bit, a->known)
        product.stride[bit] *= factor;
    product.modulus += lowest_bit(factor);
    product.residue *= factor;
    if (factor > NEAR_STEP && factor != UINT64_MAX)
        product.near = 0;
    normalise(&product);
    return product;
}

static bool is_one_number(const Affine *a) {
    return a->modulus == a->width && affine_constant_bits(a) == a->known;
}

Affine affine_multiply(const Affine *a, const Affine *b) {
    if (is_one_number(b))
        return affine_scale(a, (uint64_t)sign_extend(b->residue, b->width));
    if (is_one_number(a))
        return affine_scale(b, (uint64_t)sign_extend(a->residue, a->width));
    uint32_t constant = affine_constant_bits(a) & affine_constant_bits(b);
    Affine left = keep_only(a, constant), right = keep_only(b, constant);
    Affine product = affine_unknown(a->width, constant);
    product.modulus = min_int(left.modulus + affine_alignment(&right, 0), right.modulus + affine_alignment(&left, 0));
    product.residue = left.residue * right.residue;
    normalise(&product);
    return product;
}

// A value *splits* at a position if summing its terms never carries across it. Its low part is then known exactly,
// and its high part changes only along the bits whose strides reach that high. Most rules below rest on this.

// The least and greatest sum of the terms' low parts.
static Range low_range(const Affine *a, int position) {
    Range range = {a->residue & low_mask(position), a->residue & low_mask(position)};
    FOR_EACH_BIT (bit, a->known)
        range.most += a->stride[bit] & low_mask(position);
    return range;
}

static bool splits_at(const Affine *a, int position) {
    return position <= a->modulus && low_range(a, position).most <= low_mask(position);
}

// Leaves the sign bit in the high part.
static int highest_split(const Affine *a, int limit) {
    int position = min_int(min_int(limit, a->modulus), a->width - 1);
    while (!splits_at(a, position))
        position--;
    return position;
}

// A value that has a's low part, and a high part that depends only on b and on a's high part.
static Affine keep_low_part(const Affine *a, const Affine *b, int limit) {
    int position = highest_split(a, limit);
    Affine result = keep_only(a, bits_below(a, position) & affine_constant_bits(b));
    result.modulus = min_int(result.modulus, position);
    normalise(&result);
    return result;
}

// A step is the same in a wider type if the range has no room for it to have wrapped, or if it stays below a split.
Affine affine_resize(const Affine *a, int width, bool is_signed, Range range) {
    Affine result = *a;
    if (width > a->width) {
        uint32_t exact = bits_below(a, highest_split(a, a->width));
        FOR_EACH_BIT (bit, a->known)
            exact |= (uint32_t)(range.most - range.least + step_size(a, bit) <= low_mask(a->width)) << bit;
        affine_forget(&result, ~exact);
        FOR_EACH_BIT (bit, exact)
            result.stride[bit] = (uint64_t)sign_extend(a->stride[bit], a->width);
        if (result.modulus == a->width) {
            result.modulus = width;
            result.residue = is_signed ? (uint64_t)sign_extend(result.residue, a->width) : result.residue;
        }
    }
    result.width = width;
    normalise(&result);
    return result;
}

Affine affine_shift_right(const Affine *a, int shift, bool is_signed, Range range) {
    int position = highest_split(a, shift);
    if (position < shift) {
        Affine result = affine_unknown(a->width, bits_below(a, position));
        result.near = near_bits(a) & ~result.known;
        return result;
    }
    Affine high = *a;
    FOR_EACH_BIT (bit, a->known)
        high.stride[bit] >>= shift;
    high.width -= shift;
    high.modulus -= shift;
    high.residue >>= shift;
    return affine_resize(&high, a->width, is_signed, range);
}

// Truncation puts the steps of a negative run one place later than the multiples of the divisor, so such a run keeps
// only its congruence.
Affine affine_divide(Opcode code, const Affine *a, const Affine *b, bool may_be_negative) {
    int alignment = affine_alignment(b, 0);
    uint32_t constant = affine_constant_bits(b);
    if (code == OP_DIV) {
        Affine quotient =
            affine_unknown(a->width, constant & bits_below(a, may_be_negative ? 0 : highest_split(a, alignment)));
        quotient.near = near_bits(a) & ~quotient.known;
        return quotient;
    }
    if (!may_be_negative)
        return keep_low_part(a, b, alignment);
    Affine rest = keep_only(a, constant & affine_constant_bits(a));
    rest.modulus = min_int(rest.modulus, alignment);
    normalise(&rest);
    return rest;
}

// How many of every element's lowest bits are ones.
static int low_ones(const Affine *a) {
    Affine all = keep_only(a, 0);
    return lowest_bit(~all.residue);
}

// `b` is the operand whose low bits are fixed.
static Affine bitwise_with(Opcode code, const Affine *a, const Affine *b) {
    int zeros = affine_alignment(b, 0);
    if (code != OP_AND)
        return keep_low_part(a, b, zeros);
    if (!zeros)
        return keep_low_part(a, b, low_ones(b));
    Affine result = affine_unknown(a->width, bits_below(a, highest_split(a, zeros)) & affine_constant_bits(b));
    result.modulus = max_int(zeros, affine_alignment(a, 0));
    return result;
}

// A step that lies wholly above a constant mask changes nothing under it, whatever carries the other steps make.
static uint32_t masked_out_bits(const Affine *a, const Affine *mask) {
    uint32_t bits = 0;
    if (is_one_number(mask) && mask->residue)
        FOR_EACH_BIT (bit, a->known)
            bits |= (uint32_t)(lowest_bit(a->stride[bit]) > highest_bit(mask->residue)) << bit;
    return bits;
}

Affine affine_bitwise(Opcode code, const Affine *a, const Affine *b) {
    Affine first = bitwise_with(code, a, b), second = bitwise_with(code, b, a);
    if (code == OP_AND) {
        first.known |= masked_out_bits(a, b);
        normalise(&first);
    }
    int gain = count_bits(second.known) - count_bits(first.known);
    return gain > 0 || (gain == 0 && second.modulus > first.modulus) ? second : first;
}

static bool is_decided(Predicate predicate, Range a, Range b) {
    switch (predicate) {
    case COMPARE_LT:
    case COMPARE_GE: return a.most < b.least || a.least >= b.most;
    case COMPARE_LE:
    case COMPARE_GT: return a.most <= b.least || a.least > b.most;
    default: return a.most < b.least || a.least > b.most || (a.least == b.most && a.most == b.least);
    }
}

// Where the low parts always compare the same way, the result depends only on the high parts.
Affine affine_compare(Predicate predicate, const Affine *a, const Affine *b) {
    uint32_t constant = 0, both = a->known & b->known;
    int limit = min_int(min_int(a->modulus, b->modulus), a->width - 1);
    for (int position = 0; position <= limit && constant != both; position++)
        if (splits_at(a, position) && splits_at(b, position) &&
            is_decided(predicate, low_range(a, position), low_range(b, position)))
            constant |= bits_below(a, position) & bits_below(b, position);
    return affine_unknown(1, constant);
}
