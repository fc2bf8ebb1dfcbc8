// Uses two launchers from `--emit c`, with no tilec in the process.
#include <stdio.h>
#include <stdlib.h>

#include "cooperative.h"
#include "plain.h"

#define EXPECT(call, result) ((call) == (result) ? (void)0 : (void)(fputs(#call "\n", stderr), exit(1)))
#define CHECK(call) EXPECT(call, CUDA_SUCCESS)

int main(void) {
    CUcontext context = NULL;
    CUdeviceptr x = 0;
    int32_t values[128] = {0};
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxPushCurrent(context));
    CHECK(cuMemAlloc(&x, sizeof values));
    CHECK(cuMemcpyHtoD(x, values, sizeof values));

    step_plain_code plain;
    step_cooperative_code cooperative;
    CHECK(step_plain_load(&plain));
    CHECK(step_cooperative_load(&cooperative));
    CHECK(step_plain_launch(&plain, NULL, 2, 1, 1, x, 70, 1));
    CHECK(step_plain_launch(&plain, NULL, 2, 0, 1, x, 70, 1));
    CHECK(step_cooperative_launch(&cooperative, NULL, 2, 1, 1, x, 80, 10));
    EXPECT(step_plain_launch(&plain, NULL, 2, 1, 1, x + 4, 70, 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT(step_plain_launch(&plain, NULL, 2, 1, 1, x, 70, 2), CUDA_ERROR_INVALID_VALUE);
    EXPECT(step_cooperative_launch(&cooperative, NULL, 2, 1, 1, x, 81, 10), CUDA_ERROR_INVALID_VALUE);

    CHECK(cuMemcpyDtoH(values, x, sizeof values));
    printf("%d %d %d %d\n", values[0], values[69], values[79], values[80]);
    CHECK(step_plain_unload(&plain));
    CHECK(step_cooperative_unload(&cooperative));
    return 0;
}
