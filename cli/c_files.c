#include "cli/c_files.h"

#include <string.h>

#include "cli/files.h"
#include "support/output.h"

static const char *claim_file(Job *job, const char *option, const char *name, const char *suffix) {
    static const char mark[] = "// Made by tilec ";
    int stem = (int)strlen(name) - (has_suffix(name, ".c") || has_suffix(name, ".h") ? 2 : 0);
    const char *own = job_format(job, "%.*s%s", stem, name, suffix);
    output_claim(job, (Claim){.option = option, .path = own, .mark = strcmp(own, name) == 0 ? NULL : mark});
    return own;
}

CFiles c_files_claim(Job *job, const char *option, const char *name) {
    const char *source = claim_file(job, option, name, ".c");
    return (CFiles){claim_file(job, option, name, ".h"), source};
}

void c_files_write(Job *job, CFiles files, const char *header, const char *source) {
    outputs_check(job);
    Output *first = output_open(job, files.source), *second = output_open(job, files.header);
    output_add(job, first, source, strlen(source));
    output_add(job, second, header, strlen(header));
    output_commit(job, first);
    output_commit(job, second);
}
