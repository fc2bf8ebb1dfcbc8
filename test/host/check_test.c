// What a host can ask of a launch's bounds, of its check, and of a long launch on the CPU.
#include "test/host/host.h"

static const char SOURCE[] = "import triton, triton.language as tl\n"
                             "@triton.jit\n"
                             "def copy(x, out, stride, n):\n"
                             "    i = tl.arange(0, 32)\n"
                             "    tl.store(out + i, tl.load(x + i * stride, i < n), i < n)\n"
                             "@triton.jit\n"
                             "def follow(table, out):\n"
                             "    target = tl.load(table).to(tl.pointer_type(tl.int32))\n"
                             "    tl.store(target, tl.load(target) + 1)\n"
                             "    tl.store(out, tl.load(target))\n"
                             "@triton.jit\n"
                             "def total(x, out):\n"
                             "    tl.store(out, tl.load(out) + tl.load(x + tl.program_id(0)))\n"
                             "@triton.jit\n"
                             "def either(a, b, n):\n"
                             "    i = tl.arange(0, 32)\n"
                             "    tl.store(tl.where(i < n, a + i, b + i - n), 1, i < n + 4)\n"
                             "@triton.jit\n"
                             "def branch(a, b, n):\n"
                             "    tl.store((a if n > 0 else b) + n - 1, 1)\n"
                             "@triton.jit\n"
                             "def add_ones(out, n):\n"
                             "    i = tl.arange(0, 512)\n"
                             "    tl.atomic_add(out + i, tl.where(i < n, 1.0, 0.0))\n"
                             "@triton.jit\n"
                             "def swap(a, b, n):\n"
                             "    for i in range(n):\n"
                             "        tl.store(a + i, 1)\n"
                             "        a, b = b, a\n"
                             "@triton.jit\n"
                             "def endless(x):\n"
                             "    while tl.load(x) != -1:\n"
                             "        tl.store(x, tl.load(x) ^ 1)\n";

static const tilec_grid ONE = {1, 1, 1};

static int open_host(void **state, tilec_device_kind kind) {
    Host *host = *state = malloc(sizeof(Host));
    OK(host_open(host, kind, (tilec_context_options){0}));
    tilec_module_release(host->module);
    OK(tilec_module_load_text(host->context, "bounds.tile", SOURCE, strlen(SOURCE), NULL, &host->module));
    return 0;
}

static int open_sim(void **state) {
    return open_host(state, TILEC_DEVICE_SIM);
}

static int open_ref(void **state) {
    return open_host(state, TILEC_DEVICE_REF);
}

static int open_gpu(void **state) {
    return open_host(state, TILEC_DEVICE_CUDA);
}

static int close_host(void **state) {
    host_close(*state);
    free(*state);
    return 0;
}

static tilec_arg words(const int32_t *first, size_t count) {
    return tilec_buffer(TILEC_I32, first, count * sizeof *first);
}

static tilec_error *launch(const Host *host, const char *kernel, const tilec_arg *args, int count,
                           tilec_launch_options options) {
    tilec_request request = {.size = sizeof request, .device = host->device, .args = args, .arg_count = count};
    options.size = sizeof options;
    return tilec_launch(host_kernel(host, kernel), &request, ONE, &options);
}

static void remember_verdict(void *text, const tilec_verdict *verdict) {
    snprintf(text, 256, "%s %d %s", verdict->name, verdict->has_failed, verdict->summary);
}

static tilec_error *check(const Host *host, const char *kernel, const tilec_arg *args, int count, int programs,
                          tilec_launch_options given, char *verdict) {
    tilec_request request = {.size = sizeof request, .device = host->device, .args = args, .arg_count = count};
    tilec_variant *variant = NULL;
    OK(tilec_compile(host_kernel(host, kernel), &request, &variant));
    given.size = sizeof given;
    tilec_check_options options = {.size = sizeof options, .launch = &given, .report = remember_verdict};
    options.host = verdict;
    tilec_error *error = tilec_check(variant, args, count, (tilec_grid){programs, 1, 1}, &options);
    tilec_variant_release(variant);
    return error;
}

static void a_pointer_stays_in_its_own_buffer(void **state) {
    _Alignas(16) int32_t memory[64] = {0};
    tilec_arg args[] = {words(memory, 8), words(memory + 8, 32), tilec_int(1), tilec_int(8)};
    OK(launch(*state, "copy", args, 4, (tilec_launch_options){0}));
    args[3] = tilec_int(9);
    tilec_error *error = launch(*state, "copy", args, 4, (tilec_launch_options){0});
    assert_true(strstr(tilec_error_message(error), "8 of 'x'") || strstr(tilec_error_message(error), "8 of `x`"));
    FAILS(error, TILEC_INVALID, "out of bounds");
    tilec_arg whole = words(memory, 64);
    OK(launch(*state, "copy", args, 4, (tilec_launch_options){.reachable = &whole, .reachable_count = 1}));
}

static void a_chosen_pointer_stays_in_the_buffer_that_was_chosen(void **state) {
    _Alignas(16) int32_t memory[64] = {0};
    const char *kernels[] = {"either", "branch", "swap"};
    for (int i = 0; i < 3; i++) {
        tilec_arg args[] = {words(memory, 8), words(memory + 8, 32), tilec_int(8)};
        OK(launch(*state, kernels[i], args, 3, (tilec_launch_options){0}));
        args[2] = tilec_int(9);
        FAILS(launch(*state, kernels[i], args, 3, (tilec_launch_options){0}), TILEC_INVALID, "element 8 of 'a'");
    }
}

