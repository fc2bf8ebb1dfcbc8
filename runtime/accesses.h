// What a variant may do to memory, from its IR.
#ifndef TILEC_RUNTIME_ACCESSES_H
#define TILEC_RUNTIME_ACCESSES_H

#include "runtime/variant.h"

// The caller gives the arrays, zeroed, with a member for each parameter. The second may be null.
typedef struct Footprint {
    unsigned *accesses;     // as from tilec_variant_accesses
    bool *holds_addresses;  // a 64-bit integer, or a buffer of them, from which it may make an address to write to
    bool writes_elsewhere;  // through a pointer that is derived from no pointer parameter
    bool follows_addresses; // a written address may be loaded through another loaded one
} Footprint;

// `function` is from code_specialise.
void find_footprint(const Code *code, Function *function, Footprint *footprint);

#endif
