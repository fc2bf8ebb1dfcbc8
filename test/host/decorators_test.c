// What the memory cache remembers of kernels with heuristics and configurations.
#include "test/host/guest_calls.h"
#include "test/host/host.h"

// Each kernel stores what its decorators chose.
static const char SOURCE[] =
    "import triton, triton.language as tl\n"
    "@triton.heuristics({'CHOSEN': lambda args: args['n'] % 3})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def by_size(x, n, seed, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n"
    "@triton.heuristics({'CHOSEN': lambda args: args['seed'] % 3 if args['n'] > 100 else 0})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def by_both_if_large(x, n, seed, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n"
    "@triton.heuristics({'CHOSEN': lambda args: sum(v for k, v in args.items() if k in ('n', 'seed')) % 3})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def by_all(x, n, seed, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n"
    "@triton.heuristics({'CHOSEN': lambda args: args['x'].shape[0] % 3})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def by_shape(x, n, seed, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n"
    "@triton.heuristics({'chosen': lambda args: args['n'] + 2})\n"
    "@triton.jit(do_not_specialize=['n', 'seed', 'chosen'])\n"
    "def at_run_time(x, n, seed, chosen): tl.store(x, chosen)\n"
    "CONFIGS = [triton.Config({'CHOSEN': i}) for i in range(3)]\n"
    "def prune(configs, args, **options): return configs[args['n'] % 3:]\n"
    "@triton.autotune(CONFIGS, key=['n'], prune_configs_by={'early_config_prune': prune})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def pruned(x, n, seed, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n"
    "@triton.autotune(CONFIGS[1:], key=['n'])\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def tuned(x, n, seed, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n"
    "@triton.heuristics({'n': lambda args: 2 * args['n'], 'seed': lambda args: 5})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def rewritten(x, n, seed): tl.store(x, 100 * n + seed)\n"
    "@triton.heuristics({'SIZE': lambda args: args['n'] % 3})\n"
    "@triton.autotune([triton.Config({'SIZE': i % 3, 'CHOSEN': i}) for i in range(3, 9)], key=[])\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def narrowed(x, n, seed, SIZE: tl.constexpr, CHOSEN: tl.constexpr): tl.store(x, CHOSEN)\n";

static const char MANY_CONFIGURATIONS[] =
    "import triton, triton.language as tl\n"
    "@triton.autotune([triton.Config({'CHOSEN': i}) for i in range(1000)], key=[])\n"
    "@triton.heuristics({'EVEN': lambda args: args['n'] % 2 == 0})\n"
    "@triton.jit(do_not_specialize=['n', 'seed'])\n"
    "def many(x, n, seed, CHOSEN: tl.constexpr, EVEN: tl.constexpr): tl.store(x, CHOSEN)\n";

static Host host;
static tilec_module *module;

static int open_host(void **state) {
    (void)state;
    OK(host_open(&host, TILEC_DEVICE_REF, (tilec_context_options){.memory_cache_bytes = 8 << 20}));
    OK(tilec_module_load_text(host.context, "chosen.py", SOURCE, strlen(SOURCE), NULL, &module));
    return 0;
}

static int close_host(void **state) {
    (void)state;
    tilec_module_release(module);
    host_close(&host);
    return 0;
}

typedef struct Call {
    const char *kernel;
    int64_t n, seed;
    unsigned flags;
    bool is_empty; // a grid of zero
    int configuration;
} Call;

static int chosen(Call call) {
    _Alignas(16) int32_t value = -1;
    tilec_kernel *kernel = NULL;
    OK(tilec_module_kernel(module, call.kernel, &kernel));
    tilec_arg args[] = {tilec_buffer(TILEC_I32, &value, sizeof value), tilec_int(call.n), tilec_int(call.seed)};
    args[0].shape = &call.n;
    args[0].rank = 1;
    tilec_request request = {
        .size = sizeof request, .device = host.device, .args = args, .arg_count = 3, .flags = call.flags};
    request.configuration = call.configuration;
    OK(tilec_launch(kernel, &request, (tilec_grid){!call.is_empty, 1, 1}, NULL));
    return value;
}

static void every_answer_is_that_of_its_own_arguments(void **state) {
    (void)state;
    static const int SIZES[] = {0, 3, 4, 5, 102, 103, 4};
    for (int i = 0; i < 3 * 7; i++) {
        int n = SIZES[i / 3], seed = i % 3;
        assert_int_equal(chosen((Call){"by_size", n, .seed = seed}), n % 3);
        assert_int_equal(chosen((Call){"by_both_if_large", n, .seed = seed}), n > 100 ? seed : 0);
        assert_int_equal(chosen((Call){"by_all", n, .seed = seed}), (n + seed) % 3);
        assert_int_equal(chosen((Call){"by_shape", n, .seed = seed}), n % 3);
        assert_int_equal(chosen((Call){"at_run_time", n, .seed = seed}), n + 2);
        assert_int_equal(chosen((Call){"pruned", n, .seed = seed}), n % 3);
        assert_int_equal(chosen((Call){"narrowed", n, .seed = seed}), 3 + n % 3);
        assert_int_equal(chosen((Call){"rewritten", n, .seed = 5 + seed}), 200 * n + 5);
    }
    assert_int_equal(host.compiles, 6 * 3 + 2);
}

