// A stand-in for CUPTI. Each launch that it sees runs for 7 us, and starts 5 us after the one before, so they overlap.
#include <cupti.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/host/stand_in.h"

typedef CUpti_ActivityKernel9 Record; // the newest that CUDA 12 and 13 both have

#if CUPTI_API_VERSION >= 130000
_Static_assert(offsetof(CUpti_ActivityKernel10, start) == offsetof(Record, start) &&
                   offsetof(CUpti_ActivityKernel10, end) == offsetof(Record, end),
               "the times have not moved");
#endif

static CUpti_BuffersCallbackRequestFunc ask_for_buffer;
static CUpti_BuffersCallbackCompleteFunc give_buffer_back;
static int reported;
static bool is_enabled, is_subscribed;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data) {
    (void)callback, (void)data;
    if (is_subscribed || getenv("STAND_IN_HAS_PROFILER"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    is_subscribed = true;
    *subscriber = (CUpti_SubscriberHandle)&is_subscribed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
    is_subscribed &= subscriber != (CUpti_SubscriberHandle)&is_subscribed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
    (void)context, (void)stream;
    *dropped = getenv("STAND_IN_DROPS_RECORDS") != NULL;
    return CUPTI_SUCCESS;
}

// CUPTI does as it is told, and so spoils the session of whoever has subscribed.
static void note_use(void) {
    if (!is_subscribed)
        fputs("the stand-in for CUPTI was used by one who had not subscribed\n", stderr);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc ask,
                                           CUpti_BuffersCallbackCompleteFunc give) {
    note_use();
    ask_for_buffer = ask;
    give_buffer_back = give;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    reported = stand_in.launches;
    is_enabled = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return is_enabled ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    note_use();
    is_enabled &= kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return CUPTI_SUCCESS;
}

// A buffer for each record, the newest first, since CUPTI promises no order.
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    note_use();
    for (int launch = stand_in.launches; is_enabled && flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED && launch > reported;
         launch--) {
        uint8_t *buffer = NULL;
        size_t size = 0, most = 0;
        ask_for_buffer(&buffer, &size, &most);
        uint64_t start = 5000 * (uint64_t)launch;
        *(Record *)buffer =
            (Record){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .start = start, .end = start + 7000};
        give_buffer_back(NULL, 0, buffer, size, sizeof(Record));
    }
    reported = stand_in.launches;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    if (*record || used < sizeof(Record))
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)buffer;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = result == CUPTI_SUCCESS ? "no error" : "an error";
    return CUPTI_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
