// Which buffers a kernel takes its bearings from, such as indices and lengths. Made-up content would have it do other
// work than in the program, or leave its bounds.
#ifndef TILEC_RUNTIME_SUITES_STEERING_H
#define TILEC_RUNTIME_SUITES_STEERING_H

#include "compiler/ir/ir.h"

typedef enum Steering {
    STEERS_NOTHING,
    STEERS_ACCESSES, // its content goes into an address, a mask, a loop's bound or a branch
    HOLDS_ADDRESSES  // it is, or holds, an integer that becomes a pointer; so its value means nothing elsewhere
} Steering;

// One for each of the function's parameters.
const Steering *find_steering(Function *function);

#endif
