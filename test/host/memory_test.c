// Short of memory or of threads, a call gives TILEC_NO_MEMORY, and the host lives on. Each trial is a child process,
// whose limit leaves it a little more room than the last had.
#include "test/host/host.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, THREADS = 6, SMALL_STACK_BYTES = 256 << 10, MOST_ROOM_MIB = 4096 };

// Each of the first five is made mostly of one thing that LLVM needs room for.
static const char SOURCE[] =
    "import triton, triton.language as tl\n"
    "@triton.jit\n"
    "def instructions(x, C: tl.constexpr):\n"
    "    i = tl.arange(0, 8192)\n"
    "    tl.store(x + i, tl.sin(tl.load(x + i) * C))\n"
    "@triton.jit\n"
    "def operands(x, C: tl.constexpr):\n"
    "    i = tl.arange(0, 32768)\n"
    "    v, w = tl.load(x + i), tl.load(x + i) + C\n"
    "    for j in tl.static_range(30):\n"
    "        if tl.load(x + j) > 0:\n"
    "            tl.store(x + j, 1.0)\n"
    "            v, w = w, v\n"
    "    tl.store(x + i, v - w)\n"
    "@triton.jit\n"
    "def assembly_operands(x, C: tl.constexpr):\n"
    "    p = x + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]\n"
    "    a, c = tl.load(p).to(tl.float16), tl.load(p)\n"
    "    for j in tl.static_range(50):\n"
    "        c = tl.dot(a, a, c)\n"
    "    tl.store(p, c)\n"
    "@triton.jit\n"
    "def letters(x, C: tl.constexpr):\n"
    "    i = tl.arange(0, 8192)\n"
    "    code: tl.constexpr = 'add.f32 $0, $1, $1;\\n' * 8000\n"
    "    tl.store(x + i, tl.inline_asm_elementwise(code, '=f,f', [tl.load(x + i)], tl.float32, True, 1))\n"
    "@triton.jit\n"
    "def data(x, C: tl.constexpr):\n"
    "    tl.device_print('abc' * 600000, tl.load(x))\n"
    "@triton.jit\n"
    "def descend(a, DEPTH: tl.constexpr):\n"
    "    return a if DEPTH == 0 else descend(a + 1, DEPTH - 1)\n"
    "@triton.jit\n"
    "def deep(x, C: tl.constexpr):\n"
    "    tl.store(x, descend(tl.load(x), 150))\n";

typedef struct Work {
    tilec_kernel *kernel;
    tilec_arg args[2];
    tilec_request request;
    tilec_status status;
} Work;

typedef struct Trial {
    tilec_context *context;
    Work works[THREADS];
    int resource;
    long room;
} Trial;

static tilec_status status_of(tilec_error *error) {
    tilec_status status = tilec_error_status(error);
    if (status != TILEC_OK && status != TILEC_NO_MEMORY)
        fprintf(stderr, "%s\n", tilec_error_message(error));
    tilec_error_free(error);
    return status;
}

static void set_limit(const Trial *trial) {
    long all_pages = 0, data_pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    if (!sizes || fscanf(sizes, "%ld %*d %*d %*d %*d %ld", &all_pages, &data_pages) != 2)
        _exit(TILEC_INTERNAL);
    fclose(sizes);
    rlim_t limit = (trial->resource == RLIMIT_AS ? all_pages : data_pages) * getpagesize() + trial->room;
    setrlimit(trial->resource, &(struct rlimit){limit, limit});
}

static void *compile(void *data) {
    Work *work = data;
    tilec_variant *variant = NULL;
    work->status = status_of(tilec_compile(work->kernel, &work->request, &variant));
    return NULL;
}

static tilec_status on_the_main_thread(Trial *trial) {
    set_limit(trial);
    compile(trial->works);
    return trial->works->status;
}

static tilec_status in_a_warm_up(Trial *trial) {
    tilec_warmup_item items[THREADS];
    tilec_warmup *warmup = NULL;
    for (int i = 0; i < THREADS; i++)
        items[i] = (tilec_warmup_item){trial->works[i].kernel, &trial->works[i].request};
    set_limit(trial);
    tilec_error *error = tilec_warmup_start(trial->context, items, THREADS, &warmup);
    return status_of(error ? error : tilec_warmup_finish(warmup));
}

static pthread_barrier_t limited;

static void *compile_once_limited(void *work) {
    pthread_barrier_wait(&limited);
    return compile(work);
}

