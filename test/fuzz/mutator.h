// libFuzzer's interface to mutators, which has no header for C.
#ifndef TILEC_TEST_FUZZ_MUTATOR_H
#define TILEC_TEST_FUZZ_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

// Both change `bytes` in place and give the new size, at most `room`. The first is libFuzzer's own.
// NOLINTBEGIN(readability-identifier-naming)
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
// NOLINTEND(readability-identifier-naming)

#endif
