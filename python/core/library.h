// What python/tilec/library.py stands on: devices, buffers, variants and timers, as tilec.h has them.
#ifndef TILEC_PYTHON_CORE_LIBRARY_H
#define TILEC_PYTHON_CORE_LIBRARY_H

#include "core.h"

bool add_library(PyObject *module);

// As tilec_time, in a list. `function` gets the stream as a number.
PyObject *take_samples(tilec_device *device, PyObject *function, const tilec_timing_options *options);

#endif
