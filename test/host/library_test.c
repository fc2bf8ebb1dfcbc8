// The public library on the CPU devices: arguments, variants, decorators, stages and warm-up.
#include "test/host/host.h"

#include <unistd.h>

static int open_sim(void **state) {
    *state = malloc(sizeof(Host));
    OK(host_open(*state, TILEC_DEVICE_SIM, (tilec_context_options){0}));
    return 0;
}

static int open_ref(void **state) {
    *state = malloc(sizeof(Host));
    OK(host_open(*state, TILEC_DEVICE_REF, (tilec_context_options){0}));
    return 0;
}

static int close_host(void **state) {
    host_close(*state);
    free(*state);
    return 0;
}

static const tilec_grid ONE = {1, 1, 1};

static tilec_request request_of(const Host *host, const tilec_arg *args, int count) {
    return (tilec_request){.size = sizeof(tilec_request), .device = host->device, .args = args, .arg_count = count};
}

static const char *stage_of(tilec_variant *variant, tilec_stage stage) {
    const char *text = NULL;
    OK(tilec_variant_stage(variant, stage, &text, NULL));
    return text;
}

static void launches_specialise_and_say_why(void **state) {
    Host *host = *state;
    OK(step_run(host, (Step){.n = 32, .step = 5}));
    OK(step_run(host, (Step){.n = 160, .step = -7}));
    assert_int_equal(host->compiles, 1);
    OK(step_run(host, (Step){.n = 33, .step = 5}));
    assert_contains(host->last_detail, "n is i32, not i32:16");
    OK(step_run(host, (Step){.n = 33, .step = 1, .skipped = 1}));
    assert_contains(host->last_detail, "x is *i32, not *i32:16; step is 1, not i32");
    assert_int_equal(host->compiles, 3);

    OK(tilec_kernel_specialise_on(host_kernel(host, NULL), "n", 0));
    OK(step_run(host, (Step){.n = 1, .step = 5}));
    OK(step_run(host, (Step){.n = 48, .step = 5}));
    assert_int_equal(host->compiles, 3);
    FAILS(tilec_kernel_specialise_on(host_kernel(host, NULL), "BLOCK", 0), TILEC_USAGE, "no run-time parameter");
}

static void a_pinned_variant_checks_its_promises(void **state) {
    Host *host = *state;
    tilec_variant *variant = NULL;
    OK(step_compile(host, (Step){.n = 32, .step = 1}, &variant));
    OK(tilec_cache_clear(host->context, TILEC_CACHE_MEMORY));
    OK(step_run(host, (Step){.n = 80, .step = 1, .pinned = variant}));
    FAILS(step_run(host, (Step){.n = 81, .step = 1, .pinned = variant}), TILEC_INVALID, "n=i32:16");
    FAILS(step_run(host, (Step){.n = 80, .step = 2, .pinned = variant}), TILEC_INVALID, "step=1");
    FAILS(step_run(host, (Step){.n = 80, .step = 1, .skipped = 1, .pinned = variant}), TILEC_INVALID, "not aligned");
    tilec_arg args[] = {tilec_buffer(TILEC_FP32, NULL, 0), tilec_int(0), tilec_int(1), tilec_int(128)};
    FAILS(tilec_variant_launch(variant, args, 4, ONE, NULL), TILEC_INVALID, "of another type");
    args[0].type = TILEC_I32;
    FAILS(tilec_variant_launch(variant, args, 4, ONE, NULL), TILEC_INVALID, "BLOCK=64");
    args[1] = tilec_int(INT64_C(1) << 32);
    FAILS(tilec_variant_launch(variant, args, 3, ONE, NULL), TILEC_INVALID, "out of the range");
    FAILS(tilec_variant_launch(variant, args, 1, ONE, NULL), TILEC_INVALID, "needs a number");
    assert_int_equal(host->compiles, 1);
    tilec_variant_release(variant);
}

static void heuristics_follow_the_values(void **state) {
    Host *host = *state;
    tilec_variant *even = NULL;
    OK(step_compile(host, (Step){"step_guessed", .n = 64, .step = 2}, &even));
    assert_true(tilec_variant_describe(even)->args[3].as.integer);
    OK(step_run(host, (Step){"step_guessed", .n = 128, .step = 3}));
    OK(step_run(host, (Step){.n = 192, .step = 3, .pinned = even}));
    assert_int_equal(host->compiles, 1);
    FAILS(step_run(host, (Step){.n = 80, .step = 3, .pinned = even}), TILEC_INVALID, "another value for `EVEN`");
    OK(step_run(host, (Step){"step_guessed", .n = 80, .step = 3}));
    assert_int_equal(host->compiles, 2);
    tilec_variant_release(even);
}

