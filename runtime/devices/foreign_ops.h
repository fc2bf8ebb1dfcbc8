// Runs for the reference interpreter what only a GPU defines: inline assembly, and libdevice beyond libm.
#ifndef TILEC_RUNTIME_DEVICES_FOREIGN_OPS_H
#define TILEC_RUNTIME_DEVICES_FOREIGN_OPS_H

#include "runtime/reference/reference.h"

// Compiles each operation when it is first met, into `job`, and runs it in the simulator.
ForeignHook foreign_ops_hook(Job *job, Target target);

#endif
