// Reads a NumPy file, as its own type or, by the input's length, as the bits of one that NumPy lacks.
#include "cli/npy.h"
#include "test/fuzz/fuzzer.h"

static void try_input(Job *job, Input input) {
    static const char *const READ_AS[] = {"", "", "bf16", "fp8e5"};
    npy_read(job, input_as_file(job, input), element_type_named(READ_AS[input.size % 4]));
}
