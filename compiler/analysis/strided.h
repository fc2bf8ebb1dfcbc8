// The second address analysis: a tile of integers or pointers as origin + Σ coordinate × step, where it can.
// Integers wrap, so the form holds modulo their width. Where an offset is widened, it holds only if the offset does not
// wrap within the tile, and the finder builds the test of that.
#ifndef TILEC_COMPILER_ANALYSIS_STRIDED_H
#define TILEC_COMPILER_ANALYSIS_STRIDED_H

#include "compiler/analysis/addresses.h"
#include "compiler/ir/builder.h"

enum { BOX_RANK = 2 };

// Steps are known at launch; those of pointers count elements.
typedef struct Strided {
    Value *origin; // a scalar: the first element
    LaunchValue steps[BOX_RANK];
} Strided;

typedef struct StrideFinder {
    Builder *builder; // builds the origins
    const AddressFacts *facts;
    Value *holds; // an i1 scalar: whether all the forms found so far are exact. Start it as true
    Table found;
} StrideFinder;

// Null if the value has no such form.
const Strided *find_strided(StrideFinder *finder, Value *value);

// Adds to `holds` that a signed tile with this form does not wrap.
void require_no_wrap(StrideFinder *finder, const Value *tile, const Strided *form);

static inline bool launch_value_is(const LaunchValue *value, int64_t constant) {
    return value->count == 0 && value->constant == constant;
}

// For a broadcast, permutation, hint or a reshape that only adds or drops axes of extent 1: the operand's
// axis that each of the result's runs along, or -1. False for anything else.
bool source_axes(const Op *op, int axes[BOX_RANK]);

#endif
