// Fits a default launch's sizes to the buffers that the user gave.
#ifndef TILEC_CLI_SIZES_H
#define TILEC_CLI_SIZES_H

#include "cli/launch.h"

// The launch has its `args`, with the user's values for the names in `given` laid over them. Where `prefers_small`,
// takes those of the `small` sizes that cannot cut the user's data. Fails if a file is not of the size that the
// remaining defaults assume.
void launch_choose_sizes(Launch *launch, Strings given, bool prefers_small);

#endif