static void a_server_never_compiles_in_a_launch(void **state) {
    Host *host = *state;
    Step aligned = {.n = 32, .step = 1, .flags = TILEC_NO_COMPILE};
    FAILS(step_run(host, aligned), TILEC_NOT_READY, "not ready");
    tilec_variant *general = NULL, *taken = NULL;
    OK(step_compile(host, (Step){.n = 3, .step = 3}, &general));
    OK(step_run(host, aligned));
    FAILS(step_run(host, (Step){.n = 32, .skipped = 1, .flags = TILEC_NO_COMPILE}), TILEC_NOT_READY, "");
    OK(step_run(host, (Step){.n = 32, .step = 3}));
    OK(step_compile(host, aligned, &taken));
    assert_int_equal(tilec_variant_describe(taken)->args[1].size, 16);
    assert_int_equal(host->compiles, 2);
    tilec_variant_release(general);
    tilec_variant_release(taken);
}

static void the_first_configuration_that_fits_is_taken(void **state) {
    Host *host = *state;
    OK(product_run(host, 96, 112, 0));
    OK(product_run(host, 48, 112, 0));
    assert_int_equal(host->compiles, 2);
    tilec_arg half = tilec_typed(TILEC_FP16 + TILEC_POINTER, 16), size = tilec_typed(TILEC_I32, 16);
    tilec_arg args[] = {half, half, tilec_typed(TILEC_FP32 + TILEC_POINTER, 16), size, size, tilec_int(512)};
    tilec_request request = request_of(host, args, 5);
    tilec_variant *variant = NULL;
    OK(tilec_compile(host_kernel(host, "product"), &request, &variant));
    const tilec_variant_info *info = tilec_variant_describe(variant);
    assert_int_equal(info->args[5].as.integer, 64);
    assert_int_equal(info->num_stages, 2);
    assert_contains(info->configuration, "64");
    tilec_variant_release(variant);
    request.arg_count = 6;
    request.num_stages = 8;
    FAILS(tilec_compile(host_kernel(host, "product"), &request, &variant), TILEC_DOES_NOT_FIT, "shared memory");
}

static void sizes_that_tensor_maps_cannot_hold_still_run(void **state) {
    Host *host = *state;
    OK(product_run(host, 64, 64, 0));
    int compiles = host->compiles;
    OK(product_run(host, 64, 0, 0));
    assert_true(host->compiles > compiles);
    compiles = host->compiles;
    OK(product_run(host, 0, 64, 0));
    OK(product_run(host, 64, 64, TILEC_NO_TENSOR_MAPS));
    assert_int_equal(host->compiles, compiles);
    for (int depth = 16; depth <= 128; depth += 16)
        OK(product_run(host, depth, 128 - depth % 32, 0));

    tilec_arg half = tilec_buffer(TILEC_FP16, NULL, 0);
    tilec_arg args[] = {half, half, tilec_buffer(TILEC_FP32, NULL, 0), tilec_int(64), tilec_int(64)};
    tilec_request request = request_of(host, args, 5);
    tilec_variant *with_maps = NULL, *without = NULL;
    OK(tilec_compile(host_kernel(host, "product"), &request, &with_maps));
    args[4] = tilec_int(-64);
    OK(tilec_compile(host_kernel(host, "product"), &request, &without));
    assert_true(tilec_variant_describe(with_maps)->has_hidden_parameters);
    assert_false(tilec_variant_describe(without)->has_hidden_parameters);
    // With no depth, the twin that takes this stride only stores its zeros.
    void *c = NULL;
    float result[64 * 64] = {1};
    OK(tilec_buffer_allocate(host->device, sizeof result, &c));
    OK(tilec_buffer_write(host->device, c, result, sizeof result));
    args[2] = tilec_buffer(TILEC_FP32, c, sizeof result);
    args[3] = tilec_int(0);
    OK(tilec_variant_launch(with_maps, args, 5, ONE, NULL));
    OK(tilec_buffer_read(host->device, c, result, sizeof result));
    assert_true(result[0] == 0);
    tilec_buffer_free(host->device, c);
    tilec_variant_release(with_maps);
    tilec_variant_release(without);
}

