// From a value to the argument that the library takes.
#ifndef TILEC_SUPPORT_VALUES_PASSING_H
#define TILEC_SUPPORT_VALUES_PASSING_H

#include "support/values/values.h"

// Gives a buffer its address on a device.
typedef void *Placer(void *data, const char *name, Buffer *buffer);

// Gives a stand-in address.
Placer place_nowhere;

typedef struct Passing {
    Job *job;
    Placer *place;
    void *data;
    bool needs_value; // it will be launched, so a type will not do
} Passing;

tilec_arg value_to_argument(const Passing *passing, const char *name, Value value);

// The other way, for numbers, strings, and buffers, which have no content. Anything else is None.
Value value_of_argument(Job *job, const tilec_arg *arg);

#endif
