// Exporting a suite, and warming up from one.
#include "test/host/host.h"

#include <math.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static const char SOURCE[] =
    "import tilec, triton, triton.language as tl\n"
    "SCALE = 1\n"
    "@triton.jit\n"
    "def relu(x): return tl.maximum(x, 0)\n"
    "@triton.jit\n"
    "def constant(x, C: tl.constexpr): tl.store(x, SCALE)\n"
    "@triton.jit\n"
    "def run_time(x, c): tl.store(x, SCALE)\n"
    "@triton.heuristics({'HALF': lambda args: args['c'] // 2, 'c': lambda args: 16 * args['c']})\n"
    "@triton.jit\n"
    "def guessed(x, c, HALF: tl.constexpr): tl.store(x, SCALE)\n"
    "@tilec.launch(grid=1, args=dict(x='zeros(i32,n)', n=64, C='2*n'), num_warps=2)\n"
    "@triton.jit\n"
    "def by_default(x, C: tl.constexpr): tl.store(x, SCALE)\n";

// One file, loaded with two values of SCALE.
typedef struct Process {
    Host host;
    tilec_module *modules[2];
} Process;

static void start(Process *process) {
    static const char *const DEFINES[] = {"SCALE=2", "SCALE=3"};
    OK(host_open(&process->host, TILEC_DEVICE_REF, (tilec_context_options){0}));
    for (int i = 0; i < 2; i++) {
        tilec_module_options options = {.size = sizeof options, .defines = &DEFINES[i], .define_count = 1};
        OK(tilec_module_load_text(process->host.context, "lib/caf\xE9/k\xE9.py", SOURCE, strlen(SOURCE), &options,
                                  &process->modules[i]));
    }
}

static void stop(Process *process) {
    for (int i = 0; i < 2; i++)
        tilec_module_release(process->modules[i]);
    host_close(&process->host);
}

static tilec_error *launch(const Process *process, int module, const char *name, tilec_arg arg, tilec_request request) {
    _Alignas(16) int32_t value = 0;
    tilec_kernel *kernel = NULL;
    OK(tilec_module_kernel(process->modules[module], name, &kernel));
    request.size = sizeof request;
    request.device = process->host.device;
    request.args = (tilec_arg[]){tilec_buffer(TILEC_I32, &value, sizeof value), arg};
    request.arg_count = 2;
    tilec_error *error = tilec_launch(kernel, &request, (tilec_grid){1, 1, 1}, NULL);
    assert_int_equal(value, error ? 0 : 2 + module);
    return error;
}

static tilec_warmup *warm_up(Process *process, const char *suite) {
    tilec_warmup *warmup = NULL;
    OK(tilec_warmup_start_suite(process->host.context, process->host.device, suite, process->modules, 2, &warmup));
    return warmup;
}

// Gives the number of variants.
static int launch_every_kind(const Process *process, unsigned flags) {
    const tilec_function named = {.name = "relu"}, builtin = {.module = "triton.language", .name = "exp"};
    const tilec_function written = {.source = "@triton.jit\ndef f(x):\n    return 'it\\'s'\n"};
    const tilec_arg members[] = {tilec_int(64), tilec_int(1), tilec_tuple(NULL, 0), tilec_float(2)};
    const tilec_arg either[] = {tilec_int(INT64_MIN),
                                tilec_int(1),
                                {.kind = TILEC_ARG_UINT, .as.unsigned_integer = UINT64_MAX},
                                tilec_bool(true),
                                tilec_float(1e-5F),
                                tilec_arg_of(TILEC_ARG_NONE, 0, 0),
                                tilec_tuple(members, 1),
                                tilec_tuple(members, 4),
                                tilec_string(""),
                                tilec_string("fp16"),
                                tilec_string("x.npy:fp16"),
                                tilec_string("\"it's\" \\ \n\t é"),
                                {.kind = TILEC_ARG_FUNCTION, .as.function = &named},
                                {.kind = TILEC_ARG_FUNCTION, .as.function = &builtin},
                                {.kind = TILEC_ARG_FUNCTION, .as.function = &written},
                                {.kind = TILEC_ARG_MODULE, .as.string = "triton.language"}};
    const tilec_arg constants[] = {tilec_float(-0.0),          tilec_float(-INFINITY),
                                   tilec_float(NAN),           tilec_float(-NAN),
                                   tilec_typed(TILEC_BF16, 0), tilec_typed(TILEC_I8 + TILEC_POINTER, 0)};
    const unsigned own_flags[] = {TILEC_DEPENDENT_LAUNCH, TILEC_NO_TENSOR_MAPS, TILEC_LINE_INFO};
    for (int i = 0; i < LENGTH(either); i++) {
        OK(launch(process, i % 2, "constant", either[i], (tilec_request){.flags = flags}));
        OK(launch(process, i % 2, "run_time", either[i], (tilec_request){.flags = flags}));
    }
    for (int i = 0; i < LENGTH(constants); i++)
        OK(launch(process, 1, "constant", constants[i], (tilec_request){.flags = flags}));
    for (int i = 0; i < LENGTH(own_flags); i++)
        OK(launch(process, 0, "constant", tilec_int(10 + i), (tilec_request){.flags = flags | own_flags[i]}));
    OK(launch(process, 1, "guessed", tilec_int(7), (tilec_request){.flags = flags, .sm = 80, .num_warps = 2}));
    return 2 * LENGTH(either) + LENGTH(constants) + LENGTH(own_flags) + 1;
}

