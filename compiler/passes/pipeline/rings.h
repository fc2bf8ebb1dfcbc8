// Producer warps: the pass, then its steps, each in a file of its own.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_RINGS_H
#define TILEC_COMPILER_PASSES_PIPELINE_RINGS_H

#include "compiler/ir/ir.h"

typedef struct ProducerForm {
    bool persists, stores_boxes, fetches_residents, fetches_epilogue;
} ProducerForm;

typedef enum Specialised { SPECIALISED, SPECIALISED_NOT_IN_THIS_FORM, SPECIALISED_IN_NO_FORM } Specialised;

// Whether the target allows one, and some loop would gain by it.
bool wants_a_producer(Function *function);
Specialised specialise_warps(Function *function, ProducerForm form);

// Whether two programs would have registers on one multiprocessor, but for their producers.
bool producer_crowds_out_a_program(Function *function);

bool has_loop_for_a_producer(const Function *function);

// Lowers each wgmma loop's prefetched loads to produce and acquire on rings, which it adds to `rings` unattached.
// False, with the function half changed, unless there is such a loop and each of those loads is a box.
bool feed_dots_from_rings(Function *function, ProducerForm form, ValueList *rings);

// Gives produce and acquire their turns, and releases each stage after its last use.
void take_turns(Function *function, const ValueList *rings);

// Wraps the body in a loop over the grid, if all programs do the same amount of work. Says whether it did.
bool make_persistent(Function *function);

// Sends stores that would convert a tile's layout through the tensor memory accelerator. Says whether there was one.
bool store_through_maps(Function *function);

#endif
