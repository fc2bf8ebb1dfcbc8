// The library as a guest in a process that it does not control.
#include "test/host/guest_calls.h"
#include "test/host/host.h"

#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_loaded_variant_launches_without_allocating(void **state) {
    (void)state;
    Host host;
    tilec_variant *pinned = NULL;
    OK(host_open(&host, TILEC_DEVICE_CUDA, (tilec_context_options){0}));
    OK(step_compile(&host, (Step){"step_guessed", .n = 64}, &pinned));
    const Step steps[] = {{.n = 3, .step = 3},
                          {.n = 16, .step = 1, .flags = TILEC_NO_COMPILE},
                          {"step_guessed", .n = 70},
                          {.n = 128, .pinned = pinned}};
    for (int round = 0; round < 3; round++) {
        guest.allocations = 0;
        OK(product_run(&host, 64, 64, 0));
        for (int i = 0; i < 4; i++)
            OK(step_run(&host, steps[i]));
    }
    assert_int_equal(guest.allocations, 0);
    tilec_variant_release(pinned);
    host_close(&host);
}

static void compile_many(const Host *host, int first, int count) {
    for (int i = first; i < first + count; i++) {
        tilec_arg args[] = {tilec_typed(TILEC_FP64 + TILEC_POINTER, 16),
                            tilec_tuple((tilec_arg[]){tilec_int(2), tilec_int(3)}, 2),
                            tilec_int(2),
                            tilec_bool(true),
                            tilec_arg_of(TILEC_ARG_NONE, 0, 0),
                            tilec_float(1),
                            tilec_string(""),
                            tilec_typed(TILEC_I8, 0),
                            tilec_int(i)};
        tilec_request request = {.size = sizeof request, .device = host->device, .args = args, .arg_count = 9};
        tilec_variant *variant = NULL;
        OK(tilec_compile(host_kernel(host, "every_kind"), &request, &variant));
        tilec_variant_release(variant);
    }
}

static void many_compiles_leave_memory_flat(void **state) {
    (void)state;
    enum { SETTLING = 50, SLACK_BYTES = 128 << 10 };
    int count = count_from_environment("TILEC_TEST_COMPILES", 300);
    long before = guest.living;
    Host host;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){.memory_cache_bytes = 256 << 10}));
    compile_many(&host, 0, SETTLING);
    long settled = heap_bytes();
    compile_many(&host, SETTLING, count);
    print_message("%d compiles moved the heap from %ld to %ld bytes\n", count, settled, heap_bytes());
    assert_true(heap_bytes() < settled + SLACK_BYTES);
    assert_int_equal(host.compiles, SETTLING + count);
    host_close(&host);
    assert_int_equal(guest.living, before);
}

static const char ROUNDS[] = "import triton, triton.language as tl\n@triton.jit\n"
                             "def rounds(x, scale, THIRD: tl.constexpr = 1 / 3):\n"
                             "    tl.store(x, scale * (0.1 + THIRD))\n"
                             "    tl.store(x + 1, scale * 1e-39)\n"
                             "    tl.store(x + 2, tl.exp(scale) / 3.5)\n";

// All that the library gives for a kernel whose constants and results are rounded, as one text to free.
static void *describe_rounds(void *unused) {
    Host host;
    tilec_module *module = NULL;
    tilec_variant *variant = NULL;
    const char *ptx = NULL, *ir = NULL;
    char *suite = NULL, *all = unused;
    _Alignas(16) uint32_t bits[3] = {0};
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){0}));
    OK(tilec_module_load_text(host.context, "rounds.py", ROUNDS, strlen(ROUNDS), NULL, &module));
    tilec_arg args[] = {tilec_buffer(TILEC_FP32, bits, sizeof bits), tilec_float(0.7)};
    tilec_request request = {.size = sizeof request, .device = host.device, .args = args, .arg_count = 2};
    OK(tilec_compile(tilec_module_kernel_at(module, 0), &request, &variant));
    OK(tilec_variant_launch(variant, args, 2, (tilec_grid){1, 1, 1}, NULL));
    OK(tilec_variant_stage(variant, TILEC_STAGE_PTX, &ptx, NULL));
    OK(tilec_variant_stage(variant, TILEC_STAGE_IR, &ir, NULL));
    OK(tilec_suite_export(host.context, &suite));
    assert_true(asprintf(&all, "%s%s%s%x %x %x", ptx, ir, suite, bits[0], bits[1], bits[2]) > 0);
    tilec_free(suite);
    tilec_variant_release(variant);
    tilec_module_release(module);
    host_close(&host);
    return all;
}

static void expect_the_usual(char *usual, char *found) {
    assert_string_equal(found, usual);
    free(usual);
    free(found);
}

