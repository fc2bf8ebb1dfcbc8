// Reads a NumPy file.
#include "cli/npy.h"
#include "test/fuzz/fuzzer.h"

static void try_input(Job *job, Input input) {
    npy_read(job, input_as_file(job, input), NULL);
}
