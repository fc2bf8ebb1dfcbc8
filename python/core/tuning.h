// Python's way into tilec_tune.
#ifndef TILEC_PYTHON_TUNING_H
#define TILEC_PYTHON_TUNING_H

#include "core.h"

// A launch whose `warmup` is a Rehearsal stops short of compiling, and hands over what it would have asked for.
bool is_rehearsal(PyObject *warmup);
PyObject *rehearsal_new(void);

// `kept` keeps alive the kernel and all that the request and the options point into. Gives None.
PyObject *rehearsal_take(PyObject *rehearsal, tilec_kernel *kernel, const tilec_request *request,
                         const tilec_launch_options *options, PyObject *kept);

// Adds Rehearsal, `tune` and the outcomes to the module.
bool add_tuning(PyObject *module);

#endif
