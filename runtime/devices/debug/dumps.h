// Keeps the last value of each variable that a launch is to dump.
#ifndef TILEC_RUNTIME_DEVICES_DEBUG_DUMPS_H
#define TILEC_RUNTIME_DEVICES_DEBUG_DUMPS_H

#include <tilec.h>

#include "runtime/devices/debug/probes.h"

typedef struct Dumps Dumps;

// Removes the probes that none of the options' names means. Fails for a name that means none.
Dumps *dumps_prepare(Function *function, const Probes *probes, const tilec_launch_options *options);

// Looks at the launch's one program, or else at its first.
Observer dumps_observer(Dumps *dumps, const CpuLaunch *launch);

// Tells the host of the values that were seen. After a run that came to its end, fails if a variable has none.
void dumps_deliver(const Dumps *dumps, const CpuLaunch *launch, const Observer *observer, bool has_finished);

#endif
