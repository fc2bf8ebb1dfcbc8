// The floats of 4 and 6 bits, and the scales, that only Blackwell's tensor cores read.
#ifndef TILEC_RUNTIME_SIM_NARROW_FLOATS_H
#define TILEC_RUNTIME_SIM_NARROW_FLOATS_H

#include "runtime/sim/decoder.h"
#include "runtime/sim/fragments.h"

// An instruction's .kind. From PRODUCT_MXF8F6F4 on they are scaled, and from PRODUCT_MXF4 a byte holds two elements.
typedef enum ProductKind {
    PRODUCT_PLAIN,
    PRODUCT_F16,
    PRODUCT_TF32,
    PRODUCT_I8,
    PRODUCT_F8F6F4,
    PRODUCT_MXF8F6F4,
    PRODUCT_MXF4,
    PRODUCT_MXF4NVF4,
} ProductKind;

ProductKind ptx_take_product_kind(Decoder *d);
// How many scales a row has in one step along k; 0 if the kind has none.
int ptx_take_scale_count(Decoder *d, ProductKind kind);
Type sim_type_in_kind(Type type, ProductKind kind);
bool sim_has_scales_of_kind(const Product *product, ProductKind kind);

// Unpacks `count` elements that have no bits between them.
void sim_unpack_adjacent(NarrowFormat format, const unsigned char *bytes, int count, float *out);
// The same where each has a byte.
void sim_unpack_spaced(NarrowFormat format, const unsigned char *bytes, int count, float *out);
// From the word's lowest bytes.
void sim_unpack_scales(const Product *product, uint32_t word, float *out);

#endif