static void every_kind_args(tilec_arg args[9], tilec_arg pair[2], double *out) {
    pair[0] = tilec_int(-3);
    pair[1] = tilec_float(0.25);
    const tilec_arg all[] = {tilec_buffer(TILEC_FP64, out, 7 * sizeof *out),
                             tilec_tuple(pair, 2),
                             tilec_int(3),
                             tilec_bool(true),
                             tilec_arg_of(TILEC_ARG_NONE, 0, 0),
                             tilec_float(1.0001),
                             tilec_string("it's"),
                             tilec_typed(TILEC_BF16, 0),
                             tilec_float(0.5)};
    memcpy(args, all, sizeof all);
}

static void run_every_kind(const Host *host, unsigned flags) {
    _Alignas(16) double out[7] = {0};
    const double expected[7] = {-0.75, 3.0 * (double)(INT64_C(1) << 40), 1, 1, 1, 8, 7};
    tilec_arg args[9], pair[2];
    every_kind_args(args, pair, out);
    tilec_request request = request_of(host, args, 9);
    request.flags = flags;
    OK(tilec_launch(host_kernel(host, "every_kind"), &request, ONE, NULL));
    assert_memory_equal(out, expected, sizeof out);
}

static void arguments_of_every_kind_arrive(void **state) {
    run_every_kind(*state, 0);
}

static void faulty_requests_are_refused(void **state) {
    Host *host = *state;
    tilec_kernel *kernel = host_kernel(host, NULL);
    tilec_variant *variant = NULL;
    tilec_arg args[5] = {tilec_buffer(TILEC_I32, NULL, 0), tilec_int(0), tilec_int(0)};
    tilec_request request = request_of(host, args, 3);
    FAILS(tilec_launch(kernel, &request, (tilec_grid){1, 65536, 1}, NULL), TILEC_INVALID, "65535");
    FAILS(tilec_launch(kernel, &request, (tilec_grid){-1, 1, 1}, NULL), TILEC_INVALID, "limits");
    args[1] = tilec_int(64); // would be out of bounds
    OK(tilec_launch(kernel, &request, (tilec_grid){1, 0, 1}, NULL));
    FAILS(tilec_compile(kernel, &(tilec_request){0}, &variant), TILEC_USAGE, "`size`");
    FAILS(tilec_compile(kernel, NULL, &variant), TILEC_INVALID, "x");
    request.num_warps = 3;
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_USAGE, "power of two");
    request = request_of(host, args, 5);
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_USAGE, "4 parameters");
    request.arg_count = 4;
    args[3] = args[0];
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_INVALID, "`BLOCK`: a constexpr");
    args[3] = tilec_tuple(&args[3], 1);
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_INVALID, "nest");
    args[3] = tilec_typed(99999, 0);
    FAILS(tilec_compile(kernel, &request, &variant), TILEC_INVALID, "no tilec_type");
    request = (tilec_request){.size = sizeof request, .args = args, .arg_count = 3};
    FAILS(tilec_launch(kernel, &request, ONE, NULL), TILEC_USAGE, "no device");
    tilec_module *module = NULL;
    FAILS(tilec_module_load(host->context, "absent.tile", NULL, &module), TILEC_INVALID, "No such file");
    FAILS(tilec_module_load(host->context, "/dev/zero", NULL, &module), TILEC_INVALID, "16 MiB");
}

static void structs_of_other_versions_work(void **state) {
    (void)state;
    struct {
        tilec_context_options options;
        uint64_t future;
    } newer = {{.size = sizeof newer, .cache_folder = "/somewhere"}, 0};
    tilec_context *context = NULL;
    OK(tilec_context_create(&newer.options, &context));
    tilec_context_destroy(context);
    newer.future = 1;
    FAILS(tilec_context_create(&newer.options, &context), TILEC_USAGE, "lacks");
    newer.options.size = offsetof(tilec_context_options, disabled_caches);
    newer.options.disabled_caches = TILEC_CACHE_DISK;
    OK(tilec_context_create(&newer.options, &context));
    assert_string_equal(tilec_cache_folder(context), "/somewhere");
    tilec_context_destroy(context);
}

