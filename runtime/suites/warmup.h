#ifndef TILEC_RUNTIME_SUITES_WARMUP_H
#define TILEC_RUNTIME_SUITES_WARMUP_H

#include "tilec.h"

// As tilec_warmup_start, with the messages for tilec_warmup_left_out.
tilec_error *warmup_start(tilec_context *context, const tilec_warmup_item *items, int count,
                          const char *const *left_out, int left_out_count, tilec_warmup **warmup);

#endif
