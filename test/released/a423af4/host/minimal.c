// Compiles a kernel and launches it: on the GPU if there is one, else in the simulator.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilec.h>

static const char SOURCE[] = "import triton, triton.language as tl\n"
                             "@triton.jit\n"
                             "def square(x, n, BLOCK: tl.constexpr):\n"
                             "    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                             "    value = tl.load(x + i, mask=i < n)\n"
                             "    tl.store(x + i, value * value, mask=i < n)\n";

static void check(tilec_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", tilec_error_message(error));
        exit(1);
    }
}

int main(void) {
    tilec_context *context;
    tilec_device *device;
    tilec_module *module;
    tilec_kernel *kernel;
    check(tilec_context_create(NULL, &context));
    check(tilec_device_open(context, TILEC_DEVICE_AUTO, 0, &device));
    check(tilec_module_load_text(context, "square.tile", SOURCE, strlen(SOURCE), NULL, &module));
    check(tilec_module_kernel(module, "square", &kernel));

    float values[] = {1, 2, 3, 4, 5};
    void *x;
    check(tilec_buffer_allocate(device, sizeof values, &x));
    check(tilec_buffer_write(device, x, values, sizeof values));
    tilec_arg args[] = {tilec_buffer(TILEC_FP32, x, sizeof values), tilec_int(5), tilec_int(128)};
    tilec_request request = {.size = sizeof request, .device = device, .args = args, .arg_count = 3};
    check(tilec_launch(kernel, &request, (tilec_grid){1, 1, 1}, NULL));
    check(tilec_buffer_read(device, x, values, sizeof values));
    printf("%g %g %g %g %g on %s\n", values[0], values[1], values[2], values[3], values[4],
           tilec_device_describe(device)->name);

    tilec_buffer_free(device, x);
    tilec_module_release(module);
    tilec_context_destroy(context);
    return 0;
}
