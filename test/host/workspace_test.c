// Which launches get a workspace to share out their last wave, and that the results do not depend on it.
#include "test/host/host.h"
#include "test/host/stand_in.h"

// One program more than the stand-in has room for, and trips enough for a hand-over to pay.
enum { SIDE = 64, PROGRAMS = STAND_IN_MULTIPROCESSORS * STAND_IN_RESIDENT_ON_EACH + 1, DEPTH = 25 * SIDE };
enum { OPERAND_BYTES = 2 * PROGRAMS * SIDE * DEPTH, RESULT_BYTES = 2 * PROGRAMS * SIDE * SIDE, MOST_WORKSPACES = 4 };

typedef struct Fixture {
    Host host;
    tilec_module *module;
    tilec_kernel *matmul;
    void *operand, *result;
    unsigned char first_result[RESULT_BYTES];
    bool has_first_result;
} Fixture;

// Of either sign and many sizes, so that sums in another order would round differently.
static void upload_operand(Fixture *f) {
    uint16_t *halves = malloc(OPERAND_BYTES);
    uint32_t state = 1;
    for (int i = 0; i < OPERAND_BYTES / 2; i++) {
        state = state * 1664525 + 1013904223;
        halves[i] = (uint16_t)(state >> 16 & 0x8FFF) | 0x3000;
    }
    OK(tilec_buffer_allocate(f->host.device, OPERAND_BYTES, &f->operand));
    OK(tilec_buffer_write(f->host.device, f->operand, halves, OPERAND_BYTES));
    free(halves);
}

static Fixture *open_fixture(tilec_device_kind kind) {
    stand_in_reset();
    Fixture *f = calloc(1, sizeof *f);
    OK(host_open(&f->host, kind, (tilec_context_options){0}));
    OK(tilec_module_load(f->host.context, "../../examples/matmul.tile", NULL, &f->module));
    OK(tilec_module_kernel(f->module, "matmul", &f->matmul));
    upload_operand(f);
    OK(tilec_buffer_allocate(f->host.device, RESULT_BYTES, &f->result));
    return f;
}

static void close_fixture(Fixture *f) {
    tilec_buffer_free(f->host.device, f->operand);
    tilec_buffer_free(f->host.device, f->result);
    tilec_module_release(f->module);
    host_close(&f->host);
    free(f);
    assert_string_equal(stand_in.misuse ? stand_in.misuse : "", "");
    assert_int_equal(stand_in.buffers, 0);
}

static void launch(Fixture *f, int programs, tilec_launch_options options) {
    tilec_arg both = tilec_buffer(TILEC_FP16, f->operand, OPERAND_BYTES), side = tilec_int(SIDE), one = tilec_int(1);
    tilec_arg c = tilec_buffer(TILEC_FP16, f->result, RESULT_BYTES), depth = tilec_int(DEPTH);
    tilec_arg args[] = {both, both, c,   tilec_int(programs * SIDE), side, depth, depth, one, side, one,
                        side, side, side};
    tilec_request request = {sizeof request, f->host.device, args, 13, .num_warps = 4, .num_stages = 8};
    options.size = sizeof options;
    OK(tilec_launch(f->matmul, &request, (tilec_grid){programs, 1, 1}, &options));
}

// Also clears the result.
static void expect_same_bits(Fixture *f) {
    static unsigned char bytes[RESULT_BYTES];
    OK(tilec_device_synchronize(f->host.device));
    OK(tilec_buffer_read(f->host.device, f->has_first_result ? bytes : f->first_result, f->result, RESULT_BYTES));
    if (f->has_first_result)
        assert_memory_equal(bytes, f->first_result, RESULT_BYTES);
    f->has_first_result = true;
    memset(bytes, 0, RESULT_BYTES);
    OK(tilec_buffer_write(f->host.device, f->result, bytes, RESULT_BYTES));
}

static CUstream create_stream(void) {
    CUcontext context = NULL;
    CUstream stream = NULL;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
    cuStreamCreate(&stream, 0);
    cuCtxPopCurrent(&context);
    cuDevicePrimaryCtxRelease(0);
    return stream;
}

static void the_first_few_streams_get_one_each(void **state) {
    (void)state;
    Fixture *f = open_fixture(TILEC_DEVICE_CUDA);
    int buffers = stand_in.buffers;
    launch(f, PROGRAMS - 1, (tilec_launch_options){0});
    assert_int_equal(stand_in.buffers, buffers);
    for (int i = 0; i < 2; i++) {
        launch(f, PROGRAMS, (tilec_launch_options){0});
        expect_same_bits(f);
        assert_int_equal(stand_in.buffers, buffers + 1);
    }
    for (int streams = 2; streams <= MOST_WORKSPACES + 1; streams++) {
        launch(f, PROGRAMS, (tilec_launch_options){.stream = create_stream()});
        assert_int_equal(stand_in.buffers, buffers + (streams < MOST_WORKSPACES ? streams : MOST_WORKSPACES));
        expect_same_bits(f);
    }
    close_fixture(f);
}

static void a_capture_and_a_full_gpu_do_without(void **state) {
    (void)state;
    Fixture *f = open_fixture(TILEC_DEVICE_CUDA);
    int buffers = stand_in.buffers;
    stand_in.free_bytes = 1024;
    launch(f, PROGRAMS, (tilec_launch_options){0});
    expect_same_bits(f);
    stand_in.free_bytes = 0;

    CUcontext context = NULL;
    CUstream stream = create_stream();
    CUgraph graph = NULL;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(f, PROGRAMS, (tilec_launch_options){.stream = stream});
    cuStreamEndCapture(stream, &graph);
    cuGraphDestroy(graph);
    cuCtxPopCurrent(&context);
    cuDevicePrimaryCtxRelease(0);
    assert_int_equal(stand_in.buffers, buffers);

    launch(f, PROGRAMS, (tilec_launch_options){.stream = stream});
    assert_int_equal(stand_in.buffers, buffers + 1);
    expect_same_bits(f);
    close_fixture(f);
}

// The simulator has three workers for these programs, so two hand over.
static void sums_are_really_handed_over(void **state) {
    (void)state;
    Fixture *f = open_fixture(TILEC_DEVICE_SIM);
    tilec_counts alone = {.size = sizeof alone}, shared = {.size = sizeof shared};
    launch(f, 1, (tilec_launch_options){.counts = &alone});
    launch(f, PROGRAMS, (tilec_launch_options){.counts = &shared});
    assert_int_equal(shared.tensor_core_instructions, PROGRAMS * alone.tensor_core_instructions);
    assert_in_range(shared.global_store_sectors - PROGRAMS * alone.global_store_sectors, 2 * SIDE * SIDE * 4 / 32,
                    3 * SIDE * SIDE * 4 / 32 - 1);
    close_fixture(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_few_streams_get_one_each),
        cmocka_unit_test(a_capture_and_a_full_gpu_do_without),
        cmocka_unit_test(sums_are_really_handed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