static void every_launch_that_was_exported_is_ready(void **state) {
    (void)state;
    Process first, next;
    char *suite = NULL, *again = NULL;
    start(&first);
    int count = launch_every_kind(&first, 0);
    OK(tilec_suite_export(first.host.context, &suite));
    stop(&first);

    start(&next);
    OK(tilec_warmup_finish(warm_up(&next, suite)));
    launch_every_kind(&next, TILEC_NO_COMPILE);
    assert_int_equal(next.host.compiles, count);
    OK(tilec_suite_export(next.host.context, &again));
    assert_string_equal(again, suite);
    tilec_free(suite);
    tilec_free(again);
    stop(&next);
}

static void a_warm_up_reads_what_the_command_reads(void **state) {
    (void)state;
    Process process;
    start(&process);
    OK(tilec_warmup_finish(warm_up(&process, "\xEF\xBB\xBF{\"defines\": [\"SCALE=3\"], \"kernels\": [\"lib/\",\r\n"
                                             "{\"file\": \"k?.py\", \"kernel\": \"constant\", \"args\": "
                                             "{\"x\": \"zeros(i32,RESIDENT)\", \"C\": \"cdiv(n,8)\", \"n\": 100}}]}")));
    assert_int_equal(process.host.compiles, 2);
    tilec_request ready = {.flags = TILEC_NO_COMPILE};
    OK(launch(&process, 1, "constant", tilec_int(13), ready));
    FAILS(launch(&process, 0, "constant", tilec_int(13), ready), TILEC_NOT_READY, "");
    ready.num_warps = 2;
    OK(launch(&process, 1, "by_default", tilec_int(128), ready));
    stop(&process);
}

static void an_entry_with_no_defines_warms_every_module_of_its_file(void **state) {
    (void)state;
    Process process;
    start(&process);
    OK(tilec_warmup_finish(
        warm_up(&process, "[{\"file\": \"k?.py\", \"kernel\": \"constant\", \"args\": {\"x\": \"*i32\", \"C\": 5}}]")));
    for (int module = 0; module < 2; module++)
        OK(launch(&process, module, "constant", tilec_int(5), (tilec_request){.flags = TILEC_NO_COMPILE}));
    stop(&process);
}

static void entries_that_match_nothing_are_named(void **state) {
    (void)state;
    Process process;
    start(&process);
    tilec_warmup *warmup =
        warm_up(&process, "[{\"name\": \"far\", \"file\": \"other.py\"},"
                          "{\"file\": \"k?.py\", \"kernel\": \"gone\"},"
                          "{\"file\": \"k?.py\", \"kernel\": \"relu\", \"defines\": [\"SCALE=4\"]}]");
    assert_contains(tilec_warmup_left_out(warmup, 0),
                    "entry 1 of the suite, `far`, is left out: no module is of other.py");
    assert_contains(tilec_warmup_left_out(warmup, 1), "`gone`");
    assert_contains(tilec_warmup_left_out(warmup, 2), "with its defines");
    assert_null(tilec_warmup_left_out(warmup, 3));
    OK(tilec_warmup_finish(warmup));
    const char *faulty = "[{\"file\": \"k?.py\", \"kernel\": \"relu\", \"args\": {\"x\": \"1 +\"}}]";
    FAILS(tilec_warmup_start_suite(process.host.context, NULL, faulty, process.modules, 2, &warmup), TILEC_INVALID,
          "entry 1 of the suite, `relu`, cannot be read: in x=1 +: expected a value");
    stop(&process);
}

