#include "runtime/devices/cuda/assembled.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

// The number that stands before `words`, or -1.
static int number_before(const char *log, const char *words) {
    for (const char *end = strstr(log, words); end; end = strstr(end + 1, words)) {
        const char *start = end;
        while (start > log && isdigit((unsigned char)start[-1]))
            start--;
        if (start < end)
            return (int)strtol(start, NULL, 10);
    }
    return -1;
}

static const char *performance_notes(Job *job, const char *log) {
    Text notes = {.job = job};
    for (const char *note = strstr(log, "(C75"); note; note = strstr(note + 1, "(C75"))
        text_printf(&notes, "%.*s\n", (int)strcspn(note, "\n"), note);
    return text_string(&notes);
}

Assembled assembled_from_log(Job *job, const char *assembler, Bytes cubin, const char *log) {
    return (Assembled){.assembler = assembler,
                       .cubin = cubin,
                       .registers = number_before(log, " registers"),
                       .spill_bytes = number_before(log, " bytes spill stores"),
                       .notes = performance_notes(job, log)};
}

void fail_as_assembler(Job *job, const char *assembler, const char *log) {
    static const char *const LACKS_OF_ROOM[] = {"Insufficient registers", "Register allocation failed",
                                                "uses too much shared data", "uses too much local data"};
    int length = (int)strlen(log);
    while (length && isspace((unsigned char)log[length - 1]))
        length--;
    for (int i = 0; i < COUNT_OF(LACKS_OF_ROOM); i++)
        if (strstr(log, LACKS_OF_ROOM[i]))
            job_fail(job, STATUS_DOES_NOT_FIT,
                     "the kernel needs more registers or memory than a thread can have; use smaller blocks or fewer "
                     "warps. As %s puts it:\n%.*s",
                     assembler, length, log);
    // The user's inline assembly can be at fault.
    job_fail(job, STATUS_INVALID, "%s refused the PTX:\n%.*s", assembler, length, log);
}

int ptx_version_of_release(int release) {
    // From the release history in the PTX ISA. CUDA 12.6 brought no new version.
    static const struct {
        int release, ptx_version;
    } NEWEST_FIRST[] = {{13010, 91}, {13000, 90}, {12090, 88}, {12080, 87}, {12070, 86}, {12050, 85},
                        {12040, 84}, {12030, 83}, {12020, 82}, {12010, 81}, {12000, 80}};
    for (int i = 0; i < COUNT_OF(NEWEST_FIRST); i++)
        if (release >= NEWEST_FIRST[i].release)
            return NEWEST_FIRST[i].ptx_version;
    return 78;
}
