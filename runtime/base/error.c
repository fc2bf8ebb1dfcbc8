#include "runtime/base/error.h"

#include <stdio.h>
#include <stdlib.h>

_Static_assert(+STATUS_DOES_NOT_FIT == TILEC_DOES_NOT_FIT && +STATUS_CANCELLED == TILEC_CANCELLED,
               "a Status is a tilec_status");

struct tilec_error {
    tilec_status status;
    const char *message;
};

static const tilec_error NO_MEMORY = {TILEC_NO_MEMORY, "out of memory"};

tilec_error *error_no_memory(void) {
    return (tilec_error *)&NO_MEMORY;
}

tilec_error *error_format(tilec_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    tilec_error *error = length < 0 ? NULL : malloc(sizeof *error + (size_t)length + 1);
    if (!error)
        return error_no_memory();
    char *message = (char *)(error + 1);
    va_start(arguments, format);
    vsnprintf(message, (size_t)length + 1, format, arguments);
    va_end(arguments);
    *error = (tilec_error){status, message};
    return error;
}

tilec_error *tilec_error_create(tilec_status status, const char *message) {
    return error_format(status, "%s", message ? message : "");
}

tilec_status tilec_error_status(const tilec_error *error) {
    return error ? error->status : TILEC_OK;
}

const char *tilec_error_message(const tilec_error *error) {
    return error ? error->message : "";
}

void tilec_error_free(tilec_error *error) {
    if (error != &NO_MEMORY)
        free(error);
}

static void free_error(void *error) {
    tilec_error_free(error);
}

void job_require(Job *job, tilec_error *error) {
    if (!error)
        return;
    job_defer(job, free_error, error);
    job_fail(job, (Status)error->status, "%s", error->message);
}
