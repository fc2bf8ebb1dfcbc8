// What a record says of the machine that made it.
#ifndef TILEC_CLI_TRACKING_MACHINE_H
#define TILEC_CLI_TRACKING_MACHINE_H

#include "cli/json.h"

json_t *machine_describe(void);

// The processor time of a fixed task in the C library. It tells how fast the machine is just now, whatever the build.
double machine_yardstick_ms(void);

#endif
