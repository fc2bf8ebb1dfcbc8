// How many programs (CTAs) a multiprocessor holds at once, and what that leaves each of them.
#ifndef TILEC_COMPILER_TARGET_OCCUPANCY_H
#define TILEC_COMPILER_TARGET_OCCUPANCY_H

#include "compiler/target/target.h"

enum { MAX_THREAD_REGISTERS = 255, REGISTER_STEP = 8, WARPGROUP_WARPS = 4 };

// As far as their shared memory goes.
int occupancy_by_shared_memory(const Target *target, int shared_bytes);

// As far as their warps and registers go; 0 if not even one fits.
int occupancy_by_registers(const Target *target, int warps, int registers);

// The most registers that each thread may have, if that many programs are to be resident.
int register_budget(const Target *target, int warps, int programs);

#endif
