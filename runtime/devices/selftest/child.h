// Tests paths in a child process, where a fault or a hang cannot harm the host.
//
// The child is `tilec selftest --gpu N --here PATH...`. It writes one line that names its build and its GPU, and then
// one for each path, and stops at the first that does not pass:
//
//     build 3f2a..., on NVIDIA H100
//     wgmma: passed
//     tma: failed: the result differs from the reference interpreter's
#ifndef TILEC_RUNTIME_DEVICES_SELFTEST_CHILD_H
#define TILEC_RUNTIME_DEVICES_SELFTEST_CHILD_H

#include "runtime/devices/selftest/paths.h"

// Gives a result for each of the first paths, up to the one that stopped the child, and returns their number.
int test_in_child(Job *job, const tilec_device *device, const Path *const *paths, int count,
                  tilec_path_result *results);

#endif