static void a_fault_has_its_place_and_calls(void **state) {
    Host *host = *state;
    _Alignas(16) int32_t values[4] = {0};
    tilec_arg args[] = {tilec_buffer(TILEC_I32, values, sizeof values), tilec_int(5), tilec_int(2)};
    tilec_request request = request_of(host, args, 3);
    tilec_error *error = tilec_launch(host_kernel(host, NULL), &request, ONE, NULL);
    assert_contains(tilec_error_message(error), "kernels.tile:8:12: error: ");
    assert_contains(tilec_error_message(error), "\n    return tl.load(pointers, mask=mask)\n           ^");
    FAILS(error, TILEC_INVALID, "kernels.tile:15:21: note: in fetch");
}

static void the_sanitizer_names_line_element_buffer_and_program(void **state) {
    Host *host = *state;
    _Alignas(16) int32_t values[4] = {0};
    tilec_arg args[] = {tilec_buffer(TILEC_I32, values, sizeof values), tilec_int(4), tilec_int(2)};
    tilec_request request = request_of(host, args, 3);
    tilec_kernel *kernel = host_kernel(host, NULL);
    tilec_launch_options options = {.size = sizeof options, .sanitize = true};
    OK(tilec_launch(kernel, &request, ONE, &options));
    assert_int_equal(values[3], 2);
    FAILS(tilec_launch(kernel, &request, (tilec_grid){1, 2, 1}, &options), TILEC_INVALID,
          "error: race between programs: element 0 of 'x'");
    options.uninitialised = args;
    options.uninitialised_count = 1;
    FAILS(tilec_launch(kernel, &request, ONE, &options), TILEC_INVALID,
          "kernels.tile:8:12: error: uninitialised memory: element 0 of 'x' is read before anything has written it, "
          "in program (0, 0, 0)");
}

static void keep_line(void *line, const char *text) {
    snprintf(line, 100, "%s", text);
}

static void kernels_print_and_follow_addresses(void **state) {
    Host *host = *state;
    char line[100] = "";
    tilec_launch_options options = {.size = sizeof options, .print = keep_line, .host = line};
    tilec_arg arg = tilec_int(4321);
    tilec_request request = request_of(host, &arg, 1);
    OK(tilec_launch(host_kernel(host, "speak"), &request, ONE, &options));
    assert_contains(line, "4321");
    int32_t target = 0, *table = &target;
    arg = tilec_buffer(TILEC_I64, (void *)&table, sizeof table);
    FAILS(tilec_launch(host_kernel(host, "follow"), &request, ONE, &options), TILEC_INVALID, "error: ");
    tilec_arg reachable = tilec_buffer(TILEC_I32, &target, sizeof target);
    options.reachable = &reachable;
    options.reachable_count = 1;
    OK(tilec_launch(host_kernel(host, "follow"), &request, ONE, &options));
    assert_int_equal(target, 5);
}

static void a_grid_sync_needs_a_resident_grid(void **state) {
    Host *host = *state;
    OK(step_run(host, (Step){"step_cooperative", .n = 300, .step = 9}));
    tilec_arg args[3];
    tilec_request request = step_request(host, (Step){.n = 300, .step = 9}, NULL, args);
    FAILS(tilec_launch(host_kernel(host, "step_cooperative"), &request, (tilec_grid){6, 3, 1}, NULL),
          TILEC_DOES_NOT_FIT, "resident has 16");
}

static void printed_stages_compile_again(void **state) {
    Host *host = *state;
    tilec_variant *variant = NULL, *again = NULL;
    OK(step_compile(host, (Step){.n = 32, .step = 3}, &variant));
    assert_contains(stage_of(variant, TILEC_STAGE_LLVM), "define ");
    assert_null(strstr(stage_of(variant, TILEC_STAGE_PTX), ".loc"));
    for (tilec_stage stage = TILEC_STAGE_IR; stage <= TILEC_STAGE_LAYOUTS; stage++) {
        const char *text = stage_of(variant, stage);
        tilec_module *module = NULL;
        OK(tilec_module_load_text(host->context, "printed", text, strlen(text), NULL, &module));
        tilec_kernel *kernel = tilec_module_kernel_at(module, 0);
        assert_int_equal(tilec_kernel_parameter_index(kernel, "step"), 2);
        tilec_request request = request_of(host, NULL, 0);
        OK(tilec_compile(kernel, &request, &again));
        tilec_module_release(module);
        OK(step_run(host, (Step){.n = 160, .step = 1, .pinned = again}));
        FAILS(step_run(host, (Step){.n = 7, .step = 1, .pinned = again}), TILEC_INVALID, "not divisible");
        tilec_variant_release(again);
    }
    tilec_variant_release(variant);
}

