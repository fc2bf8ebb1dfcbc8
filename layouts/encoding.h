// Encodings: short descriptions, for people and for passes, from which a linear layout follows once the shape is
// known. Threads that a small shape has no room for hold copies.
#ifndef TILEC_LAYOUTS_ENCODING_H
#define TILEC_LAYOUTS_ENCODING_H

#include "layouts/linear.h"
#include "support/text.h"

enum { MAX_BLOCKED_RANK = 8 };

typedef enum EncodingKind {
    ENCODING_NONE,    // a scalar, or a tile that has no layout yet
    ENCODING_BLOCKED, // each thread holds a small box; boxes tile lanes, then warps, then repeat
    ENCODING_MMA,     // a tensor-core accumulator, [M, N] or [batch, M, N]
    ENCODING_OPERAND, // a tensor-core operand in registers, for the accumulator that `mma` describes
    ENCODING_SHARED,  // a swizzled buffer in shared memory
    ENCODING_LINEAR,  // the matrix itself, for one shape only; distributed or shared
    ENCODING_TENSOR,  // a matrix in tensor memory
} EncodingKind;

// All counts are logarithms.
typedef struct BlockedEncoding {
    uint8_t per_thread[MAX_BLOCKED_RANK], lanes[MAX_BLOCKED_RANK], warps[MAX_BLOCKED_RANK];
    uint8_t order[MAX_BLOCKED_RANK]; // the fastest axis first
} BlockedEncoding;

// Under wgmma, which rows of the tile an instruction's rows stand for. Any order gives the same product if the left
// operand comes through registers, and one that is read across its buffer's rows is cheaper to read in pairs.
typedef enum RowOrder {
    ROWS_PLAIN,  // a thread's two rows are 8 apart
    ROWS_PAIRED, // they are neighbours
    ROWS_SPREAD, // they are neighbours, and two warps interleave, so that pairs of 32-bit elements meet in no bank
} RowOrder;

// Warp bits go to M, then N, then the batch; their counts are logarithms. Under wgmma, those of M are the row bits
// from 4 up. All others are the top bits of their axis, so a warp's share is one box, never smaller than 16 by 8.
typedef struct MmaEncoding {
    uint8_t is_wgmma;
    uint8_t warps_m, warps_n, warps_batch;
    uint8_t is_right_operand; // ENCODING_OPERAND: 0 for [M, K], 1 for [K, N]
    uint8_t element_bytes;    // ENCODING_OPERAND: 1, 2 or 4
    uint8_t row_order;
} MmaEncoding;

// The contiguous axis is cut into strips of `swizzle_bytes`. A strip's rows lie one after another, then come the
// other strips, then the batch. Address bits from 7 up are XORed into those from 4 up, as wgmma and TMA expect:
// three bits for 128 bytes, two for 64, one for 32, none for 16. Rows run along the other of the last two axes.
//
// A *skewed* swizzle also spreads over the banks what mma.sync reads across the rows, and only threads can use it. Of
// wide elements that is 32 bytes from each of four rows, so each of those bits goes one place further up, and the last
// to bit 4. Of bytes it is eight from every fourth row, so the row's fourth bit joins in.
typedef struct SharedEncoding {
    uint8_t contiguous_axis;
    uint8_t swizzle_bytes; // 16, 32, 64 or 128; a shorter axis makes one narrower strip, with no swizzle
    uint8_t element_bytes;
    uint8_t is_skewed;
} SharedEncoding;

// Rows lie in lanes, and run along the columns. Further blocks of rows follow in further columns.
typedef struct TensorEncoding {
    uint8_t rows; // in a block: 128, or 64
} TensorEncoding;

// Encodings compare and hash as bytes: make them with the functions below, which zero what is unused.
typedef struct Encoding {
    uint8_t kind;
    uint8_t rank;   // of the blocked, mma or operand encoding, before slicing
    uint8_t sliced; // a slice encoding: the mask of those axes that the tile lacks
    uint8_t unused;
    union {
        Layout linear;
        BlockedEncoding blocked;
        MmaEncoding mma;
        SharedEncoding shared;
        TensorEncoding tensor;
    };
} Encoding;

// Gives a thread 2^vector_bits neighbours along order[0], then spreads lanes and warps over the axes in `order`.
// Past MAX_BLOCKED_RANK the result is a linear encoding.
Encoding encoding_blocked(const Shape *shape, const uint8_t *order, int vector_bits, int warp_bits);
Encoding encoding_mma(int rank, MmaEncoding mma);
Encoding encoding_operand(const Encoding *accumulator, bool is_right_operand, int element_bytes);
// With the widest swizzle that the shape allows.
Encoding encoding_shared(const Shape *shape, int contiguous_axis, int element_bytes);
Encoding encoding_linear(const Layout *layout);
Encoding encoding_tensor(int rows);

// Null if the encoding describes a tile of this shape on 2^warp_bits warps; otherwise, why it does not.
const char *encoding_check(const Encoding *encoding, const Shape *shape, int warp_bits);
bool encoding_is_shared(const Encoding *encoding);

// Whether wgmma, tcgen05 and TMA know a buffer's encoding.
static inline bool encoding_suits_hardware(const Encoding *encoding) {
    return encoding->kind == ENCODING_SHARED && !encoding->shared.is_skewed;
}

// Computes the layout of a checked encoding. That is as quick as a lookup, so the cache keeps none.
Layout encoding_layout(const Encoding *encoding, const Shape *shape);

// An encoding that gives `layout` on `shape`: `related` itself, or `related` with other axes sliced or another axis
// contiguous, where one of those does; else the linear one. Keeps printed IR readable across changes of shape.
Encoding encoding_describe(const Layout *layout, const Shape *shape, const Encoding *related);

// One line, such as `blocked<per_thread=[1, 8], lanes=[4, 8], warps=[4, 1], order=[1, 0]>`, with real counts.
// The others read `mma<warps=[2, 2]>`, `wgmma<warps=[4, 1], rows=paired, sliced=[1]>`, `mma<warps=[2, 2],
// operand=left, element_bytes=2>`, `shared<contiguous_axis=1, swizzle_bytes=128, element_bytes=2>`,
// `tensor<rows=128>`, `linear<registers=[1], lanes=[2, 4, 8, 0, 0], warps=[16]>` and `linear<offsets=[1, 2, 5]>`.
void encoding_print(Text *out, const Encoding *encoding);

// Reads what encoding_print writes, and moves *cursor past it. Returns null, or what is wrong at *cursor.
const char *encoding_parse(const char **cursor, Encoding *encoding);

#endif
