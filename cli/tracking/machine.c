#include "cli/tracking/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/phases.h"

static json_t *processor_name(void) {
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    const char *name = NULL;
    while (file && !name && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        name = strncmp(line, "model name", strlen("model name")) == 0 ? strstr(line, ": ") : NULL;
    }
    if (file)
        fclose(file);
    return json_text(name ? name + 2 : "unknown");
}

json_t *machine_describe(void) {
    struct utsname system = {0};
    uname(&system);
    return json_pack("{so si so so}", "cpu", processor_name(), "cores", (int)sysconf(_SC_NPROCESSORS_ONLN), "system",
                     json_text(system.release), "architecture", json_text(system.machine));
}

static int compare_words(const void *a, const void *b) {
    return strcmp(a, b);
}

// Formatting, parsing and sorting branch and miss much as a compiler does.
double machine_yardstick_ms(void) {
    enum { WORDS = 1500, WORD_BYTES = 32 };
    static char words[WORDS][WORD_BYTES];
    double start = thread_processor_ms(), number = 1;
    for (unsigned i = 0; i < WORDS; i++) {
        snprintf(words[i], WORD_BYTES, "%.6g %x", number / 7 + i * 2654435761U % 9973, i);
        number = strtod(words[i], NULL);
    }
    qsort(words, WORDS, WORD_BYTES, compare_words);
    return thread_processor_ms() - start;
}
