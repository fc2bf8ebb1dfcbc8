// What may run ahead: of its own trip of a loop, or in a producer, of the whole program. For tile IR.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_RUNNING_AHEAD_H
#define TILEC_COMPILER_PASSES_PIPELINE_RUNNING_AHEAD_H

#include "compiler/analysis/origins.h"

typedef struct Survey {
    Function *function;
    Use **uses;
    const Origins *origins;
    uint8_t *marks; // by value id
    int known_values;
} Survey;

Survey survey_function(Function *function);

// Null if an innermost loop's loads may overtake its other operations; otherwise, why not.
const char *check_loop_order(const Survey *survey, const Op *loop);

// Readies the three questions below for the loads of an innermost loop.
void survey_loop(Survey *survey, const Op *loop);
// Whether its addresses are known trips ahead, and nothing in the loop writes there.
bool can_run_ahead(const Survey *survey, const Op *load);
bool feeds_a_dot(const Survey *survey, const Op *load);
// Whether another load's addresses or mask come from it.
bool feeds_an_address(const Survey *survey, const Op *load);

// The part of a program that a producer runs for some loads: what their addresses, and the loops and branches around
// them, are computed from.
typedef struct Slice {
    const Survey *survey;
    Origins written;
    const Op *first_ordered; // the first operation of the body that is or holds one which orders all accesses
    bool *has;               // by value id
} Slice;

Slice empty_slice(const Survey *survey);

// Adds what the load needs. Returns null; or why a producer cannot run it, and then adds nothing.
const char *slice_add(Slice *slice, const Op *load);

#endif