static void the_floating_point_mode_changes_nothing(void **state) {
    (void)state;
    char *usual = describe_rounds(NULL);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
#ifdef __SSE__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); // flushes subnormals, as -ffast-math does
#elif defined __aarch64__
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)__builtin_aarch64_get_fpcr() | 1 << 24)); // the same
#endif
    char *found = describe_rounds(NULL);
    bool is_kept = fegetround() == FE_UPWARD;
    fesetenv(FE_DFL_ENV);
    assert_true(is_kept);
    expect_the_usual(usual, found);
}

// The build makes this locale, whose decimal point is a comma, where the machine has localedef.
static void the_locale_changes_nothing(void **state) {
    (void)state;
    if (!setlocale(LC_NUMERIC, "comma"))
        skip();
    char *found = describe_rounds(NULL), half[8];
    snprintf(half, sizeof half, "%.1f", 0.5);
    setlocale(LC_ALL, "C");
    assert_string_equal(half, "0,5");
    expect_the_usual(describe_rounds(NULL), found);
}

static void *work_on_a_small_stack(void *unused) {
    char source[4096] = "import triton, triton.language as tl\n@triton.jit\ndef deep(x):\n    tl.store(x, ";
    for (int i = 0; i < 2 * 90 + 1; i++)
        strncat(source, i < 90 ? "1 + (" : i == 90 ? "tl.load(x))" : ")", sizeof source - strlen(source) - 1);
    Host host;
    tilec_module *module = NULL;
    int32_t value = 10;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){0}));
    OK(tilec_module_load_text(host.context, "deep.py", source, strlen(source), NULL, &module));
    tilec_arg arg = tilec_buffer(TILEC_I32, &value, sizeof value);
    tilec_request request = {.size = sizeof request, .device = host.device, .args = &arg, .arg_count = 1};
    OK(tilec_launch(tilec_module_kernel_at(module, 0), &request, (tilec_grid){1, 1, 1}, NULL));
    assert_int_equal(value, 100);
    OK(product_run(&host, 64, 64, 0));
    tilec_variant *guessed = NULL;
    OK(step_compile(&host, (Step){"step_guessed", .n = 64}, &guessed));
    OK(step_run(&host, (Step){.n = 128, .pinned = guessed}));
    tilec_variant_release(guessed);
    tilec_module_release(module);
    host_close(&host);
    return describe_rounds(unused);
}

static void a_stack_of_256_kib_is_enough(void **state) {
    (void)state;
    pthread_attr_t attributes;
    pthread_t thread;
    void *found = NULL;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    assert_int_equal(pthread_create(&thread, &attributes, work_on_a_small_stack, NULL), 0);
    pthread_join(thread, &found);
    pthread_attr_destroy(&attributes);
    expect_the_usual(describe_rounds(NULL), found);
}

static void a_forked_child_compiles(void **state) {
    (void)state;
    Host host;
    tilec_arg args[3];
    tilec_warmup *warmup = NULL;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){0}));
    tilec_request request = step_request(&host, (Step){.n = 3}, NULL, args);
    tilec_warmup_item item = {host_kernel(&host, NULL), &request};
    OK(tilec_warmup_start(host.context, &item, 1, &warmup));
    OK(tilec_warmup_finish(warmup));
    if (fork() == 0) {
        alarm(60);
        request.num_warps = 2;
        _exit(step_run(&host, (Step){.n = 32, .step = 5}) || tilec_warmup_start(host.context, &item, 1, &warmup) ||
              tilec_warmup_finish(warmup) || host.compiles != 3);
    }
    int status = 1;
    wait(&status);
    assert_int_equal(status, 0);
    host_close(&host);
}

// Outside cmocka, which sets handlers and prints.
static bool is_silent_and_sets_no_handler(void) {
    int output = memfd_create("output", 0);
    if (output < 0)
        return false;
    if (fork() == 0) {
        struct sigaction before[NSIG] = {0}, after = {0};
        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &before[number]);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        Host host;
        bool is_right = !host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){0}) &&
                        !product_run(&host, 64, 64, 0) && step_run(&host, (Step){"misassemble", .n = 1});
        for (int number = 1; number < NSIG; number++)
            is_right &= sigaction(number, NULL, &after) != 0 || after.sa_handler == before[number].sa_handler;
        fflush(NULL);
        _exit(!is_right);
    }
    int status = 1;
    wait(&status);
    bool is_silent = lseek(output, 0, SEEK_END) == 0;
    close(output);
    return status == 0 && is_silent;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_variant_launches_without_allocating),
        cmocka_unit_test(many_compiles_leave_memory_flat),
        cmocka_unit_test(the_floating_point_mode_changes_nothing),
        cmocka_unit_test(the_locale_changes_nothing),
        cmocka_unit_test(a_stack_of_256_kib_is_enough),
        cmocka_unit_test(a_forked_child_compiles),
    };
    if (!is_silent_and_sets_no_handler()) {
        fputs("the library printed, or set a signal handler\n", stderr);
        return 1;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
