// Ten times the variants, modules or entries of a suite take about ten times the processor's time.
#include "test/host/host.h"

#include <time.h>

enum { USUAL = 300, TRIES = 3, MOST_GROWTH = 25 };

static const char SOURCE[] = "import triton, triton.language as tl\n"
                             "@triton.jit\n"
                             "def k(n, C: tl.constexpr): pass\n";

typedef enum Part { COMPILING, EXPORTING, RELEASING, WARMING_UP, FINDING, PART_COUNT } Part;
static const char *const PART_NAMES[] = {"compiling", "exporting", "releasing", "warming up", "finding what is ready"};

typedef struct Run {
    int variants, module_count;
    Host host;
    tilec_module *modules[10 * USUAL];
    double seconds[PART_COUNT], last;
} Run;

static double lap(Run *run) {
    double before = run->last;
    run->last = (double)clock() / CLOCKS_PER_SEC;
    return run->last - before;
}

static void load_modules(Run *run) {
    for (int i = 0; i < run->module_count; i++) {
        char path[32];
        snprintf(path, sizeof path, "k%d.py", i);
        OK(tilec_module_load_text(run->host.context, path, SOURCE, strlen(SOURCE), NULL, &run->modules[i]));
    }
}

static void release_modules(const Run *run) {
    for (int i = 0; i < run->module_count; i++)
        tilec_module_release(run->modules[i]);
}

static void ask_for_each(const Run *run, int n, unsigned flags) {
    for (int i = 0; i < run->variants; i++) {
        tilec_arg args[] = {tilec_int(n), tilec_int(i)};
        tilec_request request = {
            .size = sizeof request, .device = run->host.device, .args = args, .arg_count = 2, .flags = flags};
        OK(tilec_launch(tilec_module_kernel_at(run->modules[i % run->module_count], 0), &request, (tilec_grid){0},
                        NULL));
    }
}

static void measure(Run *run) {
    char *suite = NULL;
    tilec_warmup *warmup = NULL;
    OK(host_open(&run->host, TILEC_DEVICE_REF, (tilec_context_options){.threads = 1, .memory_cache_bytes = 1 << 30}));
    lap(run);
    load_modules(run);
    ask_for_each(run, 3, 0);
    run->seconds[COMPILING] = lap(run);
    OK(tilec_suite_export(run->host.context, &suite));
    run->seconds[EXPORTING] = lap(run);
    release_modules(run);
    run->seconds[RELEASING] = lap(run);
    load_modules(run);
    OK(tilec_warmup_start_suite(run->host.context, run->host.device, suite, run->modules, run->module_count, &warmup));
    OK(tilec_warmup_finish(warmup));
    run->seconds[WARMING_UP] = lap(run);
    ask_for_each(run, 16, TILEC_NO_COMPILE); // which only a less specialised variant suits
    run->seconds[FINDING] = lap(run);
    tilec_free(suite);
    release_modules(run);
    host_close(&run->host);
}

// The first part that grew too much, or -1. Times under a millisecond say little, and count as one.
static int find_outgrown(bool has_module_each) {
    static Run few, many;
    few = (Run){.variants = USUAL, .module_count = has_module_each ? USUAL : 1};
    many = (Run){.variants = 10 * USUAL, .module_count = has_module_each ? 10 * USUAL : 1};
    measure(&few);
    measure(&many);
    int outgrown = -1;
    for (int part = PART_COUNT - 1; part >= 0; part--) {
        print_message("%s: %.1f ms, then %.1f\n", PART_NAMES[part], 1e3 * few.seconds[part], 1e3 * many.seconds[part]);
        if (many.seconds[part] > MOST_GROWTH * (few.seconds[part] > 1e-3 ? few.seconds[part] : 1e-3))
            outgrown = part;
    }
    return outgrown;
}

static void expect_proportion(bool has_module_each) {
    int outgrown = find_outgrown(has_module_each);
    for (int tries = 1; outgrown >= 0 && tries < TRIES; tries++)
        outgrown = find_outgrown(has_module_each);
    if (outgrown >= 0)
        fail_msg("%s takes over %d times as long", PART_NAMES[outgrown], MOST_GROWTH);
}

static void variants_of_one_kernel(void **state) {
    (void)state;
    expect_proportion(false);
}

static void a_module_for_each_variant(void **state) {
    (void)state;
    expect_proportion(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(variants_of_one_kernel),
                                       cmocka_unit_test(a_module_for_each_variant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
