// Reads an entry of the disk cache, and imports an archive of entries into a folder under the working one.
#include "runtime/disk_cache.h"
#include "test/fuzz/fuzzer.h"

static void try_input(Job *job, Input input) {
    record_decode((Bytes){input.bytes, input.size}, &(Digest){0}, &(Binary){0});
    tilec_context_options options = {.size = sizeof options, .cache_folder = "imported"};
    tilec_context *context = NULL;
    if (!succeeds(tilec_context_create(&options, &context)))
        return;
    int count = 0;
    succeeds(tilec_cache_import(context, input_as_file(job, input), &count));
    tilec_context_destroy(context);
}
