// Counts and refuses the calls for memory and files of a copy of the library in which they are renamed.
#ifndef TILEC_TEST_HOST_GUEST_CALLS_H
#define TILEC_TEST_HOST_GUEST_CALLS_H

#include <stdbool.h>

typedef struct Guest {
    _Atomic long allocations, living;
    // The call that counts one of these down to zero fails.
    _Atomic int allocations_until_failure, file_calls_until_failure;
    bool refused_a_removal;
} Guest;

extern Guest guest;

// The heap as a whole, LLVM's part included.
long heap_bytes(void);

#endif
