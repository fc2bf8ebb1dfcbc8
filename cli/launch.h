// One kernel with its arguments, grid and target: the default launch, with what the user gave laid over it.
#ifndef TILEC_CLI_LAUNCH_H
#define TILEC_CLI_LAUNCH_H

#include "cli/bindings.h"
#include "support/values/passing.h"

#define VALUE_HELP                                                                                                     \
    "A VALUE is one of these; what @tilec.launch gives may be left out.\n"                                             \
    "  1024  1e-05  -inf  True  None  'relu'  (1,2)   a Python literal; a bare word is a string\n"                     \
    "  2*N  cdiv(n,BLOCK)  size(x,0)  SMS             an expression over other arguments\n"                            \
    "  fp16  i32                                      a type, for a constexpr parameter\n"                             \
    "  *fp32  *fp32:16  i32:16                        for compile: a type, and what divides the value\n"               \
    "  x.npy  x.npy:bf16                              a NumPy file; its integers as another type's bits\n"             \
    "  randn(fp16,M,K)  rand  zeros  empty  arange    a generated buffer; also full(TYPE,VALUE,SIZE...)\n"             \
    "                                                 and randint(TYPE,LOW,HIGH,SIZE...)\n"                            \
    "  x                                              the same buffer as parameter x\n"

typedef struct Launch {
    Job *job;
    tilec_kernel *kernel;
    Bindings bindings;
    const char *grid, *flops, *bytes; // expressions, or null
    const char *scratch;              // names of buffers whose final content means nothing, or null
    tilec_request request;            // its buffers have a stand-in address
    tilec_variant *variant;           // after launch_compile
} Launch;

// The default launch on `device`, which is null only to compile. It takes its `small` sizes where a CPU device will
// run it, as the reference interpreter does under --check.
Launch *launch_create(Session *session, Job *job, tilec_kernel *kernel, tilec_device *device);

// The same for the command line's FILE, -k and NAME=VALUE operands, with sizes as cli/sizes.h chooses them.
Launch *launch_from_operands(Session *session, tilec_device *device);

// Lays the default launch's `small` sizes over the arguments. False if it has none.
bool launch_make_small(Launch *launch);

bool launch_is_scratch(const Launch *launch, const char *name);

// The names whose values the kernel, the grid or an option's expression needs.
Strings launch_names_in_use(const Launch *launch);

// Fails unless the name is a parameter, or some expression of the launch uses it.
void launch_require_name(const Launch *launch, const char *name);

// Compiles as `request` says, and evaluates the arguments that had to wait for it.
void launch_compile(Launch *launch);

// One argument for each parameter.
tilec_arg *launch_arguments(Launch *launch, Placer *place, void *data);

tilec_grid launch_grid(Launch *launch);

// What --program names, or null.
const tilec_grid *launch_program(Launch *launch);

// The value of `flops` or `bytes`; 0 for null.
double launch_amount(Launch *launch, const char *label, const char *text);

#endif