static tilec_status on_threads(Trial *trial, int count, size_t stack_bytes) {
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_barrier_init(&limited, NULL, (unsigned)count + 1);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], &attributes, compile_once_limited, &trial->works[i]);
    set_limit(trial);
    pthread_barrier_wait(&limited);
    tilec_status worst = TILEC_OK;
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        if (trial->works[i].status != TILEC_OK && (worst == TILEC_OK || worst == TILEC_NO_MEMORY))
            worst = trial->works[i].status;
    }
    return worst;
}

static tilec_status on_the_hosts_threads(Trial *trial) {
    return on_threads(trial, THREADS, 8 * MIB);
}

static tilec_status on_a_small_stack(Trial *trial) {
    return on_threads(trial, 1, SMALL_STACK_BYTES);
}

static tilec_status run_trial(Trial *trial, const char *kernel, tilec_status (*way)(Trial *trial)) {
    tilec_module *module = NULL;
    tilec_context_options options = {.size = sizeof options, .disabled_caches = TILEC_CACHE_DISK, .threads = THREADS};
    tilec_error *error = tilec_context_create(&options, &trial->context);
    error = error ? error : tilec_module_load_text(trial->context, "k.py", SOURCE, strlen(SOURCE), NULL, &module);
    for (int i = 0; i < THREADS && !error; i++) {
        Work *work = &trial->works[i];
        *work = (Work){.args = {tilec_typed(TILEC_FP32 + TILEC_POINTER, 16), tilec_int(i + 2)}};
        work->request = (tilec_request){.size = sizeof(tilec_request), .args = work->args, .arg_count = 2};
        error = tilec_module_kernel(module, kernel, &work->kernel);
    }
    return error ? status_of(error) : way(trial);
}

// Gives the room, in MiB, with which the work is first done. Each trial has a share `1 / parts` more than the last.
static long sweep(const char *kernel, tilec_status (*way)(Trial *trial), int resource, int parts) {
#ifdef __SANITIZE_ADDRESS__
    skip(); // its own memory is past any such limit
#endif
    for (long room = 0; room < MOST_ROOM_MIB; room += 4 + room / parts) {
        if (fork() == 0) {
            for (int number = 1; number < NSIG; number++)
                signal(number, SIG_DFL);
            _exit(run_trial(&(Trial){.resource = resource, .room = room * MIB}, kernel, way));
        }
        int status = 0;
        wait(&status);
        if (!WIFEXITED(status) || (WEXITSTATUS(status) != TILEC_OK && WEXITSTATUS(status) != TILEC_NO_MEMORY))
            fail_msg("with %ld MiB of room, `%s` ends the process with status %#x", room, kernel, status);
        if (WEXITSTATUS(status) == TILEC_OK)
            return room;
    }
    fail_msg("`%s` never compiles", kernel);
    return 0;
}

static void the_room_that_is_asked_for_is_enough_and_in_proportion(void **state) {
    (void)state;
    static const char *const KERNELS[] = {"instructions", "operands", "assembly_operands", "letters", "data"};
    for (size_t i = 0; i < sizeof KERNELS / sizeof *KERNELS; i++)
        assert_in_range(sweep(KERNELS[i], on_the_main_thread, RLIMIT_DATA, 8), 16, 160);
}

static void a_warm_up_needs_no_more_room_than_one_thread(void **state) {
    (void)state;
    assert_in_range(sweep("instructions", in_a_warm_up, RLIMIT_DATA, 4), 16, 160);
    assert_in_range(sweep("instructions", in_a_warm_up, RLIMIT_AS, 4), 16, 512);
}

static void the_hosts_threads_do_not_count_on_the_same_room(void **state) {
    (void)state;
    sweep("instructions", on_the_hosts_threads, RLIMIT_DATA, 2);
    sweep("instructions", on_the_hosts_threads, RLIMIT_AS, 2);
}

static void a_stack_that_cannot_be_had_is_not_used(void **state) {
    (void)state;
    assert_true(sweep("deep", on_a_small_stack, RLIMIT_DATA, 8) > 0);
    assert_true(sweep("deep", on_a_small_stack, RLIMIT_AS, 8) > 0);
    assert_true(sweep("deep", on_the_main_thread, RLIMIT_AS, 8) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_room_that_is_asked_for_is_enough_and_in_proportion),
        cmocka_unit_test(a_warm_up_needs_no_more_room_than_one_thread),
        cmocka_unit_test(the_hosts_threads_do_not_count_on_the_same_room),
        cmocka_unit_test(a_stack_that_cannot_be_had_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
