// A launch's grid, from an expression over its arguments.
#ifndef TILEC_RUNTIME_JIT_GRIDS_H
#define TILEC_RUNTIME_JIT_GRIDS_H

#include "tilec.h"

typedef struct GridExpression {
    const tilec_kernel *kernel;
    const tilec_device *device;
    const char *text;
} GridExpression;

// `expression` is a GridExpression. For one of a usual length it allocates nothing.
tilec_grid_function grid_of_expression;

#endif