static void a_view_has_only_its_elements(void **state) {
    _Alignas(16) int32_t memory[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, out[32] = {0};
    char verdict[256];
    tilec_arg args[] = {words(memory + 9, 1), words(out, 32), tilec_int(-3), tilec_int(4)};
    tilec_view view = {memory + 9, 4, 1, (int64_t[]){4}, (int64_t[]){-12}, 0};
    tilec_launch_options options = {.views = &view, .view_count = 1};
    OK(check(*state, "copy", args, 4, 1, options, verdict));
    assert_memory_equal(out, ((int32_t[]){9, 6, 3, 0}), 16);
    args[2] = tilec_int(-2);
    FAILS(launch(*state, "copy", args, 4, options), TILEC_INVALID, "in a gap");
    args[2] = tilec_int(3);
    FAILS(launch(*state, "copy", args, 4, options), TILEC_INVALID, "element 3 of");

    // The first two columns of three rows of four.
    view = (tilec_view){memory, 40, 2, (int64_t[]){3, 2}, (int64_t[]){16, 4}, 0};
    tilec_arg columns[] = {words(memory, 10), words(out, 32), tilec_int(4), tilec_int(3)};
    OK(launch(*state, "copy", columns, 4, options));
    columns[2] = tilec_int(1);
    FAILS(launch(*state, "copy", columns, 4, options), TILEC_INVALID, "in a gap");
}

static void zero_may_be_added_to_a_views_padding(void **state) {
    _Alignas(16) float memory[512] = {0};
    char verdict[256];
    tilec_arg args[] = {tilec_buffer(TILEC_FP32, memory, 24), tilec_int(6)};
    tilec_view view = {memory, 24, 1, (int64_t[]){6}, (int64_t[]){4}, sizeof memory - 24};
    tilec_launch_options options = {.views = &view, .view_count = 1};
    OK(check(*state, "add_ones", args, 2, 2, options, verdict));
    assert_true(memory[5] == 2 && memory[6] == 0);
    args[1] = tilec_int(7);
    FAILS(launch(*state, "add_ones", args, 2, options), TILEC_INVALID, "out of bounds");
    args[1] = tilec_int(6);
    view.padding -= 4;
    FAILS(launch(*state, "add_ones", args, 2, options), TILEC_INVALID, "out of bounds");
}

static void a_loaded_address_must_be_reachable(void **state) {
    int32_t target = 7, out = 0, *address = &target;
    char verdict[256];
    tilec_arg args[] = {tilec_buffer(TILEC_I64, (void *)&address, sizeof address), words(&out, 1)},
              reachable = words(&target, 1);
    FAILS(launch(*state, "follow", args, 2, (tilec_launch_options){0}), TILEC_INVALID, "`reachable`");
    OK(check(*state, "follow", args, 2, 1, (tilec_launch_options){.reachable = &reachable, .reachable_count = 1},
             verdict));
    assert_int_equal(target, 8);
    assert_int_equal(out, 8);
}

static void a_check_finds_races_and_unwritten_outputs(void **state) {
    Host *host = *state;
    void *x = NULL, *out = NULL;
    int32_t values[32] = {1, 2, 3, 4};
    char verdict[256] = "";
    OK(tilec_buffer_allocate(host->device, sizeof values, &x));
    OK(tilec_buffer_allocate(host->device, sizeof values, &out));
    OK(tilec_buffer_write(host->device, x, values, sizeof values));
    OK(tilec_buffer_write(host->device, out, values, sizeof values));
    tilec_arg args[] = {words(x, 32), words(out, 32), tilec_int(1), tilec_int(20)};
    FAILS(check(host, "total", args, 2, 4, (tilec_launch_options){0}, verdict), TILEC_INVALID, "race between programs");
    OK(check(host, "total", args, 2, 4, (tilec_launch_options){.allows_races = true}, verdict));
    OK(check(host, "copy", args, 4, 1, (tilec_launch_options){0}, verdict));
    assert_string_equal(verdict, "out 0 ok, 32 elements of i32, largest error 0; 12 were never written");
    FAILS(check(host, "copy", args, 4, 1, (tilec_launch_options){.uninitialised = &args[1], .uninitialised_count = 1},
                verdict),
          TILEC_INVALID, "12 of 32 elements were never written; the first is out[20]");
    assert_contains(verdict, "out 1 FAILED");
    tilec_buffer_free(host->device, x);
    tilec_buffer_free(host->device, out);
}

static bool cancel_at_third_question(void *questions) {
    return ++*(int *)questions == 3;
}

static void a_launch_can_be_cancelled(void **state) {
    int32_t x = 0;
    int questions = 0;
    tilec_launch_options options = {
        .step_limit = UINT64_MAX, .is_cancelled = cancel_at_third_question, .host = &questions};
    FAILS(launch(*state, "endless", (tilec_arg[]){words(&x, 1)}, 1, options), TILEC_CANCELLED, "cancelled");
    assert_int_equal(questions, 3);
}

#define ON(device, test) cmocka_unit_test_setup_teardown(test, open_##device, close_host)
#define ON_BOTH(test) ON(sim, test), ON(ref, test)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_pointer_stays_in_its_own_buffer),
        ON(sim, a_chosen_pointer_stays_in_the_buffer_that_was_chosen),
        ON_BOTH(a_view_has_only_its_elements),
        ON_BOTH(zero_may_be_added_to_a_views_padding),
        ON_BOTH(a_loaded_address_must_be_reachable),
        ON_BOTH(a_check_finds_races_and_unwritten_outputs),
        ON(gpu, a_check_finds_races_and_unwritten_outputs),
        ON_BOTH(a_launch_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
