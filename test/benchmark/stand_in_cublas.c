// A stand-in for cuBLAS's products in fp32, by their column-major definition. They run at once, on the CPU.
#include <cublas_v2.h>
#include <stdbool.h>
#include <stddef.h>

#include "test/host/stand_in.h"

struct cublasContext {
    bool has_workspace;
};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    static struct cublasContext only;
    *handle = &only;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version) {
    *version = 130102;
    return handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    (void)stream;
    handle->has_workspace = false;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    handle->has_workspace = workspace && bytes;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? "the requested functionality is not supported" : "invalid value";
}

static float element(const float *matrix, cublasOperation_t operation, int leading, int row, int column) {
    return operation == CUBLAS_OP_N ? matrix[row + column * leading] : matrix[column + row * leading];
}

// The fill stands for the product on the stand-in's clock, and lets earlier launches run first.
static void take_time(void *c) {
    CUcontext context = stand_in_own_context();
    cuCtxPushCurrent(context);
    cuMemsetD8Async((CUdeviceptr)c, 0, 0, NULL);
    cuCtxPopCurrent(&context);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m,
                                          int n, int k, const void *alpha, const void *a, cudaDataType a_type, int lda,
                                          long long a_step, const void *b, cudaDataType b_type, int ldb,
                                          long long b_step, const void *beta, void *c, cudaDataType c_type, int ldc,
                                          long long c_step, int batch, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
    if (a_type != CUDA_R_32F || b_type != CUDA_R_32F || c_type != CUDA_R_32F)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!handle->has_workspace || algorithm != CUBLAS_GEMM_DEFAULT || *(const float *)beta != 0 ||
        (compute != CUBLAS_COMPUTE_32F && compute != CUBLAS_COMPUTE_32F_FAST_TF32) ||
        lda < (of_a == CUBLAS_OP_N ? m : k) || ldb < (of_b == CUBLAS_OP_N ? k : n) || ldc < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    take_time(c);
    for (int at = 0; at < batch * m * n; at++) {
        int member = at / (m * n), row = at % m, column = at / m % n;
        float sum = 0;
        for (int i = 0; i < k; i++)
            sum += element((const float *)a + member * a_step, of_a, lda, row, i) *
                   element((const float *)b + member * b_step, of_b, ldb, i, column);
        ((float *)c)[member * c_step + row + column * ldc] = *(const float *)alpha * sum;
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k,
                            const void *alpha, const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
    return cublasGemmStridedBatchedEx(handle, of_a, of_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c,
                                      c_type, ldc, 0, 1, compute, algorithm);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
