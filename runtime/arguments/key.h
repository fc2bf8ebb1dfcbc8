// The bytes by which the memory cache and the tables of code know a request.
#ifndef TILEC_RUNTIME_ARGUMENTS_KEY_H
#define TILEC_RUNTIME_ARGUMENTS_KEY_H

#include <string.h>

#include "runtime/arguments/arguments.h"

enum { KEY_CAPACITY = 32 << 10 };

// Only `length` needs setting to start one.
typedef struct Key {
    size_t length; // past KEY_CAPACITY once it has overflowed
    unsigned char bytes[KEY_CAPACITY];
} Key;

static inline void key_add(Key *key, const void *bytes, size_t size) {
    if (key->length + size <= KEY_CAPACITY)
        memcpy(key->bytes + key->length, bytes, size);
    key->length += size;
}

// Adds the arguments' signature and, if they are for decorators, what else those can tell of them: the values and
// shapes of the consulted ones. False if an argument is faulty or the key is full; signature_of says why. Does not
// allocate.
bool key_add_arguments(Key *key, const Arguments *arguments, bool for_decorators);

#endif