static uint64_t layout_misses(const Host *host, unsigned flags) {
    tilec_variant *variant = NULL;
    tilec_arg halves = tilec_typed(TILEC_FP16 + TILEC_POINTER, 16), size = tilec_typed(TILEC_I32, 16);
    tilec_arg args[] = {halves, halves, halves, size, size, tilec_int(32)};
    tilec_request request = {.size = sizeof request, .args = args, .arg_count = 6, .sm = 80, .flags = flags};
    OK(tilec_compile(host_kernel(host, "product"), &request, &variant));
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    double phases_ms = 0;
    for (int i = 0; i < metrics->phase_count; i++)
        phases_ms += metrics->phases[i].ms;
    assert_true(metrics->to_ptx_ms > 0 && phases_ms > 0 && phases_ms <= metrics->total_ms);
    uint64_t misses = 0;
    for (int i = 0; i < metrics->layout_kind_count; i++)
        misses += metrics->layout_cache[i].misses;
    tilec_variant_release(variant);
    return misses;
}

static void each_cache_can_be_left_out(void **state) {
    Host *host = *state;
    uint64_t cold = layout_misses(host, 0);
    assert_true(cold > 0);
    assert_int_equal(layout_misses(host, TILEC_SKIP_MEMORY_CACHE), 0);
    assert_int_equal(layout_misses(host, TILEC_AFRESH), cold);
    assert_true(layout_misses(host, TILEC_AFRESH | TILEC_SKIP_LAYOUT_CACHE) > cold);
    OK(tilec_cache_clear(host->context, TILEC_CACHE_MEMORY | TILEC_CACHE_LAYOUTS));
    assert_int_equal(layout_misses(host, 0), cold);
    assert_int_equal(host->compiles, 5);
}

static void the_memory_cache_keeps_what_is_used(void **state) {
    (void)state;
    Host host;
    OK(host_open(&host, TILEC_DEVICE_REF, (tilec_context_options){.memory_cache_bytes = 400 << 10}));
    tilec_arg args[4];
    tilec_request request = step_request(&host, (Step){.n = 3}, NULL, args);
    for (int round = 0; round < 2; round++)
        for (request.num_stages = 1; request.num_stages <= 40; request.num_stages++) {
            tilec_variant *variant = NULL;
            OK(tilec_compile(host_kernel(&host, NULL), &request, &variant));
            tilec_variant_release(variant);
            OK(step_run(&host, (Step){.n = 32, .step = 2}));
        }
    assert_in_range(host.compiles, 70, 83); // the forty were evicted, and the one in use hardly ever
    host_close(&host);
}

static bool resolve_step(void *host, const char *module, const char *name, tilec_arg *answer) {
    (void)host, (void)module;
    *answer = tilec_int(100);
    return strcmp(name, "LIVE") == 0;
}

static void names_come_from_folders_defines_and_the_host(void **state) {
    Host *host = *state;
    static const char source[] = "import triton, triton.language as tl\nfrom numbers_here import A, B\n"
                                 "@triton.jit\ndef total(out):\n    tl.store(out, A + B + LIVE)\n";
    const char *path = scratch_path("numbers_here.py"), *folder = scratch_path(""), *define = "numbers_here.B=20";
    write_text(path, "A = 3\nB = 4\n");
    tilec_module_options options = {.size = sizeof options,
                                    .include_folders = &folder,
                                    .include_count = 1,
                                    .defines = &define,
                                    .define_count = 1,
                                    .resolve = resolve_step};
    tilec_module *module = NULL;
    OK(tilec_module_load_text(host->context, "memory.py", source, strlen(source), &options, &module));
    for (int warps = 1; warps <= 2; warps++) {
        int32_t out = 0;
        tilec_arg arg = tilec_buffer(TILEC_I32, &out, sizeof out);
        tilec_request request = request_of(host, &arg, 1);
        request.num_warps = warps;
        OK(tilec_launch(tilec_module_kernel_at(module, 0), &request, ONE, NULL));
        assert_int_equal(out, 123);
        write_text(path, "A = 5\nB = 4\n"); // which must not reach the module's later variants
    }
    tilec_module_release(module);
}

