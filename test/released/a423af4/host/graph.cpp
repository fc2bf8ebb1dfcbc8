// Launches a kernel on the CUDA Runtime API's own stream and memory, inside a graph that is then replayed.
// Usage: graph examples/add.tile
#include <cstdio>
#include <cuda_runtime.h>
#include <memory>
#include <stdexcept>
#include <tilec.h>
#include <vector>

namespace {

void check(tilec_error *error) {
    std::unique_ptr<tilec_error, decltype(&tilec_error_free)> owner(error, tilec_error_free);
    if (error)
        throw std::runtime_error(tilec_error_message(error));
}

void check(cudaError_t error) {
    if (error != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(error));
}

constexpr int COUNT = 1 << 20, BLOCK = 1024, REPLAYS = 10;
constexpr size_t BYTES = COUNT * sizeof(float);

// Captures `total += step`. The graph keeps the kernel's code, so tilec is not needed to replay it.
cudaGraph_t capture(const char *path, cudaStream_t stream, float *total, const float *step) {
    tilec_context *context = nullptr;
    tilec_device *device = nullptr;
    tilec_module *module = nullptr;
    tilec_kernel *kernel = nullptr;
    tilec_variant *variant = nullptr;
    check(tilec_context_create(nullptr, &context));
    check(tilec_device_adopt(context, nullptr, &device));
    check(tilec_module_load(context, path, nullptr, &module));
    check(tilec_module_kernel(module, "add", &kernel));

    const tilec_arg args[] = {tilec_buffer(TILEC_FP32, total, BYTES), tilec_buffer(TILEC_FP32, step, BYTES),
                              tilec_buffer(TILEC_FP32, total, BYTES), tilec_int(COUNT), tilec_int(BLOCK)};
    tilec_request request{};
    request.size = sizeof request;
    request.device = device;
    request.args = args;
    request.arg_count = 5;
    check(tilec_compile(kernel, &request, &variant));

    tilec_launch_options options{};
    options.size = sizeof options;
    options.stream = stream;
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    check(tilec_variant_launch(variant, args, 5, {COUNT / BLOCK, 1, 1}, &options));
    check(cudaStreamEndCapture(stream, &graph));

    tilec_variant_release(variant);
    tilec_module_release(module);
    tilec_context_destroy(context);
    return graph;
}

bool run(const char *path) {
    std::vector<float> values(COUNT, 1.5F);
    float *total = nullptr, *step = nullptr;
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaMalloc(&total, BYTES));
    check(cudaMalloc(&step, BYTES));
    check(cudaMemset(total, 0, BYTES));
    check(cudaMemcpy(step, values.data(), BYTES, cudaMemcpyHostToDevice));

    cudaGraph_t graph = capture(path, stream, total, step);
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < REPLAYS; i++)
        check(cudaGraphLaunch(executable, stream));
    check(cudaMemcpy(values.data(), total, BYTES, cudaMemcpyDeviceToHost));
    std::printf("%d replays gave %g\n", REPLAYS, values.back());

    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
    check(cudaFree(total));
    check(cudaFree(step));
    check(cudaStreamDestroy(stream));
    return values == std::vector<float>(COUNT, 1.5F * REPLAYS);
}

} // namespace

int main(int count, char **words) {
    try {
        if (count != 2)
            throw std::runtime_error("usage: graph examples/add.tile");
        return run(words[1]) ? 0 : 1;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