static void a_value_that_no_decorator_reads_costs_nothing(void **state) {
    (void)state;
    for (int seed = 0; seed < 100; seed++) {
        if (seed == 1)
            guest.allocations = 0;
        chosen((Call){"by_size", 7, seed, .is_empty = true});
        chosen((Call){"by_shape", 7, seed, .is_empty = true});
        chosen((Call){"pruned", 7, seed, TILEC_NO_COMPILE * (seed > 0), .is_empty = true});
        chosen((Call){"tuned", seed, seed, .is_empty = true});
    }
    assert_int_equal(guest.allocations, 0);
}

static void new_sizes_evict_no_code_and_take_bounded_memory(void **state) {
    (void)state;
    assert_int_equal(chosen((Call){"tuned", .n = 1}), 1);
    for (int n = 0; n < 3; n++)
        chosen((Call){"by_size", .n = n});
    long before = heap_bytes();
    for (int n = 0; n < 20000; n++)
        chosen((Call){"by_size", n, .flags = TILEC_NO_COMPILE, .is_empty = true});
    assert_true(heap_bytes() - before < 3 << 20);
    assert_int_equal(chosen((Call){"tuned", 1, .flags = TILEC_NO_COMPILE}), 1);
    assert_int_equal(chosen((Call){"by_size", 20003, .flags = TILEC_NO_COMPILE}), 2);
}

// Allocations stand for the work, since an arena takes its memory in pieces of one size.
static void configurations_are_gone_through_once(void **state) {
    (void)state;
    long allocations[2];
    tilec_module_release(module);
    OK(tilec_module_load_text(host.context, "many.py", MANY_CONFIGURATIONS, strlen(MANY_CONFIGURATIONS), NULL,
                              &module));
    for (int i = 0; i < 2; i++) {
        int last = i ? 1000 : 100;
        OK(tilec_cache_clear(host.context, TILEC_CACHE_MEMORY));
        chosen((Call){"many", 2, .configuration = last});
        guest.allocations = 0;
        assert_int_equal(chosen((Call){"many", 2, .flags = TILEC_NO_COMPILE}), last - 1);
        allocations[i] = guest.allocations;
    }
    assert_true(allocations[1] < 20 * allocations[0]);

    chosen((Call){"many", .n = 2});
    guest.allocations = 0;
    for (int n = 4; n < 204; n += 2)
        chosen((Call){"many", n, .is_empty = true});
    assert_in_range(guest.allocations, 100, 100 * 15);
}

// A heuristic that cannot be followed for a type must still be followed for a value of it.
static void an_answer_for_types_is_none_for_values(void **state) {
    (void)state;
    _Alignas(16) int32_t value = -1;
    tilec_arg args[] = {tilec_buffer(TILEC_I32, &value, sizeof value), tilec_typed(TILEC_I32, 0), tilec_int(0),
                        tilec_int(9)};
    tilec_request request = {.size = sizeof request, .device = host.device, .args = args, .arg_count = 4};
    tilec_kernel *kernel = tilec_module_kernel_at(module, 0);
    tilec_variant *for_types = NULL;
    OK(tilec_compile(kernel, &request, &for_types));
    args[1] = tilec_int(5);
    OK(tilec_launch(kernel, &request, (tilec_grid){1, 1, 1}, NULL));
    assert_int_equal(value, 2);
    FAILS(tilec_variant_launch(for_types, args, 4, (tilec_grid){1, 1, 1}, NULL), TILEC_INVALID, "`CHOSEN`");
    tilec_variant_release(for_types);
}

static void completed_arguments_are_taken_as_they_are(void **state) {
    (void)state;
    tilec_arg args[] = {tilec_typed(TILEC_I32 + TILEC_POINTER, 16), tilec_int(4), tilec_int(0), tilec_int(9)};
    tilec_request request = {.size = sizeof request, .args = args, .arg_count = 4, .flags = TILEC_COMPLETED};
    tilec_kernel *kernel = tilec_module_kernel_at(module, 0);
    tilec_variant *variant = NULL;
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_USAGE, "needs every argument, num_warps");
    request.num_warps = request.num_stages = 1;
    OK(tilec_compile(kernel, &request, &variant));
    assert_int_equal(tilec_variant_describe(variant)->args[3].as.integer, 9);
    tilec_variant_release(variant);
    request.flags = 1 << 20;
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_USAGE, "no request flag 0x100000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_answer_is_that_of_its_own_arguments, open_host, close_host),
        cmocka_unit_test_setup_teardown(a_value_that_no_decorator_reads_costs_nothing, open_host, close_host),
        cmocka_unit_test_setup_teardown(new_sizes_evict_no_code_and_take_bounded_memory, open_host, close_host),
        cmocka_unit_test_setup_teardown(configurations_are_gone_through_once, open_host, close_host),
        cmocka_unit_test_setup_teardown(an_answer_for_types_is_none_for_values, open_host, close_host),
        cmocka_unit_test_setup_teardown(completed_arguments_are_taken_as_they_are, open_host, close_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
