// The second address analysis: a tile of integers or pointers as origin + Σ coordinate × step, where it can.
//
//     base + (start + rows[:, None]) * stride + columns[None, :]      origin: base + start * stride   steps: stride, 1
//
// Integers wrap, so the form holds modulo their width. Where an offset is widened, it holds only if the offset does not
// wrap within the tile. Likewise `(start + rows) % n` has the form only while the tile does not reach across n. The
// finder builds the test of all that.
#ifndef TILEC_COMPILER_ANALYSIS_STRIDED_H
#define TILEC_COMPILER_ANALYSIS_STRIDED_H

#include "compiler/analysis/addresses.h"
#include "compiler/ir/builder.h"

enum { STRIDED_RANK = 2 };

// All are scalars. A step has the tile's type, or for pointers is an i64 count of elements; null stands for zero.
typedef struct Strided {
    Value *origin;
    Value *steps[STRIDED_RANK];
} Strided;

// An upper bound: `start` plus the coordinate is below `limit`.
typedef struct Edge {
    Value *start, *limit;
} Edge;

typedef struct StrideFinder {
    Builder *builder;
    const AddressFacts *facts;
    Value *holds;     // an i1: whether all the forms found so far are exact
    Value *remainder; // an i64 that the host can work out. Where it is not zero, `holds` fails for some tiles
    Edge wrap;        // the last run that must end below a limit, if any
    int wrap_length;
    Table found;
} StrideFinder;

StrideFinder stride_finder(Builder *builder, const AddressFacts *facts);

// Null if the value has no such form.
const Strided *find_strided(StrideFinder *finder, Value *value);

// Adds to `holds` a condition; or that a signed tile with this form does not wrap.
void require_condition(StrideFinder *finder, Value *condition);
void require_no_wrap(StrideFinder *finder, const Value *tile, const Strided *form);

// The axis, if the tile only counts up by one along it; else -1.
int counting_axis(const Strided *form);

static inline bool is_uniform(const Strided *form) {
    return !form->steps[0] && !form->steps[1];
}

// For a broadcast, permutation, hint or a reshape that only adds or drops axes of extent 1: the operand's
// axis that each of the result's runs along, or -1. False for anything else.
bool source_axes(const Op *op, int axes[STRIDED_RANK]);

#endif