static void the_next_process_warms_up_from_a_suite(void **state) {
    Host *first = *state, next;
    const Step steps[] = {{.n = 32, .step = 1}, {.n = 5, .step = 2, .num_warps = 2}, {"step_guessed", .n = 64}};
    for (int i = 0; i < 3; i++)
        OK(step_run(first, steps[i]));
    run_every_kind(first, 0);
    char *suite = NULL;
    OK(tilec_suite_export(first->context, &suite));

    OK(host_open(&next, TILEC_DEVICE_SIM, (tilec_context_options){.threads = 3}));
    tilec_warmup *warmup = NULL;
    OK(tilec_warmup_start_suite(next.context, next.device, suite, &next.module, 1, &warmup));
    while (tilec_warmup_progress(warmup).finished < 4)
        usleep(1000);
    assert_int_equal(tilec_warmup_progress(warmup).total, 4);
    OK(tilec_warmup_finish(warmup));
    for (int i = 0; i < 3; i++)
        OK(step_run(&next, steps[i]));
    run_every_kind(&next, TILEC_NO_COMPILE);
    assert_int_equal(next.compiles, 4);

    for (size_t length = strlen(suite) - 2; length > 0; length--) {
        suite[length] = '\0';
        FAILS(tilec_warmup_start_suite(next.context, NULL, suite, &next.module, 1, &warmup), TILEC_INVALID, "JSON");
    }
    OK(tilec_warmup_start_suite(next.context, NULL,
                                "[{\"file\": \"other.py\"}, {\"file\": \"a/k\\u0065rnels.tile\", \"kernel\": "
                                "\"step_plain\", \"args\": {\"x\": \"*i32\", \"n\": 1, \"step\": 2.5, \"BLOCK\": 3}}]",
                                &next.module, 1, &warmup));
    assert_int_equal(tilec_warmup_progress(warmup).total, 1);
    FAILS(tilec_warmup_finish(warmup), TILEC_INVALID, "kernels.tile:14:");
    tilec_free(suite);
    host_close(&next);
}

static void a_warm_up_can_be_cancelled(void **state) {
    enum { ITEMS = 20000 };
    Host *host = *state;
    tilec_arg args[3];
    tilec_request request = step_request(host, (Step){.n = 5, .flags = TILEC_AFRESH}, NULL, args);
    static tilec_warmup_item items[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        items[i] = (tilec_warmup_item){host_kernel(host, NULL), &request};
    tilec_warmup *warmup = NULL;
    OK(tilec_warmup_start(host->context, items, ITEMS, &warmup));
    tilec_warmup_cancel(warmup);
    FAILS(tilec_warmup_finish(warmup), TILEC_CANCELLED, "of 20000");
}

#define ON_SIM(test) {#test, test, open_sim, close_host, NULL}
#define ON_BOTH(test)                                                                                                  \
    ON_SIM(test), {                                                                                                    \
        #test " on ref", test, open_ref, close_host, NULL                                                              \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(launches_specialise_and_say_why),
        ON_SIM(a_pinned_variant_checks_its_promises),
        ON_SIM(heuristics_follow_the_values),
        ON_SIM(a_server_never_compiles_in_a_launch),
        ON_BOTH(the_first_configuration_that_fits_is_taken),
        ON_SIM(sizes_that_tensor_maps_cannot_hold_still_run),
        ON_BOTH(arguments_of_every_kind_arrive),
        ON_SIM(faulty_requests_are_refused),
        cmocka_unit_test(structs_of_other_versions_work),
        ON_BOTH(a_fault_has_its_place_and_calls),
        ON_SIM(the_sanitizer_names_line_element_buffer_and_program),
        ON_BOTH(kernels_print_and_follow_addresses),
        ON_BOTH(a_grid_sync_needs_a_resident_grid),
        ON_BOTH(printed_stages_compile_again),
        ON_SIM(each_cache_can_be_left_out),
        cmocka_unit_test(the_memory_cache_keeps_what_is_used),
        ON_SIM(names_come_from_folders_defines_and_the_host),
        ON_SIM(the_next_process_warms_up_from_a_suite),
        ON_SIM(a_warm_up_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
