// Launches whose grid follows from their arguments, the configurations that they take, and answers of "not ready".
#include "test/host/host.h"

static const char SOURCE[] = "import tilec, triton, triton.language as tl\n"
                             "@tilec.launch(grid='cdiv(n,BLOCK)')\n"
                             "@triton.autotune([triton.Config({'BLOCK': b}) for b in (16, 32, 64)], key=['n'])\n"
                             "@triton.jit\n"
                             "def fill(x, block, n, step, BLOCK: tl.constexpr):\n"
                             "    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                             "    tl.store(x + i, i + step, mask=i < n)\n"
                             "    tl.store(block, BLOCK, mask=tl.program_id(0) == 0)\n"
                             "@triton.jit\n"
                             "def plain(x, n, BLOCK: tl.constexpr): tl.store(x, n)\n";

enum { COUNT = 200, BLOCK_INDEX = 4 };

typedef struct Server {
    Host host;
    tilec_module *module;
    tilec_kernel *fill;
    _Alignas(16) int32_t x[COUNT];
    _Alignas(16) int32_t block;
    tilec_arg args[4];
    tilec_request request;
} Server;

static void start(Server *server, const char *cache_folder) {
    OK(host_open(&server->host, TILEC_DEVICE_SIM, (tilec_context_options){.cache_folder = cache_folder}));
    OK(tilec_module_load_text(server->host.context, "k.py", SOURCE, strlen(SOURCE), NULL, &server->module));
    OK(tilec_module_kernel(server->module, "fill", &server->fill));
}

static void stop(Server *server) {
    tilec_module_release(server->module);
    host_close(&server->host);
}

static tilec_request *request_for(Server *server, int n, int step) {
    memset(server->x, 0, sizeof server->x);
    server->block = 0;
    server->args[0] = tilec_buffer(TILEC_I32, server->x, sizeof server->x);
    server->args[1] = tilec_buffer(TILEC_I32, &server->block, sizeof server->block);
    server->args[2] = tilec_int(n);
    server->args[3] = tilec_int(step);
    server->request = (tilec_request){sizeof(tilec_request), server->host.device, server->args, .arg_count = 4};
    return &server->request;
}

// Gives the BLOCK that ran.
static int launch(Server *server, int n, int step, const char *grid) {
    OK(tilec_launch_by_expression(server->fill, request_for(server, n, step), grid, NULL));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(server->x[i], i < n ? i + step : 0);
    return server->block;
}

static tilec_error *grid_by_callback(void *host, const tilec_arg *args, const tilec_variant_info *variant,
                                     tilec_grid *grid) {
    if (host)
        return tilec_error_create(TILEC_CANCELLED, host);
    assert_non_null(variant->configuration);
    grid->x = (args[2].as.integer + args[BLOCK_INDEX].as.integer - 1) / args[BLOCK_INDEX].as.integer;
    return NULL;
}

static tilec_error *grid_for_tuning(void *host, const tilec_variant_info *candidate, tilec_grid *grid) {
    int64_t n = ((Server *)host)->args[2].as.integer, block = candidate->args[BLOCK_INDEX].as.integer;
    grid->x = (n + block - 1) / block;
    return NULL;
}

static tilec_error *measure(void *fastest, const char *candidate, tilec_work *work, void *data, void *stream,
                            double *ms) {
    *ms = strstr(candidate, fastest) ? 1 : 2;
    return work(data, stream);
}

static void tune(Server *server, int n, const char *fastest) {
    tilec_timing_options timing = {.size = sizeof timing,
                                   .timer = TILEC_TIMER_HOST,
                                   .warmup_ms = 1,
                                   .repeat_ms = 4,
                                   .measure = measure,
                                   .host = (void *)fastest};
    tilec_tuning_options options = {.size = sizeof options,
                                    .timing = &timing,
                                    .scratch = (const char *[]){"block"},
                                    .scratch_count = 1,
                                    .afresh = true,
                                    .host = server,
                                    .grid = grid_for_tuning};
    tilec_variant *best = NULL;
    OK(tilec_tune(server->fill, request_for(server, n, 3), &options, &best));
    tilec_variant_release(best);
}

static void a_grid_may_be_an_expression_or_a_callback(void **state) {
    (void)state;
    Server server;
    start(&server, NULL);
    assert_int_equal(launch(&server, 100, 3, "cdiv(n, BLOCK), 1"), 16);
    assert_int_equal(launch(&server, 190, 3, NULL), 16);
    assert_int_equal(launch(&server, 190, 3, "min(cdiv(size(x), BLOCK), 100 * SMS)"), 16);
    OK(tilec_launch_by_callback(server.fill, request_for(&server, 70, 3), grid_by_callback, NULL, NULL));
    assert_int_equal(server.x[69], 72);
    FAILS(tilec_launch_by_callback(server.fill, &server.request, grid_by_callback, "no grid today", NULL),
          TILEC_CANCELLED, "no grid today");
    FAILS(tilec_launch_by_expression(server.fill, &server.request, "cdiv(m, BLOCK)", NULL), TILEC_USAGE,
          "in the grid cdiv(m, BLOCK): m has no value");
    FAILS(tilec_launch_by_expression(server.fill, &server.request, "n / 2.5", NULL), TILEC_USAGE, "is an integer");
    FAILS(tilec_launch_by_expression(server.fill, &server.request, "x.npy", NULL), TILEC_USAGE, "in the grid x.npy");
    FAILS(tilec_launch_by_expression(tilec_module_kernel_at(server.module, 1), &server.request, NULL, NULL),
          TILEC_USAGE, "`plain` has no grid");
    stop(&server);
}