static const char *compile_to_ir(tilec_module *module, tilec_variant **variant) {
    tilec_arg x = tilec_typed(TILEC_I32 + TILEC_POINTER, 16);
    const char *ir = NULL;
    OK(tilec_compile(tilec_module_kernel_at(module, 0), &(tilec_request){sizeof(tilec_request), .args = &x, 1},
                     variant));
    OK(tilec_variant_stage(*variant, TILEC_STAGE_IR, &ir, NULL));
    return ir;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment meanwhile
static void an_export_holds_its_imports_and_its_variables(void **state) {
    (void)state;
    const char *path = scratch_path("main.py"), *imported = scratch_path("sizes.py");
    write_text(imported, "import os\nSIZE = 1000 + int(os.environ['SUITE_TEST_SIZE'])\n");
    write_text(path, "import triton, triton.language as tl\nfrom sizes import SIZE\n"
                     "@triton.jit\ndef put(x): tl.store(x, SIZE)\n");
    setenv("SUITE_TEST_SIZE", "234", true);
    Host host;
    tilec_module *module = NULL, *copy = NULL;
    tilec_variant *original = NULL, *again = NULL;
    char *suite = NULL;
    OK(host_open(&host, TILEC_DEVICE_REF, (tilec_context_options){0}));
    OK(tilec_module_load(host.context, path, NULL, &module));
    const char *ir = compile_to_ir(module, &original);
    assert_contains(ir, "1234");
    OK(tilec_suite_export(host.context, &suite));
    remove_tree(path);
    write_text(imported, "SIZE = 0\n");
    setenv("SUITE_TEST_SIZE", "0", true);

    char *source = strstr(suite, "{\"text\""); // each is on a line of its own
    source[strcspn(source, "\n")] = 0;
    OK(tilec_module_load_copy(host.context, path, source, NULL, &copy));
    assert_string_equal(compile_to_ir(copy, &again), ir);
    tilec_module_release(copy);
    FAILS(tilec_module_load_copy(host.context, path, "{\"text\": 1}", NULL, &copy), TILEC_INVALID, "is damaged");
    tilec_free(suite);
    tilec_variant_release(original);
    tilec_variant_release(again);
    tilec_module_release(module);
    host_close(&host);
}
// NOLINTEND(concurrency-mt-unsafe)

// The released export's spellings still mean what they meant.
static void a_released_export_warms_up(void **state) {
    (void)state;
    Host host;
    tilec_module *module = NULL;
    tilec_warmup *warmup = NULL;
    tilec_variant *variant = NULL;
    char suite[4096] = "";
    FILE *file = fopen("../released/a423af4/exported_suite.json", "r");
    if (!file || !fread(suite, 1, sizeof suite - 1, file))
        fail_msg("cannot read the released suite");
    if (file)
        fclose(file);
    OK(host_open(&host, TILEC_DEVICE_REF, (tilec_context_options){0}));
    OK(tilec_module_load(host.context, "../released/a423af4/constants.py", NULL, &module));
    OK(tilec_warmup_start_suite(host.context, NULL, suite, &module, 1, &warmup));
    OK(tilec_warmup_finish(warmup));
    tilec_arg sizes[] = {tilec_int(32), tilec_int(1), tilec_int(INT64_MAX)}, shape = tilec_int(-4);
    tilec_arg args[] = {tilec_typed(TILEC_FP32 + TILEC_POINTER, 16),
                        tilec_tuple(sizes, 3),
                        tilec_string("it's \\ é\n"),
                        tilec_typed(TILEC_BF16, 0),
                        tilec_float(-INFINITY),
                        tilec_tuple(&shape, 1)};
    tilec_request request = {.size = sizeof request, .args = args, .arg_count = 6, .num_warps = 2};
    request.flags = TILEC_NO_COMPILE | TILEC_NO_TENSOR_MAPS | TILEC_DEPENDENT_LAUNCH | TILEC_LINE_INFO;
    OK(tilec_compile(tilec_module_kernel_at(module, 0), &request, &variant));
    assert_int_equal(host.compiles, 3);
    tilec_variant_release(variant);
    tilec_module_release(module);
    host_close(&host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_launch_that_was_exported_is_ready),
        cmocka_unit_test(a_warm_up_reads_what_the_command_reads),
        cmocka_unit_test(an_entry_with_no_defines_warms_every_module_of_its_file),
        cmocka_unit_test(entries_that_match_nothing_are_named),
        cmocka_unit_test(an_export_holds_its_imports_and_its_variables),
        cmocka_unit_test(a_released_export_warms_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
