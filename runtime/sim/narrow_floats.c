#include "runtime/sim/narrow_floats.h"

ProductKind ptx_take_product_kind(Decoder *d) {
    return (ProductKind)ptx_take_choice(
        d, "- kind::f16 kind::tf32 kind::i8 kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4", PRODUCT_PLAIN);
}

int ptx_take_scale_count(Decoder *d, ProductKind kind) {
    if (kind < PRODUCT_MXF8F6F4)
        return 0;
    int usual = kind == PRODUCT_MXF8F6F4 ? 1 : 2;
    int count = ptx_take_choice(d, "- scale_vec::1X scale_vec::2X - scale_vec::4X", 0);
    if (!count)
        count = usual * (1 + ptx_take_choice(d, "block32 block16", kind == PRODUCT_MXF4NVF4 ? -1 : 0));
    ptx_require(d, ptx_take(d, "block_scale") && (count == usual || (count == MAX_SCALES && kind == PRODUCT_MXF4NVF4)));
    return count;
}

Type sim_type_in_kind(Type type, ProductKind kind) {
    if (kind >= PRODUCT_MXF4 && type.kind == KIND_NARROW && type.format == NARROW_E2M1)
        type.bits = 4;
    return type;
}

bool sim_has_scales_of_kind(const Product *product, ProductKind kind) {
    return product->scales_are_powers || (kind == PRODUCT_MXF4NVF4 && product->scale_count == MAX_SCALES);
}

static int bits_of(NarrowFormat format) {
    return format == NARROW_E2M1 ? 4 : 6;
}

// These have no infinity and no NaN. Bits above the sign are ignored.
static float narrow_value(NarrowFormat format, unsigned bits) {
    int exponent_bits = format == NARROW_E3M2 ? 3 : 2, fraction_bits = bits_of(format) - 1 - exponent_bits;
    int exponent = (int)(bits >> fraction_bits & low_mask(exponent_bits)), bias = (1 << (exponent_bits - 1)) - 1;
    unsigned digits = (bits & (unsigned)low_mask(fraction_bits)) | (unsigned)(exponent > 0) << fraction_bits;
    float magnitude = ldexpf((float)digits, max_int(exponent, 1) - bias - fraction_bits);
    return bits >> (bits_of(format) - 1) & 1 ? -magnitude : magnitude;
}

void sim_unpack_adjacent(NarrowFormat format, const unsigned char *bytes, int count, float *out) {
    for (int i = 0, width = bits_of(format); i < count; i++) {
        int first = i * width, last = first + width - 1;
        out[i] = narrow_value(format, (bytes[first / 8] | (unsigned)bytes[last / 8] << 8) >> first % 8);
    }
}

// The sign is bit 5 of the byte in every format.
void sim_unpack_spaced(NarrowFormat format, const unsigned char *bytes, int count, float *out) {
    for (int i = 0; i < count; i++)
        out[i] = narrow_value(format, bytes[i] >> (6 - bits_of(format)));
}

void sim_unpack_scales(const Product *product, uint32_t word, float *out) {
    for (int i = 0; i < product->scale_count; i++, word >>= 8) {
        int byte = (int)(word & 0xFF);
        if (product->scales_are_powers)
            out[i] = byte == 0xFF ? NAN : ldexpf(1, byte - 127);
        else
            out[i] = (float)float_value(FLOAT_E4M3, word & 0x7F);
    }
}