static void such_a_launch_takes_what_was_tuned_for_its_key(void **state) {
    (void)state;
    Server server;
    start(&server, NULL);
    assert_int_equal(launch(&server, 100, 3, NULL), 16);
    tune(&server, 100, "BLOCK=64");
    tune(&server, 150, "BLOCK=32");
    assert_int_equal(launch(&server, 100, 3, NULL), 64);
    assert_int_equal(launch(&server, 100, 16, NULL), 64); // another variant, of the same key
    assert_int_equal(launch(&server, 150, 3, NULL), 32);
    assert_int_equal(launch(&server, 151, 3, NULL), 16);
    OK(tilec_launch(server.fill, request_for(&server, 100, 3), (tilec_grid){7, 1, 1}, NULL));
    assert_int_equal(server.block, 16);
    tune(&server, 100, "BLOCK=32");
    assert_int_equal(launch(&server, 100, 3, NULL), 32);
    stop(&server);
}

static void a_choice_outlives_its_process_and_yields_to_what_is_ready(void **state) {
    (void)state;
    Server server;
    const char *folder = scratch_path("choices");
    start(&server, folder);
    tune(&server, 100, "BLOCK=64");
    stop(&server);

    start(&server, folder);
    assert_int_equal(launch(&server, 101, 3, NULL), 16);
    request_for(&server, 100, 3)->flags = TILEC_NO_COMPILE;
    OK(tilec_launch_by_expression(server.fill, &server.request, NULL, NULL));
    assert_int_equal(server.block, 16);
    assert_int_equal(launch(&server, 100, 3, NULL), 64);
    request_for(&server, 100, 3)->flags = TILEC_NO_COMPILE;
    OK(tilec_launch_by_expression(server.fill, &server.request, NULL, NULL));
    assert_int_equal(server.block, 64);
    stop(&server);
}

// As `python -m tilec --record` and `tilec tune` leave it, but for the text of its source.
static const char RECORDED[] =
    "{\"tilec_suite\": 2, \"kernels\": [{\"name\": \"fill.1\", \"file\": \"/elsewhere/k.py\", \"kernel\": \"fill\","
    " \"source\": \"s\", \"defines\": [\"TRITON_DEBUG=False\"], \"num_warps\": 4, \"num_stages\": 3, \"args\":"
    " {\"x\": \"zeros(i32,200)\", \"block\": \"zeros(i32,1)\", \"n\": 100, \"step\": 3, \"BLOCK\": 16},"
    " \"tuning\": {\"id\": \"t\", \"parameters\": [\"BLOCK\"], \"candidates\":"
    " [{\"label\": \"small\"}, {\"label\": \"large\", \"args\": {\"BLOCK\": 64}}]}},"
    " {\"file\": \"k.py\", \"kernel\": \"plain\", \"source\": \"s\", \"args\": {\"BLOCK\": \"function('constants#', "
    "'1')\"}}],"
    " \"sources\": {\"s\": {\"answers\": {}}}, \"choices\": {\"t\": {\"a card\": {\"sm\": 90, \"candidate\": "
    "\"large\"}}}}";

static void a_warm_up_serves_a_recorded_suites_choice(void **state) {
    (void)state;
    Server server;
    tilec_warmup *warmup = NULL;
    start(&server, NULL);
    OK(tilec_warmup_start_suite(server.host.context, server.host.device, RECORDED, &server.module, 1, &warmup));
    assert_contains(tilec_warmup_left_out(warmup, 0), "its `BLOCK` is an object of the recorded program's");
    OK(tilec_warmup_finish(warmup));
    assert_int_equal(launch(&server, 100, 3, NULL), 64);
    assert_int_equal(server.host.compiles, 1);
    stop(&server);
}

static tilec_error *launch_plain(Server *server, int n, int block, unsigned flags) {
    tilec_arg args[] = {tilec_buffer(TILEC_I32, server->x, sizeof server->x), tilec_int(n), tilec_int(block)};
    tilec_request request = {sizeof request, server->host.device, args, 3, .flags = flags};
    return tilec_launch(tilec_module_kernel_at(server->module, 1), &request, (tilec_grid){1, 1, 1}, NULL);
}

static void not_ready_names_the_nearest_variant_and_the_difference(void **state) {
    (void)state;
    Server server;
    start(&server, NULL);
    FAILS(launch_plain(&server, 5, 8, TILEC_NO_COMPILE), TILEC_NOT_READY,
          "`plain` is not ready: it has no variant yet, and needs plain(x=*i32:16, n=i32, BLOCK=8,");
    OK(launch_plain(&server, 16, 4, 0));
    OK(launch_plain(&server, 16, 8, 0));
    OK(launch_plain(&server, 16, 2, 0));
    FAILS(
        launch_plain(&server, 5, 8, TILEC_NO_COMPILE), TILEC_NOT_READY,
        "`plain` is not ready: n is i32, not i32:16\nnote: the nearest variant is plain(x=*i32:16, n=i32:16, BLOCK=8,");
    stop(&server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_may_be_an_expression_or_a_callback),
        cmocka_unit_test(such_a_launch_takes_what_was_tuned_for_its_key),
        cmocka_unit_test(a_choice_outlives_its_process_and_yields_to_what_is_ready),
        cmocka_unit_test(a_warm_up_serves_a_recorded_suites_choice),
        cmocka_unit_test(not_ready_names_the_nearest_variant_and_the_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
