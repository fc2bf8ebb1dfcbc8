#include "cli/dumps.h"

#include <inttypes.h>
#include <string.h>

#include "cli/files.h"
#include "support/values/npy.h"

typedef struct DumpFile {
    const char *variable, *path;
    Bytes content; // empty until the launch has given the value
    const char *summary;
} DumpFile;

struct DumpFiles {
    Job *job;
    LIST(DumpFile) files;
    const tilec_dump *latest;
    bool lacks_memory;
};

static const char *summarise(Job *job, const tilec_dump *dump) {
    Text text = {.job = job};
    text_add(&text, tilec_type_name(dump->type));
    for (int axis = 0; axis < dump->rank; axis++)
        text_printf(&text, "%s%" PRId64 "%s", axis ? ", " : "[", dump->shape[axis], axis + 1 < dump->rank ? "" : "]");
    text_printf(&text, " from %s:%d in program (%" PRId64 ", %" PRId64 ", %" PRId64 ")", dump->path, dump->line,
                dump->program.x, dump->program.y, dump->program.z);
    return text_string(&text);
}

static void encode_latest(Job *job, void *data) {
    const DumpFiles *dumps = data;
    const tilec_dump *dump = dumps->latest;
    Buffer buffer = {.type = element_type_named(tilec_type_name(dump->type)), .rank = dump->rank};
    memcpy(buffer.shape, dump->shape, (size_t)dump->rank * sizeof *dump->shape);
    buffer_count_elements(&buffer);
    for (DumpFile *file = dumps->files.items; file < dumps->files.items + dumps->files.count; file++) {
        if (strcmp(file->variable, dump->name) != 0)
            continue;
        file->content = npy_encode(job, &buffer, dump->elements);
        file->summary = summarise(job, dump);
    }
}

// A failure must not unwind through the library.
static void receive(void *execution, const tilec_dump *dump) {
    DumpFiles *dumps = ((Execution *)execution)->dumps;
    dumps->latest = dump;
    dumps->lacks_memory |= job_run(dumps->job, encode_latest, dumps) != STATUS_OK;
}

static DumpFile read_request(Job *job, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        job_fail(job, STATUS_USAGE, "write --dump VARIABLE=PATH.npy, not --dump %s", text);
    DumpFile file = {.variable = job_copy(job, text, (size_t)(equals - text)), .path = equals + 1};
    const char *option = job_format(job, "--dump %s", file.variable);
    output_claim(job, (Claim){.option = option, .path = file.path, .kind = FILE_ARRAY});
    return file;
}

void dumps_request(Execution *execution) {
    Job *job = execution->launch->job;
    const Strings *texts = &execution->launch->bindings.session->options->given[OPTION_DUMP];
    DumpFiles *dumps = execution->dumps = NEW(job, DumpFiles);
    dumps->job = job;
    Strings names = {0};
    for (int i = 0; i < texts->count; i++) {
        PUSH(job, dumps->files, read_request(job, texts->items[i]));
        PUSH(job, names, dumps->files.items[i].variable);
    }
    outputs_check(job);
    execution->options.dumped = names.items;
    execution->options.dumped_count = names.count;
    execution->options.dump = receive;
}

void dumps_write(const Execution *execution, bool has_failed) {
    const DumpFiles *dumps = execution->dumps;
    if (dumps->lacks_memory)
        job_fail(dumps->job, STATUS_NO_MEMORY, "out of memory");
    for (const DumpFile *file = dumps->files.items; file < dumps->files.items + dumps->files.count; file++) {
        if (!file->content.size) {
            say("note: %s is not written, since %s", file->path,
                has_failed ? job_format(dumps->job, "%s had no value yet", file->variable) : "the grid is empty");
            continue;
        }
        file_write(dumps->job, file->path, file->content);
        say("%s is %s: %s", file->path, file->variable, file->summary);
    }
}
