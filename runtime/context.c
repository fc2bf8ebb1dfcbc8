#include "runtime/context.h"

#include "codegen/codegen.h"

extern const char embedded_build_id[];

const char *tilec_build_id(void) {
    return embedded_build_id;
}

const char *tilec_llvm_version(void) {
    return codegen_llvm_version();
}

void context_log(const tilec_context *context, tilec_log_level level, const char *message) {
    if (context->options.log)
        context->options.log(context->options.host, level, message);
}

void context_say_once(tilec_context *context, Said said, const char *message) {
    unsigned bit = 1U << said;
    if (!(context->said & bit) && !(atomic_fetch_or(&context->said, bit) & bit))
        context_log(context, said < SAID_CPU_OPTIONS ? TILEC_LOG_NOTE : TILEC_LOG_DETAIL, message);
}
