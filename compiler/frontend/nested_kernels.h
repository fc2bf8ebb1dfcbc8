// Kernels that are defined inside the main file's functions.
#ifndef TILEC_COMPILER_FRONTEND_NESTED_KERNELS_H
#define TILEC_COMPILER_FRONTEND_NESTED_KERNELS_H

#include "compiler/frontend/reader.h"

// A function around a kernel, innermost first.
typedef struct Enclosure {
    const Node *function;
    const struct Enclosure *outer;
} Enclosure;

typedef struct NestedKernel {
    const char *name; // by which it is listed and asked for
    const Node *node;
    const Enclosure *enclosure;
} NestedKernel;

typedef LIST(NestedKernel) NestedKernelList;

// This evaluates nothing.
NestedKernelList find_nested_kernels(Reader *r);

// Follows the functions around it, which may change the file's globals as they would in Python.
Object define_nested_kernel(Reader *r, const NestedKernel *kernel);

#endif
