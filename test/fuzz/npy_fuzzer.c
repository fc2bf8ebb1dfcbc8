// Reads a NumPy file, as its own type or, by the input's length, as the bits of one that NumPy lacks.
#include "support/values/npy.h"
#include "test/fuzz/fuzzer.h"

static void try_input(Job *job, Input input) {
    static const char *const READ_AS[] = {"", "", "bf16", "fp8e5"};
    npy_read(job, "x.npy", (Bytes){input.bytes, input.size}, element_type_named(READ_AS[input.size % 4]));
}
