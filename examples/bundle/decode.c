// Runs Llama-2-7B's MLP from a bundle, at batch sizes 1 to 64, with no tilec in the process.
//
//     tilec bundle mlp.json -o mlp --arch sm_80 --arch sm_90a
//     cc -O2 decode.c mlp.c -I/usr/local/cuda/include -lcuda -lm -o decode
//     ./decode [WIDTH HIDDEN [BATCH...]]        both sizes are multiples of 256
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mlp.h"

enum { MAX_BATCH = 64 };

// In bf16, on the host and on the card.
typedef struct Matrix {
    uint16_t *values;
    CUdeviceptr address;
    size_t columns;
} Matrix;

typedef struct Layer {
    mlp_code code;
    int width, hidden_width;
    Matrix x, w_gate, w_up, hidden, w_down, out;
} Layer;

static void check(CUresult result, const char *what) {
    if (result == CUDA_SUCCESS)
        return;
    const char *name = "an unknown error";
    cuGetErrorName(result, &name);
    fprintf(stderr, "%s: %s\n", what, name);
    exit(1);
}

static Matrix random_matrix(int rows, int columns, float scale) {
    static uint32_t state = 1;
    size_t count = (size_t)rows * (size_t)columns;
    Matrix matrix = {malloc(count * sizeof(uint16_t)), 0, (size_t)columns};
    check(matrix.values ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY, "malloc");
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        float value = scale * ((float)state / 2147483648.0F - 1);
        uint32_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        matrix.values[i] = (uint16_t)(bits >> 16);
    }
    check(cuMemAlloc(&matrix.address, count * sizeof(uint16_t)), "cuMemAlloc");
    check(cuMemcpyHtoD(matrix.address, matrix.values, count * sizeof(uint16_t)), "cuMemcpyHtoD");
    return matrix;
}

static double element(Matrix matrix, size_t row, size_t column) {
    uint32_t bits = (uint32_t)matrix.values[row * matrix.columns + column] << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// The launchers work out their grids, and pick the variant for the card and the batch.
static void decode(const Layer *layer, CUstream stream, int batch) {
    check(mlp_launch_gated_up(&layer->code, stream, layer->x.address, layer->w_gate.address, layer->w_up.address,
                              layer->hidden.address, batch, layer->hidden_width, layer->width),
          "gated_up");
    check(mlp_launch_down(&layer->code, stream, layer->hidden.address, layer->w_down.address, layer->out.address, batch,
                          layer->width, layer->hidden_width),
          "down");
}

static double product_of_rows(Matrix tokens, size_t token, Matrix weights, size_t row) {
    double sum = 0;
    for (size_t k = 0; k < tokens.columns; k++)
        sum += element(tokens, token, k) * element(weights, row, k);
    return sum;
}

static void fetch(Matrix matrix, int rows) {
    size_t bytes = (size_t)rows * matrix.columns * sizeof(uint16_t);
    check(cuMemcpyDtoH(matrix.values, matrix.address, bytes), "cuMemcpyDtoH");
}

static double error_of(double result, double expected) {
    return fabs(result - expected) / (fabs(expected) + 0.01);
}

// Of some of the last token's results, against the host's arithmetic. A NaN stays the worst.
static double worst_error(const Layer *layer, int batch) {
    fetch(layer->hidden, batch);
    fetch(layer->out, batch);
    size_t token = (size_t)batch - 1;
    double worst = 0;
    for (size_t n = token; n < layer->out.columns && n < layer->hidden.columns && !isnan(worst); n += 61) {
        double gate = product_of_rows(layer->x, token, layer->w_gate, n);
        double hidden = gate / (1 + exp(-gate)) * product_of_rows(layer->x, token, layer->w_up, n);
        double out = product_of_rows(layer->hidden, token, layer->w_down, n);
        double error =
            error_of(element(layer->hidden, token, n), hidden) + error_of(element(layer->out, token, n), out);
        worst = error <= worst ? worst : error;
    }
    return worst;
}

static void fill_layer(Layer *layer) {
    int width = layer->width, hidden = layer->hidden_width;
    layer->x = random_matrix(MAX_BATCH, width, 2);
    layer->w_gate = random_matrix(hidden, width, 2 / sqrtf((float)width));
    layer->w_up = random_matrix(hidden, width, 2 / sqrtf((float)width));
    layer->hidden = random_matrix(MAX_BATCH, hidden, 1);
    layer->w_down = random_matrix(width, hidden, 2 / sqrtf((float)hidden));
    layer->out = random_matrix(MAX_BATCH, width, 1);
}

static int number_at(int count, char **words, int index, int usual) {
    return index < count ? (int)strtol(words[index], NULL, 10) : usual;
}

int main(int count, char **words) {
    static Layer layer;
    layer.width = number_at(count, words, 1, 4096);
    layer.hidden_width = number_at(count, words, 2, 11008);
    if (layer.width < 1 || layer.hidden_width < 1 || layer.width % 256 || layer.hidden_width % 256)
        check(CUDA_ERROR_INVALID_VALUE, "the sizes must be multiples of 256");
    CUcontext context = NULL;
    check(cuInit(0), "cuInit");
    check(cuDevicePrimaryCtxRetain(&context, 0), "cuDevicePrimaryCtxRetain");
    check(cuCtxPushCurrent(context), "cuCtxPushCurrent");
    check(mlp_load_lazily(&layer.code), "mlp_load_lazily");
    fill_layer(&layer);

    int wrong = 0;
    for (int i = 0; i < (count > 3 ? count - 3 : MAX_BATCH); i++) {
        int batch = number_at(count, words, 3 + i, i + 1);
        decode(&layer, NULL, batch);
        double error = worst_error(&layer, batch);
        wrong += !(error < 0.02);
        printf("batch %d: relative error %.4f\n", batch, error);
    }
    check(mlp_unload(&layer.code), "mlp_unload");
    return wrong > 0;
}
